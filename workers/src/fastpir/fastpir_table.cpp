// Encodes the rows when a version is first asked about, and then gives each thread one query at a time.
#include "workers/src/fastpir/fastpir_table.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <random>

#include "workers/src/refusal.h"

namespace sotto::fastpir {
namespace {

using Clock = std::chrono::steady_clock;

/// Drawn after the rows are fixed, so that whoever wrote them could not know it.
std::uint64_t freshSalt() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

}  // namespace

FastPirTable::FastPirTable(std::size_t width, Team& team) : width_(width), team_(&team) {
  requireCount("a table's width", width, kMaxWidth);
  answerers_.emplace_back(width);
}

void FastPirTable::setRows(Bytes rows) {
  if (rows.size() % width_ != 0) {
    refuse(rows.size(), " bytes are not a whole number of rows of ", width_, " bytes");
  }
  requireCount("a table's number of rows", rows.size() / width_, kMaxRows);
  requireCount("a table's size in bytes", rows.size(), kMaxTableBytes);
  isPrepared_ = false;
  rows_ = std::vector<std::uint8_t>();
  try {
    plaintexts_.reshape(rows.size() / width_, width_);
    rows_.assign(rows.begin(), rows.end());
  } catch (const std::bad_alloc&) {
    plaintexts_ = Plaintexts();
    throw;
  }
}

void FastPirTable::setQuery(std::uint32_t slot, std::size_t rows, Bytes query) {
  requireCount("a query's number of rows", rows, kMaxRows);
  const std::size_t expected = keyBytes(width_) + selectorBytes(rows);
  if (query.size() != expected) {
    refuse("a query with ", rows, " rows must be ", expected, " bytes long, not ", query.size());
  }
  queries_.insert_or_assign(slot, ExpandedQuery(query, rows, width_));
}

bool FastPirTable::dropQuery(std::uint32_t slot) { return queries_.erase(slot) > 0; }

Timings FastPirTable::answer(std::span<const std::uint32_t> slots, PartSink& sink) {
  const std::size_t rows = rows_.size() / width_;
  if (rows == 0) {
    refuse("the table has no rows yet");
  }
  for (const std::uint32_t slot : slots) {
    if (queryIn(slot).rows() < rows) {
      refuse("the query in slot ", slot, " has ", queryIn(slot).rows(), " rows, but the table has ", rows);
    }
  }

  Timings timings;
  if (!isPrepared_) {
    const auto start = Clock::now();
    plaintexts_.assign(rows_, width_, freshSalt(), *team_);
    isPrepared_ = true;
    timings.prepare = Clock::now() - start;
  }

  std::size_t atOnce = std::min(team_->size(), slots.size());
  const std::size_t bytes = answerBytes(width_);
  std::vector<std::uint8_t> owns(atOnce * bytes);
  try {
    while (answerers_.size() < atOnce) {
      answerers_.emplace_back(width_);
    }
  } catch (const std::bad_alloc&) {
    atOnce = answerers_.size();
  }

  // There is no common part.
  sink.part({});
  for (std::size_t done = 0; done < slots.size(); done += atOnce) {
    const auto start = Clock::now();
    const std::size_t count = std::min(atOnce, slots.size() - done);
    team_->run(count, [&](std::size_t task, std::size_t /*member*/) {
      answerers_[task].answer(plaintexts_, queryIn(slots[done + task]),
                              std::span(owns).subspan(task * bytes, bytes));
    });
    timings.product += Clock::now() - start;
    sink.part(Bytes(owns).first(count * bytes));
  }
  return timings;
}

const ExpandedQuery& FastPirTable::queryIn(std::uint32_t slot) const {
  const auto found = queries_.find(slot);
  if (found == queries_.end()) {
    refuse("slot ", slot, " holds no query");
  }
  return found->second;
}

}  // namespace sotto::fastpir
