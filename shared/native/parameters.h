// The constants of matrix PIR, and the index arithmetic that clients and workers must agree on.
// docs/matrix-pir.md explains them. Changing any of them changes the wire format.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace sotto {

static_assert(std::endian::native == std::endian::little,
              "Words are copied to and from the wire as they are");

/// N: the ring is Z_q[X] / (X^N + 1).
inline constexpr std::size_t kDegree = 2048;
inline constexpr int kModulusBits = 37;
/// q = 2^37 - 2^17 + 1, a prime.
inline constexpr std::uint64_t kModulus = 0x1ffffe0001;
inline constexpr int kPlainBits = 8;
inline constexpr std::uint64_t kPlainModulus = std::uint64_t{1} << kPlainBits;
/// The automorphism tau takes X to this power.
inline constexpr std::uint32_t kTauPower = 5;

inline constexpr std::size_t kDigits = 3;
inline constexpr int kDigitBits = 7;
inline constexpr int kQueryWordBits = 32;
inline constexpr int kAnswerWordBits = 16;

/// The words in a query's key, and so the rows that Prepare adds to a table.
inline constexpr std::size_t kKeyWords = kDigits * kDegree;
/// The most columns that one common part serves. More would let a key row overflow 16 bits.
inline constexpr std::size_t kBandColumns = 512;

// shared/src/pir.ts states the same limits for the TypeScript side.
inline constexpr std::size_t kMaxRows = std::size_t{1} << 22;
inline constexpr std::size_t kMaxWidth = std::size_t{1} << 14;
inline constexpr std::size_t kMaxTableBytes = std::size_t{1} << 30;

constexpr std::size_t divideUp(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// What a digit is worth. Digit 0 is the most significant.
constexpr std::uint64_t gadget(std::size_t digit) { return kModulus >> (kDigitBits * (digit + 1)); }

/// The columns of a table that share one common part.
struct Band {
  std::size_t firstColumn;
  std::size_t columns;

  static constexpr std::size_t count(std::size_t width) { return divideUp(width, kBandColumns); }

  static constexpr Band at(std::size_t index, std::size_t width) {
    const std::size_t first = index * kBandColumns;
    return {.firstColumn = first, .columns = std::min(kBandColumns, width - first)};
  }

  /// g: the number of columns, rounded up to a power of two.
  [[nodiscard]] constexpr std::size_t group() const { return std::bit_ceil(columns); }

  /// The band's column j decrypts to the coefficient of X^(j * spacing()).
  [[nodiscard]] constexpr std::size_t spacing() const { return kDegree / (2 * group()); }
};

/// floor((value * 2^bits + offset) / q) mod 2^bits, with no branch or division, for value < 2q, bits <= 32
/// and an offset within q / 4 of q / 2. The default rounds to the nearest.
constexpr std::uint32_t rescale(std::uint64_t value, int bits, std::uint64_t offset = kModulus / 2) {
  // 2^37 / q is very nearly 1 + 2^-20, so this is off by at most one. The remainder says which way.
  const std::uint64_t estimate = (value + (value >> 20)) >> (kModulusBits - bits);
  const std::uint64_t remainder = (value << bits) + offset - (estimate * kModulus);
  const std::uint64_t tooHigh = remainder >> 63;
  const std::uint64_t tooLow = (kModulus - 1 - remainder) >> 63;
  return static_cast<std::uint32_t>((estimate + tooLow - tooHigh) & ((std::uint64_t{1} << bits) - 1));
}

/// A query's word for `value`. Plain rounding would give some words 31 preimages and the rest 32, which tells
/// a query from random bytes. With a uniform `dither` every word has exactly q, and the mean error stays
/// zero.
constexpr std::uint32_t queryWord(std::uint64_t value, std::uint32_t dither) {
  return rescale(value, kQueryWordBits, dither + ((kModulus + 1 - (std::uint64_t{1} << kQueryWordBits)) / 2));
}

}  // namespace sotto
