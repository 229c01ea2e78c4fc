// Requests that come through shared memory, which saves the kernel's buffers and a copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "workers/src/frames.h"

namespace sotto {

/// The frame on the pipe that stands for a run of frames in the tray. Its body is their offset and length.
inline constexpr std::uint8_t kTrayFrameType = 16;
inline constexpr std::size_t kTrayBytes = std::size_t{1} << 24;

class Tray {
 public:
  /// The tray is the file at `descriptor`. If there is none, it takes no frame.
  explicit Tray(int descriptor);
  ~Tray();
  Tray(const Tray&) = delete;
  Tray& operator=(const Tray&) = delete;

  /// Returns whether `frame` names a part of the tray, whose frames are then the next. Otherwise it is an
  /// unknown request.
  bool take(const Frame& frame);

  [[nodiscard]] bool hasMore() const { return !rest_.empty(); }

  /// Throws if the part ends inside the frame.
  Frame next();

 private:
  int descriptor_;
  void* room_;
  void* memory_;
  /// How much of it has been asked for in huge pages.
  std::size_t hugeBytes_ = 0;
  Bytes rest_;
};

}  // namespace sotto
