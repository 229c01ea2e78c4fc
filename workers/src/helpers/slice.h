// What the worker keeps to check one helper: the secret X, the queries Q in the helper's seats, and X * Q.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "workers/src/bytes.h"
#include "workers/src/helpers/combine.h"
#include "workers/src/helpers/operand.h"

namespace sotto {

/// A query stays alive while it has a seat, since its words are needed to take it out of X * Q again.
using SharedQuery = std::shared_ptr<const PackedQuery>;

class Slice {
 public:
  /// A range starts and ends at multiples of this.
  static constexpr std::size_t kRowMultiple = 16;
  static constexpr std::size_t kMaxSeats = std::size_t{1} << 16;

  /// A null query empties the seat.
  struct Change {
    std::size_t seat;
    SharedQuery query;
  };

  /// Draws X. All seats are empty.
  Slice(const Range& range, std::size_t seats);

  [[nodiscard]] const Range& range() const { return range_; }
  [[nodiscard]] std::span<const SharedQuery> seats() const { return seats_; }

  /// The seats must rise. A query that ends inside the range counts as zero from there. If this throws,
  /// nothing has changed.
  void reseat(std::span<const Change> changes);

  /// Whether X * result == (X * Q) * M. `result` has a row of words for each seat that is not empty, in
  /// order.
  [[nodiscard]] bool accepts(Bytes result, Operand& operand) const;

 private:
  Range range_;
  std::vector<SharedQuery> seats_;
  /// X, a column for each seat. It never leaves this process.
  std::vector<Factors> secret_;
  std::size_t stride_;
  /// X * Q.
  AlignedVector<std::uint32_t> combined_;
};

}  // namespace sotto
