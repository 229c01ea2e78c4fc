// Blocks finish in any order, and whichever thread completes the oldest sends all that are ready.
#include "workers/src/matrix/answer_batch.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "shared/native/product.h"

namespace sotto {
namespace {

constexpr int kDroppedBits = kQueryWordBits - kAnswerWordBits;
/// Blocks are a multiple of this, which is a whole number of tiles for every kernel.
constexpr std::size_t kLeastBlock = 3;
/// The most memory that the sums of blocks started early may take.
constexpr std::size_t kEarlyBytes = std::size_t{1} << 24;

}  // namespace

AnswerBatch::AnswerBatch(std::span<const PackedQuery* const> queries, const PackedMatrix& rows, Team& team)
    : rows_(&rows), team_(&team) {
  // A few queries are still spread over the whole team.
  const std::size_t size =
      std::min(kQueriesPerBlock, divideUp(queries.size(), team.size() * kLeastBlock) * kLeastBlock);
  for (std::size_t first = 0; first < queries.size(); first += size) {
    blocks_.emplace_back().queries = queries.subspan(first, std::min(size, queries.size() - first));
  }
}

bool AnswerBatch::startBlock() {
  const std::size_t blockBytes = kQueriesPerBlock * rows_->paddedColumns() * sizeof(std::uint32_t);
  const std::size_t index = started_++;
  if (index >= std::min(blocks_.size(), kEarlyBytes / blockBytes)) {
    return false;
  }
  addTableShare(blocks_[index]);
  return true;
}

void AnswerBatch::finish(const PackedMatrix& keyRows, PartSink& sink) {
  std::mutex mutex;
  std::size_t sent = 0;
  team_->run(blocks_.size(), [&](std::size_t index, std::size_t /*member*/) {
    Block& block = blocks_[index];
    if (block.sums.empty()) {
      addTableShare(block);
    }
    addProduct(block.queries, 0, keyRows, block.sums.data());
    auto owns = ownParts(block);
    block.sums = AlignedVector<std::uint32_t>();

    std::unique_lock lock(mutex);
    block.owns = std::move(owns);
    // A write can block, so it is done unlocked. Meanwhile the oldest block is empty, and others pass by.
    for (; sent < blocks_.size() && !blocks_[sent].owns.empty(); ++sent) {
      const auto oldest = std::exchange(blocks_[sent].owns, {});
      lock.unlock();
      sink.part(bytesOf(oldest));
      lock.lock();
    }
  });
}

void AnswerBatch::addTableShare(Block& block) const {
  // Starting from one half makes the shift in ownParts round to the nearest.
  block.sums.assign(block.queries.size() * rows_->paddedColumns(), 1U << (kDroppedBits - 1));
  addProduct(block.queries, kKeyWords, *rows_, block.sums.data());
}

std::vector<std::uint16_t> AnswerBatch::ownParts(const Block& block) const {
  const std::size_t width = rows_->columns();
  std::vector<std::uint16_t> owns(block.queries.size() * width);
  for (std::size_t index = 0; index < block.queries.size(); ++index) {
    std::ranges::transform(std::span(block.sums).subspan(index * rows_->paddedColumns(), width),
                           &owns[index * width],
                           [](std::uint32_t sum) { return static_cast<std::uint16_t>(sum >> kDroppedBits); });
  }
  return owns;
}

}  // namespace sotto
