// Each query's sum gets each row of M exactly once: from a checked result, or from this worker.
#include "workers/src/helpers/ledger.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "shared/native/product.h"
#include "workers/src/refusal.h"

namespace sotto {
namespace {

constexpr int kDroppedBits = kQueryWordBits - kAnswerWordBits;

}  // namespace

void Ledger::open(std::uint32_t id, const Range& range, std::size_t seats) {
  slices_.insert_or_assign(id, Slice(range, seats));
  loan_.reset();
}

void Ledger::close(std::uint32_t id) {
  slices_.erase(id);
  loan_.reset();
  if (slices_.empty()) {
    sums_ = std::vector<std::uint32_t>();
  }
}

void Ledger::reseat(std::uint32_t id, std::span<const Slice::Change> changes) {
  sliceNamed(id).reseat(changes);
  loan_.reset();
}

void Ledger::lend(Operand operand, std::span<const std::uint32_t> ids, std::vector<SharedQuery> queries) {
  loan_.reset();
  Loan loan{.operand = std::move(operand), .queries = std::move(queries), .shares = {}};
  std::unordered_map<const PackedQuery*, std::size_t> places;
  places.reserve(loan.queries.size());
  for (const SharedQuery& query : loan.queries) {
    if (!places.emplace(query.get(), places.size()).second) {
      refuse("a loan names one slot twice");
    }
  }
  for (const std::uint32_t id : ids) {
    const Slice& slice = sliceNamed(id);
    Share share{.range = slice.range(), .places = {}};
    for (const SharedQuery& query : slice.seats()) {
      if (!query) {
        continue;
      }
      const auto found = places.find(query.get());
      if (found == places.end()) {
        refuse("slice ", id, " seats a query that is not in the loan");
      }
      share.places.push_back(found->second);
    }
    loan.shares.insert_or_assign(id, std::move(share));
  }
  // Starting from one half makes the shift in `settle` round to the nearest.
  sums_.assign(loan.queries.size() * loan.operand.columns(), 1U << (kDroppedBits - 1));
  computeUncovered(loan);
  loan_ = std::move(loan);
}

bool Ledger::check(std::uint32_t id, Bytes result) {
  Loan& loan = currentLoan();
  const auto found = loan.shares.find(id);
  if (found == loan.shares.end() || found->second.state != Share::State::Awaited) {
    refuse("the loan awaits no result from slice ", id);
  }
  Share& share = found->second;
  if (!sliceNamed(id).accepts(result, loan.operand)) {
    share.state = Share::State::Rejected;
    slices_.erase(id);
    return false;
  }
  const std::size_t columns = loan.operand.columns();
  const std::uint8_t* next = result.data();
  for (const std::size_t place : share.places) {
    for (std::uint32_t& sum : std::span(sums_).subspan(place * columns, columns)) {
      std::uint32_t word = 0;
      std::memcpy(&word, next, sizeof word);
      sum += word;
      next += sizeof word;
    }
  }
  share.state = Share::State::Accepted;
  return true;
}

std::chrono::nanoseconds Ledger::settle(PartSink& sink) {
  // If memory runs out halfway, the sums are of no more use.
  Loan loan = std::move(currentLoan());
  loan_.reset();
  const auto start = std::chrono::steady_clock::now();
  for (const auto& [id, share] : loan.shares) {
    if (share.state != Share::State::Accepted) {
      compute(loan, share.range, share.places);
    }
  }
  const auto redoing = std::chrono::steady_clock::now() - start;

  std::vector<std::uint16_t> owns(kQueriesPerBlock * loan.operand.columns());
  sink.part(bytesOf(loan.operand.version().prepared.common));
  for (std::size_t done = 0; done < sums_.size(); done += owns.size()) {
    const auto sums = std::span(sums_).subspan(done, std::min(owns.size(), sums_.size() - done));
    std::ranges::transform(sums, owns.begin(),
                           [](std::uint32_t sum) { return static_cast<std::uint16_t>(sum >> kDroppedBits); });
    sink.part(bytesOf(std::span(owns).first(sums.size())));
  }
  return redoing;
}

Slice& Ledger::sliceNamed(std::uint32_t id) {
  const auto found = slices_.find(id);
  if (found == slices_.end()) {
    refuse("slice ", id, " is not open");
  }
  return found->second;
}

Ledger::Loan& Ledger::currentLoan() {
  if (!loan_) {
    refuse("the table has no loan in progress");
  }
  return *loan_;
}

void Ledger::computeUncovered(Loan& loan) {
  // Between two neighbouring cuts, a slice covers either all rows or none.
  const std::size_t rows = loan.operand.rows();
  std::set<std::size_t> cuts{rows};
  for (const auto& [id, share] : loan.shares) {
    cuts.insert({std::min(share.range.first, rows), std::min(share.range.end, rows)});
  }
  cuts.erase(0);
  for (std::size_t first = 0; const std::size_t end : cuts) {
    const Range range{.first = std::exchange(first, end), .end = end};
    std::vector<bool> covered(loan.queries.size());
    for (const auto& [id, share] : loan.shares) {
      if (!share.range.holds(range)) {
        continue;
      }
      for (const std::size_t place : share.places) {
        if (covered[place]) {
          refuse("row ", range.first, " of one query is lent twice");
        }
        covered[place] = true;
      }
    }
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < covered.size(); ++place) {
      if (!covered[place]) {
        places.push_back(place);
      }
    }
    compute(loan, range, places);
  }
}

void Ledger::compute(Loan& loan, const Range& range, std::span<const std::size_t> places) {
  if (places.empty()) {
    return;
  }
  const auto pieces = loan.operand.piecesOf(range);
  const std::size_t columns = loan.operand.columns();
  const std::size_t stride = loan.operand.paddedColumns();
  team_->run(divideUp(places.size(), kQueriesPerBlock), [&](std::size_t index, std::size_t /*member*/) {
    const std::size_t done = index * kQueriesPerBlock;
    const auto block = places.subspan(done, std::min(kQueriesPerBlock, places.size() - done));
    std::vector<const PackedQuery*> queries(block.size());
    std::ranges::transform(block, queries.begin(),
                           [&](std::size_t place) { return loan.queries[place].get(); });
    AlignedVector<std::uint32_t> sums(block.size() * stride);
    for (const auto& [first, matrix] : pieces) {
      addProduct(queries, first, *matrix, sums.data());
    }
    for (std::size_t row = 0; row < block.size(); ++row) {
      std::uint32_t* total = &sums_[block[row] * columns];
      std::transform(total, total + columns, &sums[row * stride], total, std::plus());
    }
  });
}

}  // namespace sotto
