// Blocking reads and writes of whole frames.
#include "workers/src/frames.h"

#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace sotto {
namespace {

using Header = std::array<std::uint8_t, kFrameHeaderBytes>;

/// The buffer grows by at least this much, and at most doubles.
constexpr std::size_t kLeastGrowth = std::size_t{1} << 20;

/// In one write if the pipe has room, since each wakes the reader.
void writeAll(int descriptor, Bytes first, Bytes second = {}) {
  const auto pieceOf = [](Bytes bytes) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): writev only reads it.
    return iovec{.iov_base = const_cast<std::uint8_t*>(bytes.data()), .iov_len = bytes.size()};
  };
  while (!first.empty() || !second.empty()) {
    const std::array pieces{pieceOf(first), pieceOf(second)};
    const ssize_t written = ::writev(descriptor, pieces.data(), pieces.size());
    if (written >= 0) {
      const std::size_t ofFirst = std::min(first.size(), static_cast<std::size_t>(written));
      first = first.subspan(ofFirst);
      second = second.subspan(static_cast<std::size_t>(written) - ofFirst);
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "can't write a frame");
    }
  }
}

Header headerOf(const Frame& frame) {
  Header header{};
  const auto length = static_cast<std::uint32_t>(frame.body.size());
  std::memcpy(header.data(), &length, sizeof length);
  header.back() = frame.type;
  return header;
}

[[noreturn]] void failInside(std::size_t length) {
  throw std::runtime_error("the input ended inside a frame of " + std::to_string(length) + " bytes");
}

}  // namespace

std::optional<Frame> FrameReader::next() {
  Header header{};
  const std::size_t received = fill(header);
  if (received == 0) {
    return std::nullopt;
  }
  if (received < header.size()) {
    throw std::runtime_error("the input ended inside a frame's header");
  }
  std::uint32_t length = 0;
  std::memcpy(&length, header.data(), sizeof length);
  if (length > kMaxFrameBytes) {
    throw std::runtime_error("a frame of " + std::to_string(length) + " bytes is past the limit of " +
                             std::to_string(kMaxFrameBytes));
  }

  // Memory is taken as bytes arrive, so a false length costs little.
  for (std::size_t filled = 0; filled < length;) {
    if (filled == buffer_.size()) {
      const std::size_t size = std::min<std::size_t>(length, filled + std::max(filled, kLeastGrowth));
      try {
        buffer_.reserve(size);
      } catch (const std::bad_alloc&) {
        release();
        if (!skip(length - filled)) {
          failInside(length);
        }
        throw;
      }
      buffer_.resize(size);
    }
    const std::size_t wanted = std::min<std::size_t>(length, buffer_.size()) - filled;
    if (fill(std::span(buffer_).subspan(filled, wanted)) < wanted) {
      failInside(length);
    }
    filled += wanted;
  }
  return Frame{.type = header.back(), .body = Bytes(buffer_).first(length)};
}

bool FrameReader::hasMore() const {
  pollfd input{.fd = descriptor_, .events = POLLIN, .revents = 0};
  return ::poll(&input, 1, 0) > 0 && input.revents == POLLIN;
}

std::size_t FrameReader::fill(std::span<std::uint8_t> out) const {
  std::size_t filled = 0;
  while (filled < out.size()) {
    const ssize_t received = ::read(descriptor_, &out[filled], out.size() - filled);
    if (received == 0) {
      break;
    }
    if (received > 0) {
      filled += static_cast<std::size_t>(received);
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "can't read a frame");
    }
  }
  return filled;
}

bool FrameReader::skip(std::size_t count) const {
  std::array<std::uint8_t, std::size_t{1} << 16> unwanted{};
  for (std::size_t left = count; left > 0;) {
    const std::size_t wanted = std::min(left, unwanted.size());
    if (fill(std::span(unwanted).first(wanted)) < wanted) {
      return false;
    }
    left -= wanted;
  }
  return true;
}

void writeFrame(int descriptor, const Frame& frame) { writeAll(descriptor, headerOf(frame), frame.body); }

void FrameWriter::write(const Frame& frame) {
  flush();
  writeFrame(descriptor_, frame);
}

void FrameWriter::hold(const Frame& frame) {
  const std::size_t bytes = kFrameHeaderBytes + frame.body.size();
  if (heldBytes_ + bytes > held_.size()) {
    write(frame);
    return;
  }
  std::ranges::copy(frame.body, std::ranges::copy(headerOf(frame), &held_.at(heldBytes_)).out);
  heldBytes_ += bytes;
  if (++heldFrames_ == kMostHeld) {
    flush();
  }
}

void FrameWriter::flush() {
  heldFrames_ = 0;
  writeAll(descriptor_, Bytes(held_).first(std::exchange(heldBytes_, 0)));
}

}  // namespace sotto
