// The worker survives any bytes on its pipe. Each stream follows from its seed, which a failure names.
#include <array>
#include <cstring>

#include "workers/src/tray.h"
#include "workers/test/stream.h"

namespace sotto {
namespace {

using enum RequestType;
using Random = std::mt19937_64;

/// Each whole frame gets one ending, and the worker stops only where no next frame can be found. Returns how
/// many requests were done.
std::size_t expectToSurvive(Bytes stream) {
  std::size_t frames = 0;
  Bytes rest = stream;
  for (std::uint32_t length = 0; rest.size() >= 5; rest = rest.subspan(5 + std::size_t{length}), ++frames) {
    std::memcpy(&length, rest.data(), sizeof length);
    if (length > rest.size() - 5) {
      break;
    }
  }
  const auto [endings, failure] = converse(stream);
  EXPECT_EQ(endings.size(), frames);
  EXPECT_EQ(failure.empty(), rest.empty()) << failure;
  return std::ranges::count_if(endings, [](const Message& ending) { return ending.is(ReplyType::Done); });
}

/// Uses every request, with both schemes.
std::vector<Message> validRequests(Random& random) {
  std::vector<Message> requests{request(Hello, {kProtocolVersion, 2, 64})};
  for (const std::uint32_t scheme : {kMatrixScheme, kFastPirScheme}) {
    const auto width = static_cast<std::uint32_t>(1 + (random() % 18));
    const auto rows =
        static_cast<std::uint32_t>(random() % 4 == 0 ? 2047 + (random() % 3) : 1 + (random() % 40));
    const std::uint32_t table = scheme;
    requests.insert(
        requests.end(),
        {request(OpenTable, {table, scheme, width}),
         request(SetRows, {table}, randomValues<std::uint8_t>(std::size_t{rows} * width, random())),
         request(SetQuery, {table, 0, rows}, randomQuery(scheme, rows, width)),
         request(SetQuery, {table, 1, rows + 1}, randomQuery(scheme, rows + 1, width)),
         request(Answer, {table, 1, 0}), request(DropQuery, {table, 0}),
         request(SetRows, {table}, Buffer(width)), request(Answer, {table, 1}),
         request(CloseTable, {table})});
  }
  return requests;
}

/// Changes what the requests say, but leaves each a whole frame.
void mutateRequests(std::vector<Message>& requests, Random& random) {
  constexpr std::array<std::uint32_t, 12> kEdges{0,    1,     2,     3,        513,      2048,
                                                 2049, 16384, 16385, 1U << 22, 1U << 31, ~0U};
  const std::size_t index = random() % requests.size();
  Message& chosen = requests[index];
  switch (random() % 7) {
    case 0:
      chosen.type = static_cast<std::uint8_t>(random() % 10);
      break;
    case 1:
      chosen.body.resize(random() % (chosen.body.size() + 9));
      break;
    case 2:
      std::swap(chosen, requests[random() % requests.size()]);
      break;
    case 3:
      requests.erase(requests.begin() + static_cast<std::ptrdiff_t>(index));
      break;
    case 4: {
      const Message copy = chosen;
      requests.insert(requests.begin() + static_cast<std::ptrdiff_t>(random() % requests.size()), copy);
      break;
    }
    default:
      if (const std::size_t at = 4 * (random() % 3); at + 4 <= chosen.body.size()) {
        std::memcpy(&chosen.body[at], &kEdges.at(random() % kEdges.size()), 4);
      }
  }
}

TEST(Pipe, SurvivesRandomBytes) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    // In most streams nearly all bytes are zero or small, so that lengths and types are often possible ones.
    Buffer stream = randomValues<std::uint8_t>(seed * 7, seed);
    if (seed % 4 != 0) {
      std::ranges::transform(stream, stream.begin(), [](std::uint8_t byte) { return byte < 16 ? byte : 0; });
    }
    expectToSurvive(stream);
  }
}

TEST(Pipe, SurvivesMutatedRequests) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<Message> requests = validRequests(random);
    const std::size_t mutations = seed % 8;
    for (std::size_t count = 0; count < mutations; ++count) {
      mutateRequests(requests, random);
    }
    const std::size_t done = expectToSurvive(streamOf(requests));
    if (mutations == 0) {
      EXPECT_EQ(done, requests.size());
    }
  }
}

Message fromTray(std::size_t offset, std::size_t length) {
  return request(RequestType{kTrayFrameType},
                 {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(length)});
}

TEST(Tray, ServesItsFramesInThePlaceOfTheOneThatNamesThem) {
  Random random(1);
  const std::vector<Message> all = validRequests(random);
  const Buffer tray = streamOf(all);
  const std::size_t from = streamOf({all.begin(), all.begin() + 2}).size();
  const std::size_t to = streamOf({all.begin(), all.end() - 1}).size();
  const auto [endings, failure] =
      converse(streamOf({all[0], all[1], fromTray(from, to - from), all.back()}), tray);
  EXPECT_EQ(failure, "");
  EXPECT_EQ(std::ranges::count_if(endings, [](const Message& ending) { return ending.is(ReplyType::Done); }),
            all.size());
  EXPECT_EQ(endings.size(), all.size());
}

TEST(Tray, RefusesPartsThatItLacksAndStopsInsideAFrame) {
  const Buffer tray = streamOf({fromTray(0, 13)});
  for (const Message& bad : {fromTray(0, 0), fromTray(0, 14), fromTray(13, 1), fromTray(~0U, 2),
                             request(RequestType{kTrayFrameType}, {0}), fromTray(0, 13)}) {
    const auto [endings, failure] = converse(streamOf({bad}), tray);
    ASSERT_EQ(endings.size(), 1);
    EXPECT_EQ(endings[0].text() + failure, "unknown request type 16");
  }
  for (const std::size_t length : {3, 12}) {
    EXPECT_EQ(converse(streamOf({fromTray(0, length)}), tray).failure,
              "a part of the tray ended inside a frame");
  }
}

TEST(Pipe, SurvivesBrokenFraming) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<Message> requests = validRequests(random);
    Buffer stream = streamOf(requests);
    requests.resize(random() % requests.size());
    const std::size_t at = streamOf(requests).size() + (random() % 9);
    if (seed % 3 == 0) {
      stream.resize(at);
    } else if (seed % 3 == 1) {
      stream.erase(stream.begin() + static_cast<std::ptrdiff_t>(at));
    } else {
      stream[at] ^= 1U << (random() % 8);
    }
    EXPECT_GE(expectToSurvive(stream), requests.size());
  }
}

}  // namespace
}  // namespace sotto
