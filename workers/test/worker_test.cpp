// The worker's requests and replies, without the pipes.
#include "workers/src/worker.h"

#include <initializer_list>
#include <string>

#include "workers/test/support.h"

namespace sotto {
namespace {

using Buffer = std::vector<std::uint8_t>;
using enum RequestType;

class WorkerTest : public testing::Test {
 protected:
  /// Returns the error's message, or nothing if the request was done.
  std::string send(RequestType type, const std::vector<std::uint32_t>& words, Bytes tail = {}) {
    Buffer body(bytesOf(words).begin(), bytesOf(words).end());
    body.insert(body.end(), tail.begin(), tail.end());
    parts_.clear();
    error_.clear();
    endings_ = 0;
    worker_.handle({.type = static_cast<std::uint8_t>(type), .body = body});
    EXPECT_EQ(endings_, 1);
    return error_;
  }

  [[nodiscard]] const std::vector<Buffer>& parts() const { return parts_; }

 private:
  std::vector<Buffer> parts_;
  std::string error_;
  int endings_ = 0;
  Worker worker_{[this](const Frame& reply) {
    const auto type = static_cast<ReplyType>(reply.type);
    if (type == ReplyType::Part) {
      parts_.emplace_back(reply.body.begin(), reply.body.end());
      return;
    }
    ++endings_;
    if (type == ReplyType::Error) {
      error_.assign(reply.body.begin(), reply.body.end());
    }
  }};
};

TEST_F(WorkerTest, StreamsTheScalarAnswersInTheOrderAsked) {
  constexpr std::uint32_t kRows = 11;
  constexpr std::uint32_t kWidth = 5;
  const auto bytes = randomValues<std::uint8_t>(kRows * kWidth, 1);
  reference::Matrix table = columnsOf(bytes, kWidth);
  auto [matrix, common] = reference::prepare(table);
  for (std::size_t column = 0; column < kWidth; ++column) {
    matrix[column].insert(matrix[column].end(), table[column].begin(), table[column].end());
  }

  ASSERT_EQ(send(OpenTable, {7, kMatrixScheme, kWidth}), "");
  ASSERT_EQ(send(SetRows, {7}, bytes), "");
  std::vector<std::uint32_t> request{7};
  std::vector<std::uint16_t> expected = common;
  for (std::uint32_t slot = kQueriesPerBlock + 1; slot > 0; --slot) {
    const auto query = randomValues<std::uint32_t>(kKeyWords + kRows + slot % 3, slot);
    ASSERT_EQ(send(SetQuery, {7, slot, kRows + slot % 3}, bytesOf(query)), "");
    request.push_back(slot);
    for (const std::uint32_t sum : reference::product(query, matrix)) {
      expected.push_back(static_cast<std::uint16_t>((sum + 0x8000) >> 16));
    }
  }
  ASSERT_EQ(send(Answer, request), "");
  EXPECT_EQ(parts().size(), 3U);
  Buffer joined;
  for (const Buffer& part : parts()) {
    joined.insert(joined.end(), part.begin(), part.end());
  }
  EXPECT_EQ(joined, Buffer(bytesOf(expected).begin(), bytesOf(expected).end()));
}

TEST_F(WorkerTest, NamesTheLimitThatAShapePasses) {
  EXPECT_EQ(send(OpenTable, {1, kMatrixScheme, 0}), "a table's width must be from 1 to 16384, not 0");
  EXPECT_EQ(send(OpenTable, {1, kMatrixScheme, 16385}), "a table's width must be from 1 to 16384, not 16385");
  ASSERT_EQ(send(OpenTable, {1, kMatrixScheme, 2}), "");
  EXPECT_EQ(send(SetRows, {1}), "a table's number of rows must be from 1 to 4194304, not 0");
  EXPECT_EQ(send(SetRows, {1}, Buffer(2 * kMaxRows + 2)),
            "a table's number of rows must be from 1 to 4194304, not 4194305");
  EXPECT_EQ(send(SetRows, {1}, Buffer(3)), "3 bytes are not a whole number of rows of 2 bytes");
  EXPECT_EQ(send(SetQuery, {1, 0, ~0U}),
            "a query's number of rows must be from 1 to 4194304, not 4294967295");
  EXPECT_EQ(send(SetQuery, {1, 0, 1}, Buffer(8)), "a query with 1 rows must be 24580 bytes long, not 8");
}

TEST_F(WorkerTest, RefusesWhatDoesNotFitItsState) {
  EXPECT_EQ(send(Answer, {1}), "table 1 is not open");
  EXPECT_EQ(send(OpenTable, {1, 9, 2}), "unknown PIR scheme 9");
  ASSERT_EQ(send(OpenTable, {1, kMatrixScheme, 2}), "");
  EXPECT_EQ(send(OpenTable, {1, kMatrixScheme, 2}), "table 1 is open already");
  EXPECT_EQ(send(Answer, {1}), "the table has no rows yet");
  ASSERT_EQ(send(SetRows, {1}, Buffer(4)), "");
  ASSERT_EQ(send(SetQuery, {1, 3, 1}, Buffer(4 * (kKeyWords + 1))), "");
  EXPECT_EQ(send(Answer, {1, 3}), "the query in slot 3 has 1 rows, but the table has 2");
  EXPECT_TRUE(parts().empty());
  ASSERT_EQ(send(DropQuery, {1, 3}), "");
  EXPECT_EQ(send(Answer, {1, 3}), "slot 3 holds no query");
  EXPECT_EQ(send(DropQuery, {1, 3}), "slot 3 holds no query");
  constexpr std::uint32_t kQueryBytes = 4 * (kKeyWords + 2);
  EXPECT_EQ(send(AnswerOnce, {1, 2, kQueryBytes}, Buffer(kQueryBytes)), "");
  EXPECT_EQ(parts().size(), 2U);
  EXPECT_EQ(send(Answer, {1, kFirstBriefSlot}), "slot 2147483648 holds no query");
  EXPECT_EQ(send(AnswerOnce, {1, 2, kQueryBytes}, Buffer(kQueryBytes - 1)),
            "the request ends inside its last query");
  EXPECT_EQ(send(AnswerOnce, {1, 2, kQueryBytes}, Buffer(kQueryBytes + 4)),
            "the request ends before its last query's length");
  EXPECT_EQ(send(Answer, {1, kFirstBriefSlot}), "slot 2147483648 holds no query");
  ASSERT_EQ(send(CloseTable, {1}), "");
  EXPECT_EQ(send(CloseTable, {1}), "table 1 is not open");
}

TEST_F(WorkerTest, RefusesMalformedRequests) {
  EXPECT_EQ(send(static_cast<RequestType>(77), {}), "unknown request type 77");
  EXPECT_EQ(send(OpenTable, {1, kMatrixScheme}), "the request ends before its width");
  EXPECT_EQ(send(Hello, {kProtocolVersion, 1, 1, 0}), "the request has 4 bytes after its memory limit");
  EXPECT_EQ(send(Hello, {kProtocolVersion, 0, 1}), "the number of threads must be from 1 to 256, not 0");
  EXPECT_EQ(send(Hello, {kProtocolVersion, 1, 0}),
            "a memory limit of 0 MiB is less than the worker holds already");
}

}  // namespace
}  // namespace sotto
