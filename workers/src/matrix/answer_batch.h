// The product for one request's queries, cut into blocks that threads take in turn.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "shared/native/packed.h"
#include "workers/src/table.h"
#include "workers/src/team.h"

namespace sotto {

/// A block's sums have two shares: selectors times the table's rows, which needn't wait for Prepare, and keys
/// times the key rows.
class AnswerBatch {
 public:
  /// All three must outlive the batch, and no query may be shorter than `rows`.
  AnswerBatch(std::span<const PackedQuery* const> queries, const PackedMatrix& rows, Team& team);

  /// Does the table's share of one more block, or returns false if it is far enough ahead. Threads may call
  /// it at once, but not during `finish`.
  bool startBlock();

  /// Does the rest, and sends each block's own parts as soon as those before it have gone.
  void finish(const PackedMatrix& keyRows, PartSink& sink);

 private:
  /// It holds memory only from its start until it is sent.
  struct Block {
    std::span<const PackedQuery* const> queries;
    AlignedVector<std::uint32_t> sums;
    std::vector<std::uint16_t> owns;
  };

  void addTableShare(Block& block) const;
  [[nodiscard]] std::vector<std::uint16_t> ownParts(const Block& block) const;

  const PackedMatrix* rows_;
  Team* team_;
  std::vector<Block> blocks_;
  std::atomic<std::size_t> started_ = 0;
};

}  // namespace sotto
