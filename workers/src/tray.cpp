// The file is mapped once at its largest size, and grows as the coordinator writes to it.
#include "workers/src/tray.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace sotto {

Tray::Tray(int descriptor)
    : descriptor_(descriptor), memory_(mmap(nullptr, kTrayBytes, PROT_READ, MAP_SHARED, descriptor, 0)) {}

Tray::~Tray() {
  if (memory_ != MAP_FAILED) {
    munmap(memory_, kTrayBytes);
  }
}

bool Tray::take(const Frame& frame) {
  std::array<std::uint32_t, 2> words{};
  struct stat file{};
  if (frame.type != kTrayFrameType || frame.body.size() != sizeof words || memory_ == MAP_FAILED ||
      fstat(descriptor_, &file) != 0) {
    return false;
  }
  std::memcpy(words.data(), frame.body.data(), sizeof words);
  const auto [offset, length] = words;
  // Reading past the file's end would be fatal.
  const std::size_t size = std::min(kTrayBytes, static_cast<std::size_t>(file.st_size));
  if (length == 0 || std::size_t{offset} + length > size) {
    return false;
  }
  rest_ = Bytes(static_cast<const std::uint8_t*>(memory_), size).subspan(offset, length);
  return true;
}

Frame Tray::next() {
  std::uint32_t length = 0;
  if (rest_.size() >= kFrameHeaderBytes) {
    std::memcpy(&length, rest_.data(), sizeof length);
  }
  if (kFrameHeaderBytes + length > rest_.size()) {
    throw std::runtime_error("a part of the tray ended inside a frame");
  }
  const Frame frame{.type = rest_[kFrameHeaderBytes - 1], .body = rest_.subspan(kFrameHeaderBytes, length)};
  rest_ = rest_.subspan(kFrameHeaderBytes + length);
  return frame;
}

}  // namespace sotto
