// 128 bits: a wire's label, a key, or a row of the extension's matrix. Its bytes in memory are its wire
// format.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shared/native/two_party/types.h"

namespace sotto::two_party {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t kBlockBytes = 16;
inline constexpr std::size_t kBlockBits = 128;

struct Block {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static Block load(const std::uint8_t* bytes) {
    Block block;
    std::memcpy(static_cast<void*>(&block), bytes, kBlockBytes);
    return block;
  }
  void store(std::uint8_t* bytes) const { std::memcpy(bytes, this, kBlockBytes); }

  /// `index` must be public.
  [[nodiscard]] std::uint8_t bit(std::size_t index) const {
    return ((index < 64 ? low : high) >> (index % 64)) & 1;
  }

  /// This block if `bit` is 1, and zero if it is 0, without a branch.
  [[nodiscard]] Block times(std::uint8_t bit) const {
    std::uint64_t mask = 0 - std::uint64_t{bit & 1U};
    // Hides from the compiler that there are only two outcomes, which it might turn into a branch.
    asm("" : "+r"(mask));
    return {low & mask, high & mask};
  }

  Block operator^(const Block& other) const { return {low ^ other.low, high ^ other.high}; }
  Block& operator^=(const Block& other) { return *this = *this ^ other; }
  /// Not for secrets: it may stop at the first difference.
  bool operator==(const Block&) const = default;
};

using Blocks = Secrets<Block>;

}  // namespace sotto::two_party
