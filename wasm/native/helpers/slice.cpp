// Runs the workers' product kernel on the rows as they arrive, so that a helper never holds them all.
#include "wasm/native/helpers/slice.h"

#include <cstring>
#include <stdexcept>

#include "shared/native/product.h"

namespace sotto {
namespace {

void require(bool condition, const char* problem) {
  if (!condition) {
    throw std::logic_error(problem);
  }
}

}  // namespace

void HelperSlice::seat(std::size_t number, std::span<const std::uint8_t> words) {
  require(number < seats_.size(), "the slice has no such seat");
  require(words.size() % sizeof(std::uint32_t) == 0, "a query is not a whole number of words");
  require(sums_.empty(), "a seat changed in the middle of a product");
  seats_[number].reset();
  if (!words.empty()) {
    seats_[number] = std::make_unique<PackedQuery>(words);
  }
}

void HelperSlice::add(std::size_t first, std::size_t rows, std::span<const std::uint8_t> values) {
  require(first % 4 == 0 && rows > 0, "rows must start at a multiple of 4, and there must be some");
  std::vector<const PackedQuery*> queries;
  for (const auto& query : seats_) {
    if (query) {
      require(first <= query->words() && rows <= query->words() - first, "the rows go past a query's end");
      queries.push_back(query.get());
    }
  }
  if (values.size() == rows * width_) {
    matrix_.assignBytes(values, width_);
  } else {
    require(values.size() == 2 * rows * width_ && rows % 2 == 0, "the rows have the wrong length");
    const void* columns = values.data();
    matrix_.reshape(rows, width_);
    matrix_.setColumns(0, rows, 0, width_, static_cast<const std::int16_t*>(columns), rows);
  }
  sums_.resize(queries.size() * matrix_.paddedColumns());
  addProduct(queries, first, matrix_, sums_.data());
}

void HelperSlice::take(std::span<std::uint8_t> out) {
  const std::size_t rowBytes = width_ * sizeof(std::uint32_t);
  const std::size_t count = out.size() / rowBytes;
  require(out.size() == count * rowBytes && sums_.size() == count * matrix_.paddedColumns() && !sums_.empty(),
          "the slice has no result of that length");
  for (std::size_t row = 0; row < count; ++row) {
    std::memcpy(&out[row * rowBytes], &sums_[row * matrix_.paddedColumns()], rowBytes);
  }
  sums_.clear();
}

}  // namespace sotto
