// A table's slices, and the loan in progress: the answers to one version, of which helpers compute a part.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "workers/src/helpers/slice.h"
#include "workers/src/table.h"
#include "workers/src/team.h"

namespace sotto {

/// Any change to a slice abandons the loan.
class Ledger {
 public:
  explicit Ledger(Team& team) : team_(&team) {}

  /// Replaces any slice of that number.
  void open(std::uint32_t id, const Range& range, std::size_t seats);
  /// Does nothing if there is no such slice, as a failed check closes one too.
  void close(std::uint32_t id);
  void reseat(std::uint32_t id, std::span<const Slice::Change> changes);

  /// Starts a loan, and computes all that these slices don't cover. Their seats must hold only queries from
  /// `queries`, none of which is shorter than the operand, and no row of a query twice.
  void lend(Operand operand, std::span<const std::uint32_t> ids, std::vector<SharedQuery> queries);

  /// Takes a slice's result into the answers if it is right. If not, the slice is closed and its X is gone.
  bool check(std::uint32_t id, Bytes result);

  /// Computes each slice that has no accepted result, sends the answers, and ends the loan. Returns the time
  /// that the first of those took.
  std::chrono::nanoseconds settle(PartSink& sink);

 private:
  struct Share {
    Range range;
    /// For each seat that is not empty, its query's place in the loan.
    std::vector<std::size_t> places;
    enum class State : std::uint8_t { Awaited, Accepted, Rejected } state = State::Awaited;
  };

  struct Loan {
    Operand operand;
    std::vector<SharedQuery> queries;
    std::unordered_map<std::uint32_t, Share> shares;
  };

  Slice& sliceNamed(std::uint32_t id);
  Loan& currentLoan();
  void computeUncovered(Loan& loan);
  void compute(Loan& loan, const Range& range, std::span<const std::size_t> places);

  Team* team_;
  std::unordered_map<std::uint32_t, Slice> slices_;
  std::optional<Loan> loan_;
  /// A row for each of the loan's queries. It is kept between loans, since fresh pages cost more than
  /// clearing.
  std::vector<std::uint32_t> sums_;
};

}  // namespace sotto
