// The two operands of the product, in the layouts that its kernel reads. Both keep neighbouring rows side by
// side, since every instruction set can multiply pairs of 16-bit values and add each pair's results. The
// layouts are the same on all instruction sets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "shared/native/parameters.h"

namespace sotto {

/// A vector of 32-bit words, each split into signed 16-bit limbs with word = low + 2^16 * high mod 2^32.
/// Each pair of words becomes one int32 that holds both low limbs and one that holds both high limbs.
class PackedQuery {
 public:
  /// `words` is little-endian and need not be aligned. Its length is a multiple of 4.
  explicit PackedQuery(std::span<const std::uint8_t> words);

  [[nodiscard]] std::size_t words() const { return words_; }

  /// The limbs from word `first` on, which must be even.
  [[nodiscard]] const std::int32_t* from(std::size_t first) const { return limbs_.get() + first; }

  /// The query's term in Winograd's identity: the sum mod 2^16 of h0 * h2 + h1 * h3, over the high limbs of
  /// each four words from `first` to `end`. Both are multiples of 4.
  [[nodiscard]] std::uint16_t crossTerm(std::size_t first, std::size_t end) const {
    return static_cast<std::uint16_t>(crossTermBefore(end) - crossTermBefore(first));
  }

 private:
  [[nodiscard]] std::uint16_t crossTermBefore(std::size_t end) const;

  std::size_t words_;
  std::unique_ptr<std::int32_t[]> limbs_;
  /// The cross term up to the start of each run of words, since a table may end anywhere in the query.
  std::vector<std::uint16_t> marks_;
};

/// A matrix of int16, cut into panels of 16 columns. A panel has one cache line for each pair of rows.
class PackedMatrix {
 public:
  static constexpr std::size_t kPanelColumns = 16;
  /// The values in one line of a panel.
  static constexpr std::size_t kLineValues = 2 * kPanelColumns;
  /// Columns are padded to a multiple of the widest kernel's tile. What the padding holds is unspecified.
  static constexpr std::size_t kColumnMultiple = 2 * kPanelColumns;

  /// Sets the shape, and leaves the values unspecified. It allocates only if the size changes a lot.
  void reshape(std::size_t rows, std::size_t columns);

  /// Becomes the table that `bytes` holds row by row, with each byte read as signed.
  void assignBytes(std::span<const std::uint8_t> bytes, std::size_t columns);

  /// Copies in `count` columns of `rows` values, which lie `stride` values apart in `source`.
  /// `firstRow` and `rows` are even, and `firstColumn` starts a panel.
  void setColumns(std::size_t firstRow, std::size_t rows, std::size_t firstColumn, std::size_t count,
                  const std::int16_t* source, std::size_t stride);

  /// The reverse of setColumns, with zeros past the matrix's last row. Columns within one panel may start
  /// anywhere in it.
  void getColumns(std::size_t firstRow, std::size_t rows, std::size_t firstColumn, std::size_t count,
                  std::int16_t* target, std::size_t stride) const;

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t pairs() const { return divideUp(rows_, 2); }
  [[nodiscard]] std::size_t paddedColumns() const {
    return divideUp(columns_, kColumnMultiple) * kColumnMultiple;
  }

  /// Where rows 2 * pair and 2 * pair + 1 of a column are. The rest of the panel's line follows.
  [[nodiscard]] const std::int16_t* at(std::size_t pair, std::size_t column) const {
    return values_.data() + offset(pair, column);
  }

 private:
  [[nodiscard]] std::size_t offset(std::size_t pair, std::size_t column) const {
    return ((((column / kPanelColumns) * pairs()) + pair) * kLineValues) + (2 * (column % kPanelColumns));
  }

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  /// It ends with a spare line, so that `at` may be asked for the pair past the last.
  AlignedVector<std::int16_t> values_;
};

}  // namespace sotto
