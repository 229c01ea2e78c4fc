// A table that answers by FastPIR.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "workers/src/fastpir/answerer.h"
#include "workers/src/fastpir/operands.h"
#include "workers/src/table.h"
#include "workers/src/team.h"

namespace sotto::fastpir {

class FastPirTable final : public Table {
 public:
  /// `team` must outlive the table.
  FastPirTable(std::size_t width, Team& team);

  void setRows(Bytes rows) override;
  void setQuery(std::uint32_t slot, std::size_t rows, Bytes query) override;
  bool dropQuery(std::uint32_t slot) override;
  Timings answer(std::span<const std::uint32_t> slots, PartSink& sink) override;

 private:
  [[nodiscard]] const ExpandedQuery& queryIn(std::uint32_t slot) const;

  std::size_t width_;
  Team* team_;
  std::vector<std::uint8_t> rows_;
  Plaintexts plaintexts_;
  /// One from the start, and more as threads need them and memory allows.
  std::vector<Answerer> answerers_;
  bool isPrepared_ = false;
  std::unordered_map<std::uint32_t, ExpandedQuery> queries_;
};

}  // namespace sotto::fastpir
