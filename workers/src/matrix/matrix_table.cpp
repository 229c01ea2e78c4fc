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
    : width_(width), preparer_(&preparer), team_(&team) {
  requireCount("a table's width", width, kMaxWidth);
}

void MatrixTable::setRows(Bytes rows) {
  if (rows.size() % width_ != 0) {
    refuse(rows.size(), " bytes are not a whole number of rows of ", width_, " bytes");
  }
  requireCount("a table's number of rows", rows.size() / width_, kMaxRows);
  requireCount("a table's size in bytes", rows.size(), kMaxTableBytes);
  isPrepared_ = false;
  try {
    rows_.assignBytes(rows, width_);
    preparer_->reserve(rows_, prepared_, *team_);
  } catch (const std::bad_alloc&) {
    rows_ = PackedMatrix();
    throw;
  }
}

void MatrixTable::setQuery(std::uint32_t slot, std::size_t rows, Bytes query) {
  requireCount("a query's number of rows", rows, kMaxRows);
  const std::size_t expected = (kKeyWords + rows) * sizeof(std::uint32_t);
  if (query.size() != expected) {
    refuse("a query with ", rows, " rows must be ", expected, " bytes long, not ", query.size());
  }
  queries_.insert_or_assign(slot, PackedQuery(query));
}

void MatrixTable::dropQuery(std::uint32_t slot) {
  if (queries_.erase(slot) == 0) {
    refuse("slot ", slot, " holds no query");
  }
}

Timings MatrixTable::answer(std::span<const std::uint32_t> slots, PartSink& sink) {
  if (rows_.rows() == 0) {
    refuse("the table has no rows yet");
  }
  std::vector<const PackedQuery*> queries;
  queries.reserve(slots.size());
  for (const std::uint32_t slot : slots) {
    const std::size_t rows = queries.emplace_back(&queryIn(slot))->words() - kKeyWords;
    if (rows < rows_.rows()) {
      refuse("the query in slot ", slot, " has ", rows, " rows, but the table has ", rows_.rows());
    }
  }

  AnswerBatch batch(queries, rows_, *team_);
  Timings timings;
  if (!isPrepared_) {
    const auto start = Clock::now();
    preparer_->prepare(rows_, prepared_, *team_, [&] { return batch.startBlock(); });
    isPrepared_ = true;
    timings.prepare = Clock::now() - start;
  }
  sink.part(bytesOf(prepared_.common));

  const auto start = Clock::now();
  batch.finish(prepared_.keyRows, sink);
  timings.product = Clock::now() - start;
  return timings;
}

const PackedQuery& MatrixTable::queryIn(std::uint32_t slot) const {
  const auto found = queries_.find(slot);
  if (found == queries_.end()) {
    refuse("slot ", slot, " holds no query");
  }
  return found->second;
}

}  // namespace sotto
