// A helper's slice: its queries, packed once, and their sums over the rows that have come so far.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "shared/native/packed.h"

namespace sotto {

/// Its methods throw std::logic_error for arguments that don't fit.
class HelperSlice {
 public:
  HelperSlice(std::size_t width, std::size_t seats) : width_(width), seats_(seats) {}

  /// No words empty the seat. Seats can't change between `add` and `take`.
  void seat(std::size_t number, std::span<const std::uint8_t> words);

  /// Adds each query, from word `first` on, times `rows` rows of the matrix. The length of `values` says
  /// which these are: a table's bytes row by row, or 16-bit key rows column by column.
  void add(std::size_t first, std::size_t rows, std::span<const std::uint8_t> values);

  /// Writes a row of sums for each seat that is not empty, and starts afresh.
  void take(std::span<std::uint8_t> out);

 private:
  std::size_t width_;
  std::vector<std::unique_ptr<PackedQuery>> seats_;
  PackedMatrix matrix_;
  std::vector<std::uint32_t> sums_;
};

}  // namespace sotto
