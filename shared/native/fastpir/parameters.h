// The constants of FastPIR, and the sizes that follow from them. docs/fastpir.md explains them. Changing any
// of them changes the wire format.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "shared/native/parameters.h"

namespace sotto::fastpir {

/// N: the ring is Z[X] / (X^N + 1).
inline constexpr std::size_t kDegree = 4096;
/// q, the modulus of ciphertexts.
inline constexpr std::uint64_t kModulus = 18014398509309953;
inline constexpr int kModulusBits = 54;
/// P. Only keys are taken mod qP, and dividing by P is what keeps a rotation's noise small.
inline constexpr std::uint64_t kSpecialModulus = 36028797018652673;
/// t. It is 1 mod 2N, so a plaintext is two cycles of N/2 slots.
inline constexpr std::uint64_t kPlainModulus = 270337;

/// The slots in a cycle. This is the most rows in a block, and the most pairs in a band.
inline constexpr std::size_t kCycle = kDegree / 2;
/// A row is cut into cells of this many bits. Cells 2j and 2j + 1 are its pair j, one for each cycle.
inline constexpr int kCellBits = 18;

// How many bits of each coefficient go on the wire.
inline constexpr int kKeyBits = 88;
inline constexpr int kSelectorBits = 52;
inline constexpr int kAnswerBodyBits = 24;
inline constexpr int kAnswerMaskBits = 28;

constexpr std::size_t polynomialBytes(int bits) { return kDegree * static_cast<std::size_t>(bits) / 8; }

inline constexpr std::size_t kSeedBytes = 32;
inline constexpr std::size_t kSaltBytes = sizeof(std::uint64_t);
inline constexpr std::size_t kBandBytes = polynomialBytes(kAnswerBodyBits + kAnswerMaskBits);

// Noise grows with the table's size. shared/src/pir.ts states the same limits for the TypeScript side.
inline constexpr std::size_t kMaxRows = std::size_t{1} << 20;
inline constexpr std::size_t kMaxTableBytes = std::size_t{1} << 27;

constexpr std::size_t blocksOf(std::size_t rows) { return divideUp(rows, kCycle); }
constexpr std::size_t pairsOf(std::size_t width) { return divideUp(4 * width, kCellBits); }
constexpr std::size_t bandsOf(std::size_t width) { return divideUp(pairsOf(width), kCycle); }

/// The height of the tree of rotations, and so the number of Galois keys.
constexpr std::size_t levelsOf(std::size_t width) {
  return std::bit_width(std::min(pairsOf(width), kCycle) - 1);
}

constexpr std::size_t keyBytes(std::size_t width) {
  return kSeedBytes + (levelsOf(width) * polynomialBytes(kKeyBits));
}
constexpr std::size_t selectorBytes(std::size_t rows) {
  return blocksOf(rows) * polynomialBytes(kSelectorBits);
}
constexpr std::size_t answerBytes(std::size_t width) { return kSaltBytes + (bandsOf(width) * kBandBytes); }

}  // namespace sotto::fastpir
