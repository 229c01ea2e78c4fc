// The garbled LowMC suite: GC-PSI of Kales et al. The server garbles the cipher under its key, once for each
// input.
#pragma once

#include <memory>

#include "shared/native/discovery/prf.h"

namespace sotto::discovery {

std::unique_ptr<PrfKey> makeLowMcKey(View seed);
std::unique_ptr<PrfReceiver> makeLowMcReceiver(View publicKey);

}  // namespace sotto::discovery
