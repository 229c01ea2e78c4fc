// The receiver of an oblivious PRF, for JavaScript. Each call leaves an output, in the form of step_result.h,
// which sotto_prf_take then copies. A call returns 0 only if it failed by no fault of the server's.
#include <emscripten/emscripten.h>
#include <sodium.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <vector>

#include "shared/native/discovery/prf.h"
#include "shared/native/discovery/step_result.h"
#include "wasm/native/guarded.h"

namespace sotto::discovery {

struct Party {
  std::unique_ptr<PrfReceiver> receiver;
  Buffer output;
};

namespace {

/// Hands the receiver to `work`, and keeps it only if that succeeds.
template <typename Work>
int run(Party& party, const Work& work) {
  return guarded([&] {
    std::unique_ptr<PrfReceiver> receiver = std::move(party.receiver);
    if (!receiver) {
      throw std::logic_error("the receiver has failed before");
    }
    try {
      party.output = work(*receiver);
      party.receiver = std::move(receiver);
    } catch (const PrfError& error) {
      party.output = stepResult(error);
    }
  });
}

Buffer finished(PrfReceiver& receiver) {
  std::vector<Value> values = receiver.finish();
  void* start = values.data();
  const std::size_t bytes = values.size() * sizeof(Value);
  Buffer result = stepResult(true, {static_cast<const std::uint8_t*>(start), bytes});
  sodium_memzero(start, bytes);
  return result;
}

}  // namespace

extern "C" {

/// The caller must pass the result to sotto_prf_close, once.
EMSCRIPTEN_KEEPALIVE Party* sotto_prf_open() { return new (std::nothrow) Party; }

EMSCRIPTEN_KEEPALIVE int sotto_prf_start(Party* party, Suite suite, const std::uint8_t* publicKey,
                                         std::size_t bytes) {
  return guarded([&] {
    try {
      party->receiver = makeReceiver(suite, {publicKey, bytes});
      party->output = stepResult(false, {});
    } catch (const PrfError& error) {
      party->output = stepResult(error);
    }
  });
}

/// The output is the batch's first message.
EMSCRIPTEN_KEEPALIVE int sotto_prf_begin(Party* party, const std::uint8_t* inputs, std::size_t bytes) {
  return run(*party, [&](PrfReceiver& receiver) {
    return stepResult(false, receiver.begin(splitInputs({inputs, bytes})));
  });
}

/// The output is the next message, or last the values.
EMSCRIPTEN_KEEPALIVE int sotto_prf_step(Party* party, const std::uint8_t* reply, std::size_t bytes) {
  return run(*party, [&](PrfReceiver& receiver) {
    const std::optional<Buffer> next = receiver.step({reply, bytes});
    return next ? stepResult(false, *next) : finished(receiver);
  });
}

EMSCRIPTEN_KEEPALIVE std::size_t sotto_prf_output_bytes(const Party* party) { return party->output.size(); }

EMSCRIPTEN_KEEPALIVE int sotto_prf_take(Party* party, std::uint8_t* out) {
  std::ranges::copy(party->output, out);
  sodium_memzero(party->output.data(), party->output.size());
  party->output = Buffer();
  return 1;
}

EMSCRIPTEN_KEEPALIVE void sotto_prf_close(Party* party) { delete party; }
}

}  // namespace sotto::discovery
