// The linear hash in the extension's consistency check. Only transfer.cpp and its tests need it.
//
// The check of Keller, Orsini and Scholl's paper of 2015 combined the matrix's rows, and its proof rested on
// a lemma that Roy showed to be false ("SoftSpokenOT", 2022). This is the check of their revised paper, which
// follows Roy's: it hashes each column by itself. A column is cut into elements v_0, v_1, ... of GF(2^128),
// and its hash is v_0 + Σ χ_j v_j. The receiver's first 128 choices are random, so v_0 hides the others.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "shared/native/two_party/aes.h"

namespace sotto::two_party {

/// The rows that each batch spends on the check.
inline constexpr std::size_t kMaskRows = kBlockBits;

/// Hashes all columns of a matrix at once, given its rows: row k of the result holds coefficient k of every
/// column's hash. The χ_j come from `challenge`. They are public, and nothing else decides a branch.
template <typename Row>
std::array<Row, kBlockBits> hashColumns(std::span<const Row> rows, Block challenge) {
  std::vector<Block> factors((rows.size() + kBlockBits - 1) / kBlockBits);
  Aes(challenge).stream(0, factors);
  factors.at(0) = {1, 0};

  Secrets<Row> sum(2 * kBlockBits);
  for (std::size_t j = 0; j < factors.size(); ++j) {
    const Row* element = &rows[j * kBlockBits];
    const std::size_t length = std::min(kBlockBits, rows.size() - (j * kBlockBits));
    for (std::size_t power = 0; power < kBlockBits; ++power) {
      if (factors[j].bit(power) == 0) continue;
      Row* shifted = &sum[power];
      for (std::size_t k = 0; k < length; ++k) shifted[k] ^= element[k];
    }
  }
  // x^128 = x^7 + x^2 + x + 1.
  for (std::size_t k = sum.size() - 1; k >= kBlockBits; --k) {
    for (const std::size_t power : {0, 1, 2, 7}) sum[k - kBlockBits + power] ^= sum[k];
  }
  std::array<Row, kBlockBits> hashes;
  std::copy_n(sum.begin(), kBlockBits, hashes.begin());
  return hashes;
}

}  // namespace sotto::two_party
