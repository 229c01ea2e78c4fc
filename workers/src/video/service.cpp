// Checks each request before any of it is believed.
#include "workers/src/video/service.h"

#include <chrono>
#include <cstring>
#include <optional>
#include <string_view>

#include "workers/src/frames.h"
#include "workers/src/refusal.h"
#include "workers/src/video/pass.h"

namespace sotto::video {
namespace {

constexpr std::uint32_t kVersion = 1;
constexpr std::uint8_t kHello = 1;
constexpr std::uint8_t kPass = 2;
constexpr std::uint8_t kDone = 128;
constexpr std::uint8_t kError = 129;
constexpr std::uint8_t kPart = 130;

Bytes take(Bytes& body, std::size_t count) {
  if (body.size() < count) {
    refuse("the request ends ", count - body.size(), " bytes early");
  }
  const Bytes taken = body.first(count);
  body = body.subspan(count);
  return taken;
}

std::size_t takeWord(Bytes& body) {
  std::uint32_t word = 0;
  std::memcpy(&word, take(body, sizeof word).data(), sizeof word);
  return word;
}

class Service {
 public:
  explicit Service(int output) : output_(output) {}

  void handle(const Frame& request) {
    try {
      if (request.type == kHello) {
        hello(request.body);
      } else if (request.type == kPass) {
        pass(request.body);
      } else {
        refuse("unknown request type ", int{request.type});
      }
    } catch (const Refusal& refusal) {
      writeFrame(output_, {.type = kError, .body = bytesOf(std::string_view(refusal.what()))});
    }
  }

 private:
  void hello(Bytes body) {
    if (const std::size_t version = takeWord(body); version != kVersion) {
      refuse("this worker speaks version ", kVersion, ", not ", version);
    }
    const std::size_t threads = takeWord(body);
    const std::size_t keptMib = takeWord(body);
    requireCount("the number of threads", threads, kMaxThreads);
    team_.resize(threads);
    columns_.emplace(keptMib << 20);
    writeFrame(output_, {.type = kDone, .body = {}});
  }

  void pass(Bytes body) {
    if (!columns_) {
      refuse("the first request must be hello");
    }
    const std::size_t rows = takeWord(body);
    const std::size_t chunkBytes = takeWord(body);
    const std::size_t column = takeWord(body);
    const std::size_t viewers = takeWord(body);
    const Bytes path = take(body, takeWord(body));
    requireCount("the number of rows", rows, kMaxRows);
    requireCount("a chunk's size", chunkBytes, kMaxChunkBytes);
    requireCount("the number of viewers", viewers, kMaxViewers);
    requireCount("a column's number, counted from 1,", column + 1, std::size_t{1} << 16);
    if (chunkBytes % kChunkAlignment != 0) {
      refuse("a chunk's size must be a multiple of ", kChunkAlignment, ", not ", chunkBytes);
    }
    if (const std::size_t expected = viewers * ((rows + 7) / 8); body.size() != expected) {
      refuse("the vectors must have ", expected, " bytes, not ", body.size());
    }

    const auto start = std::chrono::steady_clock::now();
    const auto mapped = columns_->open(
        {.path = {path.begin(), path.end()}, .rows = rows, .chunkBytes = chunkBytes, .column = column});
    pass_.run(*mapped, body, team_,
              [this](Bytes piece) { writeFrame(output_, {.type = kPart, .body = piece}); });
    const std::uint32_t micros[] = {static_cast<std::uint32_t>((std::chrono::steady_clock::now() - start) /
                                                               std::chrono::microseconds(1))};
    writeFrame(output_, {.type = kDone, .body = bytesOf(micros)});
  }

  int output_;
  Team team_;
  Pass pass_;
  std::optional<Columns> columns_;
};

}  // namespace

void serve(int input, int output) {
  Service service(output);
  FrameReader reader(input);
  while (const std::optional<Frame> request = reader.next()) {
    service.handle(*request);
  }
}

}  // namespace sotto::video
