// Prepare: the work on a table that is done once for all queries. docs/matrix-pir.md defines its steps.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "shared/native/packed.h"
#include "shared/native/parameters.h"

namespace sotto {

struct Prepared {
  /// kKeyWords rows, which a query's key multiplies as its selector multiplies the table.
  PackedMatrix keyRows;
  /// N words for each band.
  std::vector<std::uint16_t> common;
};

/// Holds Prepare's working memory and the transformed public polynomials, so that a shape that it has seen
/// before costs no allocation. Its results are the same, bit for bit, on every instruction set.
class Preparer {
 public:
  Preparer();

  /// `table` holds values from -128 to 127, and has at least one row.
  void prepare(const PackedMatrix& table, Prepared& out);

 private:
  /// Polynomials side by side. A cache line between them keeps equal indices out of the same cache set.
  template <typename T>
  class Polynomials {
   public:
    static constexpr std::size_t kStride = kDegree + (kCacheLineBytes / sizeof(T));

    void growTo(std::size_t count) { values_.resize(std::max(values_.size(), count * kStride)); }
    T* operator[](std::size_t index) { return &values_[index * kStride]; }

   private:
    AlignedVector<T> values_;
  };

  void computeHints(const PackedMatrix& table, const Band& band);
  void evaluateHints(std::size_t first, std::size_t count, std::size_t power, std::size_t spacing);
  void foldHints(const Band& band, std::uint16_t* common);
  void combineDigits(Polynomials<std::int16_t>& digits, std::size_t first, std::size_t count,
                     std::size_t power);

  /// a_k, transformed.
  std::vector<AlignedVector<double>> blockValues_;
  /// alpha_l / N, transformed.
  std::array<AlignedVector<double>, kDigits> keyValues_;

  /// First h_j in slot j, and then B_k in the slot of its point.
  Polynomials<double> hints_;
  /// For each l, first delta_kl(1 / X) in the slot of its point, and then column j of the key rows in slot j.
  std::array<Polynomials<std::int16_t>, kDigits> digits_;
  /// Where the FFT leaves its value at the point X^(e * spacing), indexed by e / 4 (e is always 1 mod 4).
  std::array<std::size_t, kBandColumns> slots_{};

  AlignedVector<double> values_;
  AlignedVector<double> sum_;
  AlignedVector<std::int16_t> small_;
  AlignedVector<std::uint32_t> rounded_;
};

}  // namespace sotto
