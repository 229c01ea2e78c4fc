// Length-prefixed frames on a pair of file descriptors, as docs/worker-protocol.md gives them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shared/native/parameters.h"
#include "workers/src/bytes.h"

namespace sotto {

/// The largest table, after its name.
inline constexpr std::size_t kMaxFrameBytes = kMaxTableBytes + sizeof(std::uint32_t);

struct Frame {
  std::uint8_t type;
  Bytes body;
};

class FrameReader {
 public:
  explicit FrameReader(int descriptor) : descriptor_(descriptor) {}

  /// Waits for a frame, whose body is valid until the next call. Gives nothing if the pipe closes between
  /// frames. Throws if it closes inside one or a length is past the limit; no frame can be found after that.
  /// Throws std::bad_alloc if there is no room for the frame, which is then skipped.
  std::optional<Frame> next();

  /// Frees the memory that is otherwise kept for the next frame.
  void release() { buffer_ = std::vector<std::uint8_t>(); }

  /// The length of the longest frame since the last release.
  [[nodiscard]] std::size_t keptBytes() const { return buffer_.size(); }

 private:
  /// Reads until `out` is full or the pipe closes, and returns how much came.
  [[nodiscard]] std::size_t fill(std::span<std::uint8_t> out) const;
  /// Reads past `count` bytes, and returns whether they all came.
  [[nodiscard]] bool skip(std::size_t count) const;

  int descriptor_;
  std::vector<std::uint8_t> buffer_;
};

/// Throws std::system_error if the frame can't be written.
void writeFrame(int descriptor, const Frame& frame);

}  // namespace sotto
