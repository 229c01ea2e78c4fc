// The team of threads, and that answers don't depend on its size.
#include "workers/src/team.h"

#include <atomic>
#include <latch>
#include <stdexcept>

#include "workers/src/matrix/answer_batch.h"
#include "workers/src/matrix/prepare.h"
#include "workers/test/support.h"

namespace sotto {
namespace {

TEST(Team, RunsTasksAtOnceOnDifferentMembers) {
  Team team;
  for (const std::ptrdiff_t size : {3, 1, 4}) {
    team.resize(size);
    std::latch together(size);
    std::vector<int> tasksOf(size);
    team.run(size, [&](std::size_t /*task*/, std::size_t member) {
      together.arrive_and_wait();
      ++tasksOf.at(member);
    });
    EXPECT_EQ(tasksOf, std::vector<int>(size, 1));
  }
}

TEST(Team, PassesOnAnExceptionAndCarriesOn) {
  Team team;
  team.resize(3);
  EXPECT_THROW(team.run(50, [](std::size_t, std::size_t) { throw std::length_error("task"); }),
               std::length_error);
  std::atomic<std::size_t> sum = 0;
  team.run(100, [&](std::size_t task, std::size_t /*member*/) { sum += task; });
  EXPECT_EQ(sum, 4950U);
}

struct Joined final : PartSink {
  void part(Bytes more) override { bytes.insert(bytes.end(), more.begin(), more.end()); }
  std::vector<std::uint8_t> bytes;
};

TEST(Team, AnswersAsOneThreadDoes) {
  constexpr std::size_t kRows = 2100;
  constexpr std::size_t kWidth = 600;
  PackedMatrix table;
  table.assignBytes(randomValues<std::uint8_t>(kRows * kWidth, 1), kWidth);
  std::vector<PackedQuery> packed;
  std::vector<const PackedQuery*> queries;
  packed.reserve((3 * kQueriesPerBlock) + 1);
  while (packed.size() <= 3 * kQueriesPerBlock) {
    queries.push_back(
        &packed.emplace_back(bytesOf(randomValues<std::uint32_t>(kKeyWords + kRows, packed.size()))));
  }

  Team team;
  Preparer preparer;
  const auto answers = [&](std::size_t size, bool overlap) {
    team.resize(size);
    AnswerBatch batch(queries, table, team);
    Prepared prepared;
    EXPECT_TRUE(!overlap || batch.startBlock());
    preparer.prepare(table, prepared, team, [&] { return overlap && batch.startBlock(); });
    Joined sink;
    sink.part(bytesOf(prepared.common));
    batch.finish(prepared.keyRows, sink);
    return sink.bytes;
  };
  const auto expected = answers(1, false);
  EXPECT_EQ(answers(2, true), expected);
  EXPECT_EQ(answers(7, true), expected);
}

}  // namespace
}  // namespace sotto
