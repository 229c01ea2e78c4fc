// Length-prefixed frames on a pair of file descriptors, as docs/worker-protocol.md gives them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shared/native/parameters.h"
#include "workers/src/bytes.h"

namespace sotto {

/// The largest table, after its name.
inline constexpr std::size_t kMaxFrameBytes = kMaxTableBytes + sizeof(std::uint32_t);

/// The body's length as 32 bits, and then the type.
inline constexpr std::size_t kFrameHeaderBytes = 5;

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

  /// Whether the next frame has begun to arrive.
  [[nodiscard]] bool hasMore() const;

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

/// Writes frames, and can hold back short ones to share a write, since each write wakes the reader.
class FrameWriter {
 public:
  explicit FrameWriter(int descriptor) : descriptor_(descriptor) {}

  /// Writes what is held, and then `frame`.
  void write(const Frame& frame);
  /// Writes it at once if there is no room for it.
  void hold(const Frame& frame);
  void flush();
  [[nodiscard]] bool isHolding() const { return heldBytes_ > 0; }

 private:
  static constexpr std::size_t kMostHeld = 64;
  static constexpr std::size_t kMostHeldBytes = std::size_t{1} << 16;

  int descriptor_;
  std::array<std::uint8_t, kMostHeldBytes> held_{};
  std::size_t heldFrames_ = 0;
  std::size_t heldBytes_ = 0;
};

}  // namespace sotto
