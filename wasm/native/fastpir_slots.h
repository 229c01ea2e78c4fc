// Batching, for the plaintexts that reveal the row. It does the work of SEAL's BatchEncoder, whose
// reductions may branch, with no branch, address or division that depends on a row or a value.
#pragma once

#include <cstdint>
#include <span>

#include "shared/native/fastpir/parameters.h"

namespace sotto::fastpir {

using Polynomial = std::span<std::uint64_t, kDegree>;

/// The plaintext with a 1 in slot `position` of both cycles and 0 elsewhere, scaled by q / t.
void encodeChoice(std::uint32_t position, Polynomial scaled);

/// Writes a plaintext's slots, with each cycle turned so that it starts from slot `position`. The
/// coefficients may be up to t, and are overwritten.
void decodeSlots(Polynomial plaintext, std::uint32_t position, Polynomial slots);

}  // namespace sotto::fastpir
