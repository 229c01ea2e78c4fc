// The matrix M that queries multiply: the key rows, and under them the table's rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "shared/native/packed.h"
#include "workers/src/matrix/prepare.h"

namespace sotto {

/// One version of a table. A loan shares it, and so is not disturbed by newer rows.
struct Version {
  PackedMatrix rows;
  Prepared prepared;
};

/// Consecutive words of a query, and so rows of M.
struct Range {
  std::size_t first;
  std::size_t end;

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] bool holds(const Range& other) const { return first <= other.first && other.end <= end; }
};

/// Cuts ranges out of M. The kernel takes whole matrices, so a part of one is copied, once.
class Operand {
 public:
  /// The rows from a query's word `first` on.
  struct Piece {
    std::size_t first;
    const PackedMatrix* matrix;
  };

  /// The version must have been prepared.
  explicit Operand(std::shared_ptr<const Version> version) : version_(std::move(version)) {}

  [[nodiscard]] const Version& version() const { return *version_; }
  [[nodiscard]] std::size_t rows() const { return kKeyWords + version_->rows.rows(); }
  [[nodiscard]] std::size_t columns() const { return version_->rows.columns(); }
  [[nodiscard]] std::size_t paddedColumns() const { return version_->rows.paddedColumns(); }

  /// The rows of `range` that exist. It starts at a multiple of 4. The pieces live as long as this does.
  std::vector<Piece> piecesOf(const Range& range);

 private:
  const PackedMatrix* cut(const PackedMatrix* whole, std::size_t offset, const Range& range);

  std::shared_ptr<const Version> version_;
  std::map<std::pair<std::size_t, std::size_t>, PackedMatrix> cuts_;
};

}  // namespace sotto
