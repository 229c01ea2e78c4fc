// The arithmetic of a film's private read: each viewer's sum gains the XOR of the chunks that its share
// chooses. For a batch that is a bit matrix times a column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sotto::video {

/// How a batch of some size is best served.
struct Method {
  /// Rows are tabulated this many at a time (the method of four Russians). With 0 they are added directly.
  std::size_t tableBits;
  /// Rows that are added in one visit to a sum. At most 64.
  std::size_t groupRows;
  /// Sums are kept in tiles: these many bytes of every viewer's, and then the next.
  std::size_t tileBytes;
};

inline constexpr Method kDirect{.tableBits = 0, .groupRows = 16, .tileBytes = 4096};
inline constexpr Method kSmallTables{.tableBits = 4, .groupRows = 32, .tileBytes = 128};
inline constexpr Method kLargeTables{.tableBits = 6, .groupRows = 24, .tileBytes = 128};

/// The same stretch of some consecutive rows' chunks.
struct Block {
  const std::uint8_t* first;
  /// From one row to the next.
  std::size_t stride;
  std::size_t rows;
  /// A multiple of the method's tile.
  std::size_t width;
};

/// `choices` has, for each group of rows, a word for each viewer whose low bits choose among them. No bit
/// chooses past the last row. `sums` holds `block.width` bytes for each viewer, and starts on a cache line.
void addChosen(const Method& method, const Block& block, std::span<const std::uint64_t> choices,
               std::size_t viewers, std::uint8_t* sums);

}  // namespace sotto::video
