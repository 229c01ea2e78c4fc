// The constants of private mail filtering, and the proof that no mail can make a score decrypt wrongly.
// docs/mail-filter.md explains them, and shared/src/mail/filter states them for the TypeScript side.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shared/native/parameters.h"

namespace sotto::mail {

inline constexpr int kModulusBits = 54;
/// q = 2^54 - 2^24 + 1, SEAL's default prime for N = 2048.
inline constexpr std::uint64_t kModulus = 0x3fffffff000001;
/// A score is a signed integer of this many bits.
inline constexpr int kScoreBits = 23;
inline constexpr std::uint64_t kPlainModulus = std::uint64_t{1} << kScoreBits;
inline constexpr std::uint64_t kDelta = kModulus / kPlainModulus;

inline constexpr std::size_t kMaxMailFeatures = 8192;
inline constexpr std::size_t kMaxCount = 3;
inline constexpr std::size_t kMaxBias = 1'000'000;
inline constexpr std::size_t kMaxCandidates = 20;
inline constexpr int kTopicBits = 12;

/// A polynomial travels as the top 40 bits of each coefficient.
inline constexpr std::size_t kWordBytes = 5;
inline constexpr int kDroppedBits = kModulusBits - (8 * kWordBytes);
inline constexpr std::size_t kPolynomialBytes = kDegree * kWordBytes;
/// A masked sum is c1, and then the constant coefficient of c0 in full.
inline constexpr std::size_t kConstantBytes = 7;
inline constexpr std::size_t kSumBytes = kPolynomialBytes + kConstantBytes;

/// Each side enters the circuit with the top bits of its value mod q: the provider of the masked phase, and
/// the client of the mask. Their difference is twice the score, or one more than that.
inline constexpr int kShareBits = kScoreBits + 1;
inline constexpr int kShareShift = kModulusBits - kShareBits;
/// Added to the phase, to put it in the middle of the values that give such a difference.
inline constexpr std::uint64_t kCentre = std::uint64_t{1} << (kShareShift - 1);

/// The most that the counts of a mail add up to, with the bias's one.
inline constexpr std::uint64_t kMaxTotalCount = (kMaxMailFeatures * kMaxCount) + 1;
/// SEAL's noise is at most 21, and rounding to a word adds the rest.
inline constexpr std::uint64_t kMaxWordError = 21 + (std::uint64_t{1} << (kDroppedBits - 1));
static_assert((kMaxMailFeatures * kMaxCount * 128) + kMaxBias + 1 < kPlainModulus / 2, "A score must fit");
// The weights, the public key times u, and c1 times the secret; then twice what q lacks of a power of two,
// once for the scale of a score and once for the mask's wrapping.
static_assert(((kMaxTotalCount + (2 * kDegree)) * kMaxWordError) +
                      (2 * ((std::uint64_t{1} << kModulusBits) - kModulus)) <
                  kCentre,
              "Even the worst noise must leave a score as it is");

/// The word at `index`, which stands for itself times 2^kDroppedBits.
inline std::uint64_t readWord(const std::uint8_t* words, std::size_t index) {
  std::uint64_t word = 0;
  std::memcpy(&word, words + (index * kWordBytes), kWordBytes);
  return word;
}

/// `value` is below q, and so is what its word stands for.
inline void writeWord(std::uint8_t* words, std::size_t index, std::uint64_t value) {
  const std::uint64_t word = (value + (std::uint64_t{1} << (kDroppedBits - 1))) >> kDroppedBits;
  std::memcpy(words + (index * kWordBytes), &word, kWordBytes);
}

}  // namespace sotto::mail
