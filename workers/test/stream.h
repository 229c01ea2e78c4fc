// Whole conversations with a worker, as the bytes on its pipes.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

#include "shared/native/fastpir/parameters.h"
#include "workers/src/serve.h"
#include "workers/src/worker.h"
#include "workers/test/support.h"

namespace sotto {

using Buffer = std::vector<std::uint8_t>;

struct Message {
  std::uint8_t type;
  Buffer body;

  [[nodiscard]] bool is(ReplyType reply) const { return type == static_cast<std::uint8_t>(reply); }
  [[nodiscard]] std::string text() const { return {body.begin(), body.end()}; }
};

inline Message request(RequestType type, const std::vector<std::uint32_t>& words, Bytes tail = {}) {
  Buffer body(bytesOf(words).size() + tail.size());
  std::ranges::copy(tail, std::ranges::copy(bytesOf(words), body.begin()).out);
  return {.type = static_cast<std::uint8_t>(type), .body = body};
}

inline Buffer randomQuery(std::uint32_t scheme, std::size_t rows, std::size_t width) {
  const std::size_t bytes = scheme == kMatrixScheme ? 4 * (kKeyWords + rows)
                                                    : fastpir::keyBytes(width) + fastpir::selectorBytes(rows);
  return randomValues<std::uint8_t>(bytes, rows);
}

inline Buffer streamOf(const std::vector<Message>& messages) {
  Buffer stream;
  for (const auto& [type, body] : messages) {
    for (int shift = 0; shift < 32; shift += 8) {
      stream.push_back(static_cast<std::uint8_t>(body.size() >> shift));
    }
    stream.push_back(type);
    stream.insert(stream.end(), body.begin(), body.end());
  }
  return stream;
}

struct Conversation {
  /// Every reply but the parts.
  std::vector<Message> endings;
  /// Why the worker stopped, if not because its input closed between frames.
  std::string failure;
};

/// Runs a new worker on `stream`, through real file descriptors. Its tray holds `tray`.
inline Conversation converse(Bytes stream, Bytes tray = {}) {
  using File =
      std::unique_ptr<std::FILE, decltype([](std::FILE* file) { static_cast<void>(std::fclose(file)); })>;
  const File inputFile(std::tmpfile());
  const File outputFile(std::tmpfile());
  const File trayFile(std::tmpfile());
  if (!inputFile || !outputFile || !trayFile) {
    throw std::logic_error("can't make a temporary file");
  }
  const int input = fileno(inputFile.get());
  const int output = fileno(outputFile.get());
  EXPECT_EQ(pwrite(input, stream.data(), stream.size(), 0), std::ssize(stream));
  EXPECT_EQ(pwrite(fileno(trayFile.get()), tray.data(), tray.size(), 0), std::ssize(tray));

  Conversation conversation;
  try {
    serve(input, output, fileno(trayFile.get()));
  } catch (const std::runtime_error& error) {
    conversation.failure = error.what();
  }
  EXPECT_EQ(lseek(output, 0, SEEK_SET), 0);
  FrameReader reader(output);
  while (const auto reply = reader.next()) {
    if (reply->type != static_cast<std::uint8_t>(ReplyType::Part)) {
      conversation.endings.push_back({.type = reply->type, .body = {reply->body.begin(), reply->body.end()}});
    }
  }
  return conversation;
}

}  // namespace sotto
