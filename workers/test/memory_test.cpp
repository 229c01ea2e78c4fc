// The memory limit: what passes it is refused, and the worker is none the worse.
#include "workers/src/memory.h"

#include "workers/test/stream.h"

namespace sotto {
namespace {

using enum RequestType;

/// Each is run with both schemes.
class Memory : public testing::TestWithParam<std::uint32_t> {
 protected:
  static constexpr std::uint32_t kWidth = 16;
  static constexpr std::uint32_t kRows = 3000;

  /// A limit that leaves the worker `room` MiB, since the test's own stream counts too.
  static void greetWithRoom(std::vector<Message>& requests, std::size_t room) {
    const auto limit =
        static_cast<std::uint32_t>((memoryInUse() + streamOf(requests).capacity()) / kMebibyte);
    requests.front() = request(Hello, {kProtocolVersion, 1, limit + static_cast<std::uint32_t>(room)});
  }

  static Message query(std::uint32_t slot) {
    return request(SetQuery, {1, slot, kRows}, randomQuery(GetParam(), kRows, kWidth));
  }

  /// A table with a query in slot 0.
  static std::vector<Message> opening() {
    return {request(Hello, {kProtocolVersion, 1, 1024}), request(OpenTable, {1, GetParam(), kWidth}),
            request(SetRows, {1}, randomValues<std::uint8_t>(std::size_t{kRows} * kWidth, 1)), query(0)};
  }
};

TEST_P(Memory, SkipsAFrameThatDoesNotFitAndGoesOn) {
  std::vector<Message> requests = opening();
  requests.push_back(request(SetRows, {1}, Buffer(16 * kMebibyte)));
  requests.push_back(request(Answer, {1, 0}));
  greetWithRoom(requests, 12);
  const auto [endings, failure] = converse(streamOf(requests));
  ASSERT_EQ(endings.size(), 6U);
  EXPECT_TRUE(endings[4].is(ReplyType::Full));
  EXPECT_NE(endings[4].text().find("would pass the worker's memory limit"), std::string::npos);
  EXPECT_TRUE(endings[5].is(ReplyType::Done)) << endings[5].text();
  EXPECT_EQ(failure, "");
}

TEST_P(Memory, RecoversWhereverItRunsOut) {
  std::vector<Message> requests = opening();
  const Buffer once = randomQuery(GetParam(), kRows, kWidth);
  requests.push_back(request(AnswerOnce, {1, kRows, static_cast<std::uint32_t>(once.size())}, once));
  requests.push_back(request(Answer, {1, 0}));
  requests.erase(requests.begin());
  Buffer parts;
  parts.reserve(kMebibyte);
  std::uint8_t ending = 0;
  const auto receive = [&](const Frame& reply) {
    if (reply.type == static_cast<std::uint8_t>(ReplyType::Part)) {
      parts.insert(parts.end(), reply.body.begin(), reply.body.end());
    }
    ending = reply.type;
  };

  // Each request is tried with a little more room each time, so nearly every allocation fails once.
  Buffer unhindered;
  for (const bool isTight : {false, true}) {
    Worker worker(receive);
    int refusals = 0;
    for (const auto& [type, body] : requests) {
      MemoryLimit limit;
      for (std::size_t room = isTight ? 0 : 1024 * kMebibyte;; room += 8192, ++refusals) {
        parts.clear();
        limit.set(memoryInUse() + room);
        if (worker.handle({.type = type, .body = body})) {
          break;
        }
        ASSERT_EQ(ending, static_cast<std::uint8_t>(ReplyType::Full));
      }
      ASSERT_EQ(ending, static_cast<std::uint8_t>(ReplyType::Done));
    }
    EXPECT_EQ(refusals > 0, isTight);
    if (!isTight) {
      unhindered = parts;
    }
  }
  // FastPIR's answers differ by their salt.
  EXPECT_EQ(parts.size(), unhindered.size());
  EXPECT_TRUE(GetParam() == kFastPirScheme || parts == unhindered);
}

TEST_P(Memory, AnswersWhenQueriesHaveTakenAllThatTheyMay) {
  // Preparing these rows takes more than the eighth that queries leave.
  constexpr std::uint32_t kWide = 512;
  constexpr std::uint32_t kFew = 1024;
  const Buffer words = randomQuery(GetParam(), kFew, kWide);
  Worker worker(
      [](const Frame& reply) { EXPECT_NE(reply.type, static_cast<std::uint8_t>(ReplyType::Error)); });
  const auto fits = [&](const Message& message) {
    return worker.handle({.type = message.type, .body = message.body});
  };
  const auto limit = static_cast<std::uint32_t>(memoryInUse() / kMebibyte) + 32;
  ASSERT_TRUE(fits(request(Hello, {kProtocolVersion, 2, limit})));
  ASSERT_TRUE(fits(request(OpenTable, {1, GetParam(), kWide})));
  ASSERT_TRUE(fits(request(SetRows, {1}, Buffer(std::size_t{kFew} * kWide))));
  std::uint32_t slots = 0;
  while (fits(request(SetQuery, {1, slots, kFew}, words))) {
    ++slots;
  }
  EXPECT_TRUE(fits(request(Answer, {1, 0, slots - 1})));
}

TEST_P(Memory, GivesBackAllThatItTook) {
  std::vector<Message> requests = opening();
  requests.push_back(request(Answer, {1, 0}));
  const Buffer stream = streamOf(requests);
  // The first run builds the tables of constants, which stay.
  converse(stream);
  const std::size_t before = memoryInUse();
  converse(stream);
  EXPECT_EQ(memoryInUse(), before);
}

INSTANTIATE_TEST_SUITE_P(Schemes, Memory, testing::Values(kMatrixScheme, kFastPirScheme));

}  // namespace
}  // namespace sotto
