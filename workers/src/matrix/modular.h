// Plain arithmetic mod q, for building tables and constants.
#pragma once

#include <cstdint>

#include "shared/native/parameters.h"

namespace sotto {

/// Both factors are below q.
constexpr std::uint64_t multiplyMod(std::uint64_t left, std::uint64_t right) {
  constexpr int kHalf = 19;
  const std::uint64_t high = left * (right >> kHalf) % kModulus;
  return ((high << kHalf) + (left * (right % (1U << kHalf)))) % kModulus;
}

constexpr std::uint64_t powerMod(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base = multiplyMod(base, base)) {
    if (exponent % 2 == 1) {
      result = multiplyMod(result, base);
    }
  }
  return result;
}

constexpr std::uint64_t inverseMod(std::uint64_t value) { return powerMod(value, kModulus - 2); }

/// The residue between -q/2 and q/2, as the vector code holds it.
constexpr double centered(std::uint64_t value) {
  return static_cast<double>(value) - (value > kModulus / 2 ? static_cast<double>(kModulus) : 0.0);
}

}  // namespace sotto
