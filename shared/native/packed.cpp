// Converts queries and matrices to and from the kernel's layouts.
#include "shared/native/packed.h"

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "shared/native/limbs.h"

namespace sotto {
namespace {

constexpr std::size_t kPairBytes = 2 * sizeof(std::int16_t);
constexpr std::size_t kRunBytes = kRunWords * sizeof(std::uint32_t);

/// Written so that the compiler vectorises it when `count` is a constant.
inline void interleave(const std::uint8_t* __restrict even, const std::uint8_t* __restrict odd,
                       std::size_t count, std::int16_t* __restrict line) {
  for (std::size_t column = 0; column < count; ++column) {
    line[2 * column] = static_cast<std::int16_t>((even[column] ^ 128) - 128);
    line[(2 * column) + 1] = static_cast<std::int16_t>((odd[column] ^ 128) - 128);
  }
}

/// Transposes `lines` x `pairs` pairs of values. Lines are `fromStride` values apart, and `toStride`
/// afterwards. Vectors of 128 bits are on every instruction set, so this needs no dispatch.
void transposePairs(const std::int16_t* from, std::size_t fromStride, std::size_t lines, std::size_t pairs,
                    std::int16_t* to, std::size_t toStride) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::Full128<std::int16_t> shorts;
  const hn::Full128<std::uint32_t> words;
  constexpr std::size_t kSide = 4;
  const auto load = [&](std::size_t line, std::size_t pair) {
    return hn::BitCast(words, hn::LoadU(shorts, from + (line * fromStride) + (2 * pair)));
  };
  const auto store = [&](auto low, auto high, std::size_t line, std::size_t pair) {
    std::int16_t* at = to + (pair * toStride) + (2 * line);
    hn::StoreU(hn::BitCast(shorts, hn::InterleaveLower(words, low, high)), shorts, at);
    hn::StoreU(hn::BitCast(shorts, hn::InterleaveUpper(words, low, high)), shorts, at + toStride);
  };
  const auto square = [&](std::size_t line, std::size_t pair) {
    const auto first = load(line, pair);
    const auto second = load(line + 1, pair);
    const auto third = load(line + 2, pair);
    const auto fourth = load(line + 3, pair);
    store(hn::InterleaveLower(words, first, third), hn::InterleaveLower(words, second, fourth), line, pair);
    store(hn::InterleaveUpper(words, first, third), hn::InterleaveUpper(words, second, fourth), line,
          pair + 2);
  };

  // Squares are taken a cache line each way at a time, so that no line is fetched twice.
  constexpr std::size_t kLinePairs = kCacheLineBytes / kPairBytes;
  const std::size_t wholeLines = lines / kSide * kSide;
  const std::size_t wholePairs = pairs / kSide * kSide;
  for (std::size_t firstLine = 0; firstLine < wholeLines; firstLine += kLinePairs) {
    for (std::size_t pair = 0; pair < wholePairs; pair += kSide) {
      for (std::size_t line = firstLine; line < std::min(wholeLines, firstLine + kLinePairs); line += kSide) {
        square(line, pair);
      }
    }
  }
  for (std::size_t line = 0; line < lines; ++line) {
    for (std::size_t pair = line < wholeLines ? wholePairs : 0; pair < pairs; ++pair) {
      std::memcpy(to + (pair * toStride) + (2 * line), from + (line * fromStride) + (2 * pair), kPairBytes);
    }
  }
}

/// `start` plus the cross term of whole fours of words.
std::uint16_t addCrossTerm(std::uint16_t start, std::span<const std::int32_t> limbs) {
  std::uint32_t sum = start;
  for (std::size_t at = 0; at < limbs.size(); at += 4) {
    const auto first = static_cast<std::uint32_t>(limbs[at + 1]);
    const auto second = static_cast<std::uint32_t>(limbs[at + 3]);
    sum += (first * second) + ((first >> 16) * (second >> 16));
  }
  return static_cast<std::uint16_t>(sum);
}

}  // namespace

PackedQuery::PackedQuery(std::span<const std::uint8_t> words)
    : words_(words.size() / sizeof(std::uint32_t)),
      limbs_(std::make_unique_for_overwrite<std::int32_t[]>(divideUp(words_, kRunWords) * kRunWords)),
      marks_(divideUp(words_, kRunWords) + 1) {
  const std::size_t runs = words_ / kRunWords;
  splitRuns(words.data(), runs, limbs_.get(), marks_.data() + 1);
  if (const auto rest = words.subspan(runs * kRunBytes); !rest.empty()) {
    std::array<std::uint8_t, kRunBytes> padded{};
    std::ranges::copy(rest, padded.begin());
    splitRuns(padded.data(), 1, &limbs_[runs * kRunWords], &marks_.back());
    marks_.back() += marks_[runs];
  }
}

std::uint16_t PackedQuery::crossTermBefore(std::size_t end) const {
  return addCrossTerm(marks_[end / kRunWords], std::span(limbs_.get(), end).last(end % kRunWords));
}

void PackedMatrix::reshape(std::size_t rows, std::size_t columns) {
  const std::size_t needed =
      (2 * divideUp(rows, 2) * divideUp(columns, kColumnMultiple) * kColumnMultiple) + kLineValues;
  // Empty until the allocation has succeeded.
  rows_ = columns_ = 0;
  if (needed > values_.size() || needed < values_.size() / 4) {
    values_ = AlignedVector<std::int16_t>();
    values_.resize(needed);
  }
  rows_ = rows;
  columns_ = columns;
}

void PackedMatrix::assignBytes(std::span<const std::uint8_t> bytes, std::size_t columns) {
  static constexpr std::array<std::uint8_t, kPanelColumns> kZeros{};
  // As many rows at a time as stay in the cache while each panel takes its share.
  const std::size_t pairsAtOnce = std::max<std::size_t>(16, (std::size_t{1} << 16) / columns);
  reshape(bytes.size() / columns, columns);
  for (std::size_t firstPair = 0; firstPair < pairs(); firstPair += pairsAtOnce) {
    const std::size_t endPair = std::min(pairs(), firstPair + pairsAtOnce);
    for (std::size_t column = 0; column < columns; column += kPanelColumns) {
      for (std::size_t pair = firstPair; pair < endPair; ++pair) {
        const std::uint8_t* even = &bytes[(2 * pair * columns) + column];
        const std::uint8_t* odd = (2 * pair) + 1 < rows_ ? even + columns : kZeros.data();
        std::int16_t* line = &values_[offset(pair, column)];
        if (columns - column >= kPanelColumns) {
          interleave(even, odd, kPanelColumns, line);
        } else {
          interleave(even, odd, columns - column, line);
        }
      }
    }
  }
}

void PackedMatrix::setColumns(std::size_t firstRow, std::size_t rows, std::size_t firstColumn,
                              std::size_t count, const std::int16_t* source, std::size_t stride) {
  for (std::size_t done = 0; done < count; done += kPanelColumns) {
    transposePairs(source + (done * stride), stride, std::min(kPanelColumns, count - done), rows / 2,
                   &values_[offset(firstRow / 2, firstColumn + done)], kLineValues);
  }
}

void PackedMatrix::getColumns(std::size_t firstRow, std::size_t rows, std::size_t firstColumn,
                              std::size_t count, std::int16_t* target, std::size_t stride) const {
  const std::size_t present = std::min(rows / 2, pairs() - (firstRow / 2));
  for (std::size_t done = 0; done < count; done += kPanelColumns) {
    transposePairs(at(firstRow / 2, firstColumn + done), kLineValues, present,
                   std::min(kPanelColumns, count - done), target + (done * stride), stride);
  }
  for (std::size_t column = 0; column < count; ++column) {
    std::fill_n(target + (column * stride) + (2 * present), rows - (2 * present), 0);
  }
}

}  // namespace sotto
