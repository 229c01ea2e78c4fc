// Picks a suite by its code, and reads the lists of inputs that both targets are given.
#include <stdexcept>

#include "shared/native/discovery/lowmc.h"
#include "shared/native/discovery/naor_reingold.h"
#include "shared/native/discovery/prf.h"
#include "shared/native/discovery/voprf.h"

namespace sotto::discovery {

std::unique_ptr<PrfKey> makeKey(Suite suite, std::span<const std::uint8_t, kSeedBytes> seed) {
  switch (suite) {
    case Suite::Voprf:
      return makeVoprfKey(seed, viewOf("sotto/1 discovery"));
    case Suite::NaorReingold:
      return makeNaorReingoldKey(seed);
    case Suite::LowMc:
      return makeLowMcKey(seed);
    default:
      throw std::invalid_argument("unknown PRF suite");
  }
}

std::unique_ptr<PrfReceiver> makeReceiver(Suite suite, View publicKey) {
  switch (suite) {
    case Suite::Voprf:
      return makeVoprfReceiver(publicKey);
    case Suite::NaorReingold:
      return makeNaorReingoldReceiver(publicKey);
    case Suite::LowMc:
      return makeLowMcReceiver(publicKey);
    default:
      throw std::invalid_argument("unknown PRF suite");
  }
}

std::vector<View> splitInputs(View joined) {
  std::vector<View> inputs;
  while (!joined.empty()) {
    const std::size_t length = joined.front();
    if (length >= joined.size() || inputs.size() == kMaxBatch) {
      throw std::invalid_argument("the inputs are cut short, or more than a batch");
    }
    inputs.push_back(joined.subspan(1, length));
    joined = joined.subspan(1 + length);
  }
  return inputs;
}

}  // namespace sotto::discovery
