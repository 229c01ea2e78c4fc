// Columns of the library, read where they lie in the system's file cache. Copying them out first would cost
// more than a small batch's arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <string>

namespace sotto::video {

struct ColumnPlace {
  std::string path;
  std::size_t rows;
  std::size_t chunkBytes;
  std::size_t column;

  [[nodiscard]] std::size_t bytes() const { return rows * chunkBytes; }
  bool operator==(const ColumnPlace&) const = default;
};

/// One column of a file that never changes. It takes memory only as it is read.
class Column {
 public:
  /// Throws a Refusal if the file can't be read or is too short.
  Column(ColumnPlace place, bool kept);
  Column(const Column&) = delete;
  Column(Column&&) = delete;
  Column& operator=(const Column&) = delete;
  Column& operator=(Column&&) = delete;
  ~Column();

  [[nodiscard]] const ColumnPlace& place() const { return place_; }
  [[nodiscard]] const std::uint8_t* chunk(std::size_t row) const {
    return start() + (row * place_.chunkBytes);
  }

  /// Has the disk start on a stretch of some rows' chunks.
  void willRead(std::size_t top, std::size_t rows, std::size_t left, std::size_t width) const;
  /// Gives back the memory of some rows, unless the column is kept.
  void haveRead(std::size_t top, std::size_t rows) const;
  /// A whole pass is over. A column that is kept needs no more from the disk.
  void passed() { warm_ = kept_; }

 private:
  [[nodiscard]] std::uint8_t* start() const { return mapping_ + lead_; }
  void advise(std::size_t from, std::size_t bytes, int advice) const;

  ColumnPlace place_;
  bool kept_;
  bool warm_ = false;
  std::uint8_t* mapping_ = nullptr;
  /// A mapping starts on a page, which may be larger than a chunk.
  std::size_t lead_ = 0;
};

/// Keeps the columns that were used last mapped: the first few are passed over in every slot.
class Columns {
 public:
  explicit Columns(std::size_t keptBytes) : keptBytes_(keptBytes) {}

  std::shared_ptr<Column> open(const ColumnPlace& place);

 private:
  std::size_t keptBytes_;
  std::size_t usedBytes_ = 0;
  /// The latest first.
  std::list<std::shared_ptr<Column>> kept_;
};

}  // namespace sotto::video
