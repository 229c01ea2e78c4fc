// A table that answers by matrix PIR.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "shared/native/packed.h"
#include "workers/src/matrix/prepare.h"
#include "workers/src/table.h"
#include "workers/src/team.h"

namespace sotto {

class MatrixTable final : public Table {
 public:
  /// `preparer` and `team` may be shared with other tables, and must outlive this one.
  MatrixTable(std::size_t width, Preparer& preparer, Team& team);

  void setRows(Bytes rows) override;
  void setQuery(std::uint32_t slot, std::size_t rows, Bytes query) override;
  void dropQuery(std::uint32_t slot) override;
  Timings answer(std::span<const std::uint32_t> slots, PartSink& sink) override;

 private:
  [[nodiscard]] const PackedQuery& queryIn(std::uint32_t slot) const;

  std::size_t width_;
  Preparer* preparer_;
  Team* team_;
  PackedMatrix rows_;
  Prepared prepared_;
  bool isPrepared_ = false;
  /// The key comes first, so a query for a taller table only has more at its end.
  std::unordered_map<std::uint32_t, PackedQuery> queries_;
};

}  // namespace sotto
