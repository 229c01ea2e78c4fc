// A table and a query as FastPIR's answer reads them: in NTT form, and in the order of its inner loop.
//
// That loop sums one value's products over all blocks. So a polynomial is cut into strips of one cache line,
// and the same strip of every block is kept together.
#pragma once

#include <cstddef>
#include <cstdint>

#include "shared/native/aligned_vector.h"
#include "shared/native/fastpir/parameters.h"
#include "shared/native/fastpir/ring.h"
#include "workers/src/bytes.h"
#include "workers/src/team.h"

namespace sotto::fastpir {

inline constexpr std::size_t kStrip = kCacheLineBytes / sizeof(std::uint64_t);

/// The two polynomials of a ciphertext or key. It decrypts to body + mask * secret.
inline constexpr std::size_t kBody = 0;
inline constexpr std::size_t kMask = 1;
inline constexpr std::size_t kHalves = 2;

/// One plaintext for each pair of each block.
class Plaintexts {
 public:
  /// Takes the memory for a table of this shape, and leaves the values unspecified.
  void reshape(std::size_t rows, std::size_t width);

  /// Encodes `rows`, padded under `salt`.
  void assign(Bytes rows, std::size_t width, std::uint64_t salt, Team& team);

  [[nodiscard]] std::size_t pairs() const { return pairs_; }
  [[nodiscard]] std::size_t blocks() const { return blocks_; }
  [[nodiscard]] std::uint64_t salt() const { return salt_; }

  /// The strips that start at value `first`, for each block in turn.
  [[nodiscard]] const std::uint64_t* strips(std::size_t pair, std::size_t first) const {
    return &values_[offsetOf(pair, first)];
  }

 private:
  [[nodiscard]] std::size_t offsetOf(std::size_t pair, std::size_t first) const {
    return ((pair * kDegree) + first) * blocks_;
  }

  std::size_t pairs_ = 0;
  std::size_t blocks_ = 0;
  std::uint64_t salt_ = 0;
  AlignedVector<std::uint64_t> values_;
};

/// Its values are in Montgomery form: multiplied by 2^64, which a product's reduction divides out again.
class ExpandedQuery {
 public:
  /// `query` is any keyBytes(width) + selectorBytes(rows) bytes.
  ExpandedQuery(Bytes query, std::size_t rows, std::size_t width);

  [[nodiscard]] std::size_t rows() const { return rows_; }

  /// The strips that start at value `first`: a body's and then a mask's, for each block in turn.
  [[nodiscard]] const std::uint64_t* strips(std::size_t first) const { return &selector_[offsetOf(first)]; }

  /// N values of a Galois key. Those mod q are divided by P.
  [[nodiscard]] const std::uint64_t* key(std::size_t level, std::size_t half, std::size_t prime) const {
    return &keys_[offsetOfKey(level, half, prime)];
  }

 private:
  void expandKey(Seed seed, std::size_t level, Bytes body);
  [[nodiscard]] std::size_t offsetOf(std::size_t first) const { return first * kHalves * blocksOf(rows_); }
  static std::size_t offsetOfKey(std::size_t level, std::size_t half, std::size_t prime) {
    return ((((level * kHalves) + half) * kPrimes) + prime) * kDegree;
  }

  std::size_t rows_;
  AlignedVector<std::uint64_t> selector_;
  AlignedVector<std::uint64_t> keys_;
};

/// 1 / P mod q.
seal::util::MultiplyUIntModOperand inverseOfSpecial();

/// A residue mod `from`, taken between -from/2 and from/2, mod `to`. Requires from / 2 < to.
constexpr std::uint64_t recenter(std::uint64_t value, std::uint64_t from, std::uint64_t to) {
  return value + ((to - from) & (0 - (((from / 2) - value) >> 63)));
}

}  // namespace sotto::fastpir
