// Converts queries and matrices to and from the kernel's layouts.
#include "shared/native/packed.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace sotto {
namespace {

constexpr std::size_t kPairBytes = 2 * sizeof(std::int16_t);

/// Written so that the compiler vectorises it when `count` is a constant.
inline void interleave(const std::uint8_t* __restrict even, const std::uint8_t* __restrict odd,
                       std::size_t count, std::int16_t* __restrict line) {
  for (std::size_t column = 0; column < count; ++column) {
    line[2 * column] = static_cast<std::int16_t>((even[column] ^ 128) - 128);
    line[(2 * column) + 1] = static_cast<std::int16_t>((odd[column] ^ 128) - 128);
  }
}

}  // namespace

PackedQuery::PackedQuery(std::span<const std::uint8_t> words)
    : words_(words.size() / sizeof(std::uint32_t)), limbs_(2 * divideUp(words_, 2)) {
  std::memcpy(limbs_.data(), words.data(), words.size());
  for (std::size_t at = 0; at < limbs_.size(); at += 2) {
    const auto even = static_cast<std::uint32_t>(limbs_[at]);
    const auto odd = static_cast<std::uint32_t>(limbs_[at + 1]);
    limbs_[at] = static_cast<std::int32_t>((even & 0xffff) | (odd << 16));
    // A low limb that reads as negative borrows 2^16, which the high limb pays back.
    limbs_[at + 1] = static_cast<std::int32_t>(((even + 0x8000) >> 16) | ((odd + 0x8000) & 0xffff0000));
  }
}

void PackedMatrix::reshape(std::size_t rows, std::size_t columns) {
  const std::size_t needed = 2 * divideUp(rows, 2) * divideUp(columns, kColumnMultiple) * kColumnMultiple;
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
  // A few rows at a time, so that they stay in the cache while each panel takes its share.
  constexpr std::size_t kPairsAtOnce = 16;
  reshape(bytes.size() / columns, columns);
  for (std::size_t firstPair = 0; firstPair < pairs(); firstPair += kPairsAtOnce) {
    const std::size_t endPair = std::min(pairs(), firstPair + kPairsAtOnce);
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
    const std::size_t inPanel = std::min(kPanelColumns, count - done);
    std::int16_t* line = &values_[offset(firstRow / 2, firstColumn + done)];
    for (std::size_t row = 0; row < rows; row += 2, line += kLineValues) {
      for (std::size_t column = 0; column < inPanel; ++column) {
        std::memcpy(line + (2 * column), source + ((done + column) * stride) + row, kPairBytes);
      }
    }
  }
}

void PackedMatrix::getColumn(std::size_t firstRow, std::size_t column, std::span<std::int16_t> out) const {
  const std::size_t present = std::min(out.size() / 2, pairs() - (firstRow / 2));
  const std::int16_t* source = at(firstRow / 2, column);
  for (std::size_t pair = 0; pair < present; ++pair) {
    std::memcpy(&out[2 * pair], source + (pair * kLineValues), kPairBytes);
  }
  std::ranges::fill(out.subspan(2 * present), 0);
}

}  // namespace sotto
