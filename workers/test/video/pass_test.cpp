// The XOR pass against the plain definition, for every method and on every instruction set.
#include "workers/src/video/pass.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "workers/src/refusal.h"
#include "workers/test/support.h"

namespace sotto::video {
namespace {

using Chunks = std::vector<std::vector<std::uint8_t>>;

/// A file of two random columns. The second is the one that is read.
class Library {
 public:
  Library(std::size_t rows, std::size_t chunkBytes)
      : place{.path = testing::TempDir() + "sotto-columns-" + std::to_string(getpid()),
              .rows = rows,
              .chunkBytes = chunkBytes,
              .column = 1},
        bytes_(randomValues<std::uint8_t>(2 * place.bytes(), rows)) {
    std::ofstream(place.path, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes_.data()), std::ssize(bytes_));
  }
  ~Library() { unlink(place.path.c_str()); }

  [[nodiscard]] Chunks expected(const std::vector<std::uint8_t>& vectors) const {
    Chunks sums;
    for (std::size_t first = 0; first < vectors.size(); first += (place.rows + 7) / 8) {
      std::uint8_t* sum = sums.emplace_back(place.chunkBytes).data();
      for (std::size_t row = 0; row < place.rows; ++row) {
        if (((vectors[first + (row / 8)] >> (row % 8)) & 1) != 0) {
          const std::uint8_t* chunk = &bytes_[place.bytes() + (row * place.chunkBytes)];
          std::transform(sum, sum + place.chunkBytes, chunk, sum, std::bit_xor());
        }
      }
    }
    return sums;
  }

  ColumnPlace place;

 private:
  std::vector<std::uint8_t> bytes_;
};

Chunks repliesOf(Pass& pass, Column& column, const std::vector<std::uint8_t>& vectors) {
  Team team;
  team.resize(2);
  Chunks replies(vectors.size() / ((column.place().rows + 7) / 8));
  std::size_t pieces = 0;
  pass.run(column, vectors, team, [&](Bytes piece) {
    auto& reply = replies[pieces++ % replies.size()];
    reply.insert(reply.end(), piece.begin(), piece.end());
  });
  return replies;
}

void expectPass(std::size_t rows, std::size_t chunkBytes, std::size_t viewers, PassBudget budget) {
  SCOPED_TRACE(testing::Message() << rows << " rows, " << viewers << " viewers");
  const Library library(rows, chunkBytes);
  const auto vectors = randomValues<std::uint8_t>(viewers * ((rows + 7) / 8), viewers);
  const Chunks expected = library.expected(vectors);
  Column column(library.place, false);
  // One for all, so that anything left over from a pass would show in the next.
  Pass pass(budget);
  onEveryTarget([&] { EXPECT_TRUE(repliesOf(pass, column, vectors) == expected); });
}

constexpr std::size_t kBatches[] = {1, 5, 40, 300};

TEST(VideoPass, TheBatchesUnderTestCoverEveryMethod) {
  EXPECT_EQ(methodFor(5).tableBits, kDirect.tableBits);
  EXPECT_EQ(methodFor(40).tableBits, kSmallTables.tableBits);
  EXPECT_EQ(methodFor(300).tableBits, kLargeTables.tableBits);
}

TEST(VideoPass, MatchesTheDefinitionWhenRowsEndInsideAGroupOrTable) {
  for (const std::size_t rows : {1, 7, 50}) {
    for (const std::size_t viewers : kBatches) {
      expectPass(rows, kChunkAlignment, viewers, {});
    }
  }
}

TEST(VideoPass, MatchesTheDefinitionAcrossWindowsAndSlabs) {
  for (const std::size_t viewers : kBatches) {
    expectPass(75, 3 * kChunkAlignment, viewers,
               {.sumsBytes = 2 * kChunkAlignment * viewers, .slabBytes = 1});
  }
}

TEST(VideoPass, MatchesTheDefinitionAcrossSpansAndForTheLargestBatch) {
  expectPass(19, 21 * kChunkAlignment, 2, {});
  expectPass(3, kChunkAlignment, kMaxViewers, {});
}

#ifdef __linux__
std::size_t mappedFileKib() {
  std::ifstream status("/proc/self/status");
  std::size_t total = 0;
  for (std::string word; status >> word;) {
    if (std::size_t kib = 0; (word == "RssFile:" || word == "RssShmem:") && status >> kib) {
      total += kib;
    }
  }
  return total;
}

TEST(VideoPass, HoldsLittleOfAColumnThatIsNotKept) {
  Library library(1, kChunkAlignment);
  library.place = {.path = library.place.path, .rows = 512, .chunkBytes = std::size_t{64} << 10, .column = 0};
  std::filesystem::resize_file(library.place.path, library.place.bytes());
  const auto heldKib = [&](bool kept) {
    Column column(library.place, kept);
    Pass pass({.sumsBytes = std::size_t{1} << 20, .slabBytes = std::size_t{1} << 20});
    const std::size_t before = mappedFileKib();
    repliesOf(pass, column, std::vector<std::uint8_t>(512 / 8, 0xff));
    return std::max(before, mappedFileKib()) - before;
  };
  EXPECT_GT(heldKib(true), 24U << 10);
  EXPECT_LT(heldKib(false), 8U << 10);
}
#endif

TEST(VideoColumns, KeepTheLatestThatFit) {
  const Library library(2, kChunkAlignment);
  ColumnPlace other = library.place;
  other.column = 0;
  Columns columns(library.place.bytes());
  const auto first = columns.open(library.place);
  EXPECT_EQ(columns.open(library.place), first);
  columns.open(other);
  EXPECT_EQ(first.use_count(), 1);
  EXPECT_EQ(Columns(library.place.bytes() - 1).open(other).use_count(), 1);
}

TEST(VideoColumns, RefuseAFileThatIsShortOrMissing) {
  Library library(2, kChunkAlignment);
  library.place.column = 2;
  EXPECT_THROW(Column(library.place, true), Refusal);
  EXPECT_THROW(
      Column({.path = library.place.path + "-not", .rows = 1, .chunkBytes = 4096, .column = 0}, true),
      Refusal);
}

}  // namespace
}  // namespace sotto::video
