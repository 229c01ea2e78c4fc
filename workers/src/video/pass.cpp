// Blocks the product three times: windows bound the sums, slabs the column, and spans fit a core's cache.
#include "workers/src/video/pass.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sotto::video {
namespace {

/// From these sizes of batch on, tables repay their making.
constexpr std::size_t kSmallTablesFrom = 24;
constexpr std::size_t kLargeTablesFrom = 256;
/// The sums that one thread works on, which should leave room in its second cache.
constexpr std::size_t kSpanSumsBytes = std::size_t{256} << 10;
/// No wider than this, so that a small batch has work for several threads.
constexpr std::size_t kMaxSpanBytes = std::size_t{32} << 10;

constexpr std::size_t ceilDiv(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit; }

/// The largest multiple of `unit` within `value`, but never none.
constexpr std::size_t fit(std::size_t value, std::size_t unit) {
  return std::max(unit, value - (value % unit));
}

}  // namespace

const Method& methodFor(std::size_t viewers) {
  if (viewers >= kLargeTablesFrom) {
    return kLargeTables;
  }
  return viewers >= kSmallTablesFrom ? kSmallTables : kDirect;
}

void Pass::run(Column& column, Bytes vectors, Team& team, const Emit& emit) {
  const std::size_t rows = column.place().rows;
  const std::size_t chunkBytes = column.place().chunkBytes;
  viewers_ = vectors.size() / ceilDiv(rows, 8);
  method_ = methodFor(viewers_);
  regroup(vectors, rows);

  const std::size_t windowBytes = std::min(chunkBytes, fit(budget_.sumsBytes / viewers_, kChunkAlignment));
  const std::size_t slabRows = fit(budget_.slabBytes / windowBytes, method_.groupRows);
  const auto willRead = [&](std::size_t top, std::size_t left) {
    if (left < chunkBytes) {
      column.willRead(top, std::min(slabRows, rows - top), left, std::min(windowBytes, chunkBytes - left));
    }
  };

  willRead(0, 0);
  for (std::size_t left = 0; left < chunkBytes; left += windowBytes) {
    const Window window{.left = left, .width = std::min(windowBytes, chunkBytes - left)};
    sums_.assign(viewers_ * window.width, 0);
    for (std::size_t top = 0; top < rows; top += slabRows) {
      const std::size_t end = std::min(rows, top + slabRows);
      willRead(end % rows, end < rows ? left : left + windowBytes);
      addSlab(column, top, end - top, window, team);
      column.haveRead(top, end - top);
    }
    emitWindow(window.width, emit);
  }
  column.passed();
}

/// Turns the vectors, one viewer after another, into the kernel's words, one group of rows after another.
void Pass::regroup(Bytes vectors, std::size_t rows) {
  static_assert(std::endian::native == std::endian::little);
  static_assert(std::max({kDirect.groupRows, kSmallTables.groupRows, kLargeTables.groupRows}) <= 64 - 7);
  const std::size_t vectorBytes = ceilDiv(rows, 8);
  choices_.resize(ceilDiv(rows, method_.groupRows) * viewers_);
  auto choice = choices_.begin();
  for (std::size_t top = 0; top < rows; top += method_.groupRows) {
    const std::uint64_t mask = (std::uint64_t{1} << std::min(method_.groupRows, rows - top)) - 1;
    for (std::size_t viewer = 0; viewer < viewers_; ++viewer) {
      std::uint64_t word = 0;
      std::memcpy(&word, &vectors[(viewer * vectorBytes) + (top / 8)],
                  std::min(sizeof word, vectorBytes - (top / 8)));
      *choice++ = (word >> (top % 8)) & mask;
    }
  }
}

void Pass::addSlab(const Column& column, std::size_t top, std::size_t rows, Window window, Team& team) {
  const std::size_t spanBytes = fit(std::min(kMaxSpanBytes, kSpanSumsBytes / viewers_), method_.tileBytes);
  const auto choices = std::span(choices_).subspan(top / method_.groupRows * viewers_);
  team.run(ceilDiv(window.width, spanBytes), [&](std::size_t span, std::size_t /*member*/) {
    const std::size_t left = span * spanBytes;
    const Block block{.first = column.chunk(top) + window.left + left,
                      .stride = column.place().chunkBytes,
                      .rows = rows,
                      .width = std::min(spanBytes, window.width - left)};
    addChosen(method_, block, choices, viewers_, &sums_[left * viewers_]);
  });
}

void Pass::emitWindow(std::size_t width, const Emit& emit) {
  const std::size_t tile = method_.tileBytes;
  piece_.resize(width);
  for (std::size_t viewer = 0; viewer < viewers_; ++viewer) {
    for (std::size_t left = 0; left < width; left += tile) {
      std::memcpy(&piece_[left], &sums_[(left * viewers_) + (viewer * tile)], tile);
    }
    emit(piece_);
  }
}

}  // namespace sotto::video
