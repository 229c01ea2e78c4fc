// Runs Prepare when a version is first asked about, and the product, on all of the team's threads.
#include "workers/src/matrix/matrix_table.h"

#include <algorithm>
#include <chrono>
#include <new>

#include "workers/src/matrix/answer_batch.h"
#include "workers/src/refusal.h"

namespace sotto {
namespace {

using Clock = std::chrono::steady_clock;

}  // namespace

MatrixTable::MatrixTable(std::size_t width, Preparer& preparer, Team& team)
    : width_(width), preparer_(&preparer), team_(&team), ledger_(team) {
  requireCount("a table's width", width, kMaxWidth);
}

void MatrixTable::setRows(Bytes rows) {
  if (rows.size() % width_ != 0) {
    refuse(rows.size(), " bytes are not a whole number of rows of ", width_, " bytes");
  }
  requireCount("a table's number of rows", rows.size() / width_, kMaxRows);
  requireCount("a table's size in bytes", rows.size(), kMaxTableBytes);
  if (version_.use_count() > 1) {
    version_ = std::make_shared<Version>();
  }
  isPrepared_ = false;
  try {
    version_->rows.assignBytes(rows, width_);
    preparer_->reserve(version_->rows, version_->prepared, *team_);
  } catch (const std::bad_alloc&) {
    version_->rows = PackedMatrix();
    throw;
  }
}

void MatrixTable::setQuery(std::uint32_t slot, std::size_t rows, Bytes query) {
  requireCount("a query's number of rows", rows, kMaxRows);
  const std::size_t expected = (kKeyWords + rows) * sizeof(std::uint32_t);
  if (query.size() != expected) {
    refuse("a query with ", rows, " rows must be ", expected, " bytes long, not ", query.size());
  }
  queries_.insert_or_assign(slot, std::make_shared<const PackedQuery>(query));
}

bool MatrixTable::dropQuery(std::uint32_t slot) { return queries_.erase(slot) > 0; }

Timings MatrixTable::answer(std::span<const std::uint32_t> slots, PartSink& sink) {
  requireAnswerable(slots);
  std::vector<const PackedQuery*> queries(slots.size());
  std::ranges::transform(slots, queries.begin(), [&](std::uint32_t slot) { return queryIn(slot).get(); });

  AnswerBatch batch(queries, version_->rows, *team_);
  Timings timings;
  timings.prepare = prepare([&] { return batch.startBlock(); });
  sink.part(bytesOf(version_->prepared.common));

  const auto start = Clock::now();
  batch.finish(version_->prepared.keyRows, sink);
  timings.product = Clock::now() - start;
  return timings;
}

std::vector<std::int16_t> MatrixTable::keyRows(const Range& range) {
  requireAnswerable({});
  if (range.size() == 0 || range.end > kKeyWords || range.first % 2 != 0 || range.end % 2 != 0) {
    refuse("key rows must start and end at even rows up to ", kKeyWords, ", not ", range.first, " and ",
           range.end);
  }
  prepare();
  std::vector<std::int16_t> values(range.size() * width_);
  version_->prepared.keyRows.getColumns(range.first, range.size(), 0, width_, values.data(), range.size());
  return values;
}

Timings MatrixTable::lend(std::span<const std::uint32_t> slices, std::span<const std::uint32_t> slots) {
  requireAnswerable(slots);
  std::vector<SharedQuery> queries(slots.size());
  std::ranges::transform(slots, queries.begin(), [&](std::uint32_t slot) { return queryIn(slot); });
  Timings timings;
  timings.prepare = prepare();
  const auto start = Clock::now();
  ledger_.lend(Operand(version_), slices, std::move(queries));
  timings.product = Clock::now() - start;
  return timings;
}

void MatrixTable::requireAnswerable(std::span<const std::uint32_t> slots) const {
  const std::size_t needed = version_->rows.rows();
  if (needed == 0) {
    refuse("the table has no rows yet");
  }
  for (const std::uint32_t slot : slots) {
    const std::size_t rows = queryIn(slot)->words() - kKeyWords;
    if (rows < needed) {
      refuse("the query in slot ", slot, " has ", rows, " rows, but the table has ", needed);
    }
  }
}

std::chrono::nanoseconds MatrixTable::prepare(const Preparer::SpareWork& spareWork) {
  if (isPrepared_) {
    return {};
  }
  const auto start = Clock::now();
  preparer_->prepare(version_->rows, version_->prepared, *team_, spareWork);
  isPrepared_ = true;
  return Clock::now() - start;
}

const SharedQuery& MatrixTable::queryIn(std::uint32_t slot) const {
  const auto found = queries_.find(slot);
  if (found == queries_.end()) {
    refuse("slot ", slot, " holds no query");
  }
  return found->second;
}

}  // namespace sotto
