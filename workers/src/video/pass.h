// One pass over a column for a batch of viewers, in memory that grows with neither the column nor the batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "workers/src/bytes.h"
#include "workers/src/team.h"
#include "workers/src/video/column.h"
#include "workers/src/video/xor_kernel.h"

namespace sotto::video {

// shared/src/video/catalogue.ts and coordinator/src/video/objects/pass-worker.ts state the same limits.
inline constexpr std::size_t kMaxRows = 16384;
inline constexpr std::size_t kMaxChunkBytes = std::size_t{4} << 20;
inline constexpr std::size_t kChunkAlignment = 4096;
inline constexpr std::size_t kMaxViewers = 2048;

struct PassBudget {
  /// For the batch's sums. A window, as much of each chunk as fits, is finished before the next.
  std::size_t sumsBytes = std::size_t{32} << 20;
  /// For the column. A window is read in slabs of rows, and the disk works one slab ahead.
  std::size_t slabBytes = std::size_t{64} << 20;
};

const Method& methodFor(std::size_t viewers);

class Pass {
 public:
  /// Takes the replies in pieces: every viewer's first piece in turn, then every viewer's second, and so on.
  using Emit = std::function<void(Bytes piece)>;

  explicit Pass(PassBudget budget = {}) : budget_(budget) {}

  /// `vectors` has, for each viewer, a bit for each row, lowest first, filled up to whole bytes.
  void run(Column& column, Bytes vectors, Team& team, const Emit& emit);

 private:
  struct Window {
    std::size_t left;
    std::size_t width;
  };

  void regroup(Bytes vectors, std::size_t rows);
  void addSlab(const Column& column, std::size_t top, std::size_t rows, Window window, Team& team);
  void emitWindow(std::size_t width, const Emit& emit);

  PassBudget budget_;
  Method method_ = kDirect;
  std::size_t viewers_ = 0;
  std::vector<std::uint64_t> choices_;
  AlignedVector<std::uint8_t> sums_;
  std::vector<std::uint8_t> piece_;
};

}  // namespace sotto::video
