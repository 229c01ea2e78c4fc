// Choosing between values without a branch.
#pragma once

#include <cstdint>

namespace sotto {

/// All ones if the values are equal, and otherwise zero.
inline std::uint64_t equalityMask(std::uint32_t left, std::uint32_t right) {
  // The volatile hides from the compiler that there are only two outcomes, which it might turn into a branch.
  const volatile std::uint64_t borrow = std::uint64_t{left ^ right} - 1;
  const std::uint64_t top = borrow >> 32;
  return top | (top << 32);
}

}  // namespace sotto
