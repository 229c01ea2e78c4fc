// How FastPIR's numbers become bytes. A coefficient is scaled to a power of two, so every string of bits
// stands for some polynomial, and a uniform polynomial gives uniform bits. Nothing here branches on a value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "shared/native/fastpir/parameters.h"

namespace sotto::fastpir {

using Wide = __uint128_t;

/// Word `index` of a little-endian string of words of up to 56 bits. Bits past the end read as zero.
inline std::uint64_t readWord(std::span<const std::uint8_t> bytes, std::size_t index, int bits) {
  const std::size_t first = index * static_cast<std::size_t>(bits);
  const std::size_t end = std::min(bytes.size(), divideUp(first + static_cast<std::size_t>(bits), 8));
  std::uint64_t window = 0;
  for (std::size_t at = end; at > first / 8; --at) {
    window = (window << 8) | bytes[at - 1];
  }
  return (window >> (first % 8)) & ((std::uint64_t{1} << bits) - 1);
}

/// Writes the low bits of `word` where readWord finds them, and clears the rest of their last byte. So words
/// must be written in order. Bits past the end are dropped.
inline void writeWord(std::span<std::uint8_t> bytes, std::size_t index, int bits, std::uint64_t word) {
  const std::size_t first = index * static_cast<std::size_t>(bits);
  const std::size_t end = std::min(bytes.size(), divideUp(first + static_cast<std::size_t>(bits), 8));
  if (first / 8 >= end) {
    return;
  }
  std::uint64_t window = (word & ((std::uint64_t{1} << bits) - 1)) << (first % 8);
  window |= bytes[first / 8] & ((1U << (first % 8)) - 1);
  for (std::size_t at = first / 8; at < end; ++at, window >>= 8) {
    bytes[at] = static_cast<std::uint8_t>(window);
  }
}

/// q is so near 2^54 that one small correction converts between the two scales.
inline constexpr std::uint64_t kModulusGap = (std::uint64_t{1} << kModulusBits) - kModulus;

/// value * 2^bits / q, rounded, mod 2^bits. For value < 2q and bits <= 52.
constexpr std::uint64_t toWord(std::uint64_t value, int bits) {
  const std::uint64_t fraction = (value << 8) + (((value >> 20) * kModulusGap) >> 26);
  return (((fraction >> (61 - bits)) + 1) >> 1) & ((std::uint64_t{1} << bits) - 1);
}

/// word * q / 2^bits, rounded. It is below q.
constexpr std::uint64_t fromWord(std::uint64_t word, int bits) {
  const std::uint64_t fraction = word << (62 - bits);
  return (fraction - (((fraction >> 26) * kModulusGap) >> 28) + 128) >> 8;
}

inline constexpr Wide kKeyModulus = Wide{kModulus} * kSpecialModulus;
inline constexpr int kKeyModulusBits = 109;

/// value * (1 - qP / 2^109), to within 2^12.
constexpr Wide keyGapOf(Wide value) {
  return ((value >> 45) * (((Wide{1} << kKeyModulusBits) - kKeyModulus) >> 10)) >> 54;
}

/// Writes coefficient `index` of a key, which is below qP. They must be written in order.
inline void writeKeyCoefficient(std::span<std::uint8_t> bytes, std::size_t index, Wide value) {
  const Wide word = (value + keyGapOf(value + keyGapOf(value))) >> (kKeyModulusBits - kKeyBits);
  writeWord(bytes, 2 * index, kKeyBits / 2, static_cast<std::uint64_t>(word));
  writeWord(bytes, (2 * index) + 1, kKeyBits / 2, static_cast<std::uint64_t>(word >> (kKeyBits / 2)));
}

/// The middle of the values that writeKeyCoefficient writes as these bits.
inline Wide readKeyCoefficient(std::span<const std::uint8_t> bytes, std::size_t index) {
  const Wide word = (Wide{readWord(bytes, (2 * index) + 1, kKeyBits / 2)} << (kKeyBits / 2)) |
                    readWord(bytes, 2 * index, kKeyBits / 2);
  const Wide middle = ((2 * word) + 1) << (kKeyModulusBits - kKeyBits - 1);
  return middle - keyGapOf(middle);
}

/// What a cell is XORed with: an output of the SplitMix64 generator, started at `salt`. It hides nothing. It
/// makes every table a random one, because columns that are alike would add their noise in step.
constexpr std::uint64_t padOf(std::uint64_t salt, std::uint64_t row, std::uint64_t cell) {
  std::uint64_t state = salt + (((row << 16) + cell + 1) * 0x9e3779b97f4a7c15);
  state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
  state = (state ^ (state >> 27)) * 0x94d049bb133111eb;
  return (state ^ (state >> 31)) >> (64 - kCellBits);
}

}  // namespace sotto::fastpir
