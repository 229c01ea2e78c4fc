// Prepare: the work on a table that is done once for all queries. docs/matrix-pir.md defines its steps.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "shared/native/packed.h"
#include "shared/native/parameters.h"
#include "workers/src/team.h"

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
  /// Does a short piece of other work, or returns false if there is none. Threads may call it at once.
  using SpareWork = std::function<bool()>;

  Preparer();

  /// Takes all the memory that `prepare` needs for a table of this shape.
  void reserve(const PackedMatrix& table, Prepared& out, const Team& team);

  /// `table` holds values from -128 to 127, and has at least one row. One step can't be shared out, and
  /// meanwhile the rest of the team does `spareWork`.
  void prepare(const PackedMatrix& table, Prepared& out, Team& team, const SpareWork& spareWork = {});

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

  /// One thread's working memory.
  struct Scratch {
    Scratch();

    /// A few columns, for each of a few blocks of rows.
    Polynomials<std::int16_t> columns;
    AlignedVector<std::int16_t> small;
    /// For each product that is taken at once.
    Polynomials<double> values;
    /// A spectrum for each of those columns.
    AlignedVector<double> sums;
    /// A polynomial that is in no slot. `split` writes to it, and it then changes places with that slot's.
    double* spare = nullptr;
  };

  void makeRoom(const Band& band, std::size_t members);
  void computeHints(const PackedMatrix& table, const Band& band, std::size_t first, Scratch& scratch);
  void evaluateHints(const Band& band, Team& team);
  void splitHints(std::size_t first, std::size_t count, std::size_t stride, std::size_t power,
                  Scratch& scratch);
  void foldHints(const Band& band, std::uint16_t* common, Scratch& scratch);
  void combineDigits(Polynomials<std::int16_t>& digits, std::size_t first, std::size_t count,
                     std::size_t power);

  /// The spectra of a_k and of alpha_l.
  std::vector<AlignedVector<double>> blockValues_;
  std::array<AlignedVector<double>, kDigits> keyValues_;

  /// First h_j in slot j, and then B_k in the slot of its point. They point into `reals_`.
  std::array<double*, kBandColumns> hints_{};
  Polynomials<double> reals_;
  /// For each l, first delta_kl(1 / X) in the slot of its point, and then column j of the key rows in slot j.
  std::array<Polynomials<std::int16_t>, kDigits> digits_;
  std::vector<Scratch> scratch_;
};

}  // namespace sotto
