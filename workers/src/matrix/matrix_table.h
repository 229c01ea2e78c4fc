// A table that answers by matrix PIR.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "shared/native/packed.h"
#include "workers/src/helpers/ledger.h"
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
  bool dropQuery(std::uint32_t slot) override;
  Timings answer(std::span<const std::uint32_t> slots, PartSink& sink) override;

  Ledger& ledger() { return ledger_; }
  [[nodiscard]] const SharedQuery& queryIn(std::uint32_t slot) const;

  /// Some of the key rows, column by column, for helpers. The range starts and ends at even rows.
  std::vector<std::int16_t> keyRows(const Range& range);

  /// Starts the ledger's loan for these slots, from the present rows.
  Timings lend(std::span<const std::uint32_t> slices, std::span<const std::uint32_t> slots);

 private:
  /// Refuses unless the table has rows, and all of these slots have queries that are long enough for them.
  void requireAnswerable(std::span<const std::uint32_t> slots) const;
  /// Does nothing if this version has been prepared already.
  std::chrono::nanoseconds prepare(const Preparer::SpareWork& spareWork = {});

  std::size_t width_;
  Preparer* preparer_;
  Team* team_;
  std::shared_ptr<Version> version_ = std::make_shared<Version>();
  bool isPrepared_ = false;
  /// The key comes first, so a query for a taller table only has more at its end.
  std::unordered_map<std::uint32_t, SharedQuery> queries_;
  Ledger ledger_;
};

}  // namespace sotto
