// Runs Prepare when a version is first asked about, and then the product, one block of queries at a time.
#include "workers/src/matrix/matrix_table.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "shared/native/product.h"
#include "workers/src/refusal.h"

namespace sotto {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kDroppedBits = kQueryWordBits - kAnswerWordBits;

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
  rows_.assignBytes(rows, width_);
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
  for (const std::uint32_t slot : slots) {
    const std::size_t rows = queryIn(slot).words() - kKeyWords;
    if (rows < rows_.rows()) {
      refuse("the query in slot ", slot, " has ", rows, " rows, but the table has ", rows_.rows());
    }
  }

  Timings timings;
  if (!isPrepared_) {
    const auto start = Clock::now();
    preparer_->prepare(rows_, prepared_);
    isPrepared_ = true;
    timings.prepare = Clock::now() - start;
  }
  sink.part(bytesOf(prepared_.common));

  for (std::size_t done = 0; done < slots.size(); done += kQueriesPerBlock) {
    const auto start = Clock::now();
    answerBlock(slots.subspan(done, std::min(kQueriesPerBlock, slots.size() - done)));
    timings.product += Clock::now() - start;
    sink.part(bytesOf(owns_));
  }
  return timings;
}

const PackedQuery& MatrixTable::queryIn(std::uint32_t slot) const {
  const auto found = queries_.find(slot);
  if (found == queries_.end()) {
    refuse("slot ", slot, " holds no query");
  }
  return found->second;
}

void MatrixTable::answerBlock(std::span<const std::uint32_t> slots) {
  std::array<const std::int32_t*, kQueriesPerBlock> keys{};
  std::array<const std::int32_t*, kQueriesPerBlock> selectors{};
  for (std::size_t index = 0; index < slots.size(); ++index) {
    const PackedQuery& query = queryIn(slots[index]);
    keys.at(index) = query.from(0);
    selectors.at(index) = query.from(kKeyWords);
  }

  // Starting from one half makes the shift below round to the nearest.
  const std::size_t stride = rows_.paddedColumns();
  sums_.assign(slots.size() * stride, 1U << (kDroppedBits - 1));
  addProduct(std::span(selectors).first(slots.size()), rows_, sums_.data());
  addProduct(std::span(keys).first(slots.size()), prepared_.keyRows, sums_.data());

  owns_.resize(slots.size() * width_);
  for (std::size_t index = 0; index < slots.size(); ++index) {
    std::ranges::transform(std::span(sums_).subspan(index * stride, width_), &owns_[index * width_],
                           [](std::uint32_t sum) { return static_cast<std::uint16_t>(sum >> kDroppedBits); });
  }
}

}  // namespace sotto
