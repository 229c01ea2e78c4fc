// Copies parts of the key rows and of the table, by way of their columns.
#include "workers/src/helpers/operand.h"

#include <algorithm>

namespace sotto {

std::vector<Operand::Piece> Operand::piecesOf(const Range& range) {
  std::vector<Piece> pieces;
  const Range keys{.first = range.first, .end = std::min(range.end, kKeyWords)};
  if (keys.first < keys.end) {
    pieces.push_back({.first = keys.first, .matrix = cut(&version_->prepared.keyRows, 0, keys)});
  }
  const Range table{.first = std::max(range.first, kKeyWords), .end = std::min(range.end, rows())};
  if (table.first < table.end) {
    pieces.push_back({.first = table.first, .matrix = cut(&version_->rows, kKeyWords, table)});
  }
  return pieces;
}

const PackedMatrix* Operand::cut(const PackedMatrix* whole, std::size_t offset, const Range& range) {
  if (range.size() == whole->rows()) {
    return whole;
  }
  const std::pair key(range.first, range.end);
  if (const auto found = cuts_.find(key); found != cuts_.end()) {
    return &found->second;
  }
  constexpr std::size_t kRowsAtOnce = 256;
  const std::size_t evenRows = 2 * divideUp(range.size(), 2);
  PackedMatrix part;
  part.reshape(range.size(), columns());
  std::vector<std::int16_t> panel(kRowsAtOnce * PackedMatrix::kPanelColumns);
  for (std::size_t column = 0; column < columns(); column += PackedMatrix::kPanelColumns) {
    const std::size_t count = std::min(PackedMatrix::kPanelColumns, columns() - column);
    for (std::size_t row = 0; row < evenRows; row += kRowsAtOnce) {
      const std::size_t height = std::min(kRowsAtOnce, evenRows - row);
      whole->getColumns(range.first - offset + row, height, column, count, panel.data(), kRowsAtOnce);
      part.setColumns(row, height, column, count, panel.data(), kRowsAtOnce);
    }
  }
  return &cuts_.emplace(key, std::move(part)).first->second;
}

}  // namespace sotto
