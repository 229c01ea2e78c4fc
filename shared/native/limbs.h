// Cuts a query's words into limbs, on the best instruction set that the machine has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sotto {

inline constexpr std::size_t kRunWords = 128;

/// Writes the limbs of `runs` runs of little-endian words, in PackedQuery's layout. terms[k] becomes the
/// cross term of runs 0 to k. Nothing need be aligned.
void splitRuns(const std::uint8_t* words, std::size_t runs, std::int32_t* limbs, std::uint16_t* terms);

}  // namespace sotto
