// The file is mapped once at its largest size, and grows as the coordinator writes to it.
#include "workers/src/tray.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace sotto {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{1} << 21;
constexpr std::size_t kRoomBytes = kTrayBytes + kHugePageBytes;

/// Maps the file where a huge page starts within `room`.
void* mapInto(void* room, int descriptor) {
  std::size_t size = kRoomBytes;
  if (room == MAP_FAILED) {
    return MAP_FAILED;
  }
  std::align(kHugePageBytes, kTrayBytes, room, size);
  return mmap(room, kTrayBytes, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor, 0);
}

/// The kernel copies the coordinator's writes a page at a time, which in small pages takes half as long
/// again. Linux before 6.1 refuses, as does one with no huge page to spare.
void useHugePages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, which older headers lack.
  madvise(memory, bytes, kCollapse);
#endif
}

}  // namespace

Tray::Tray(int descriptor)
    : descriptor_(descriptor),
      room_(mmap(nullptr, kRoomBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
      memory_(mapInto(room_, descriptor)) {}

Tray::~Tray() {
  if (room_ != MAP_FAILED) {
    munmap(room_, kRoomBytes);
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
  if (size >= hugeBytes_ + kHugePageBytes) {
    hugeBytes_ = size / kHugePageBytes * kHugePageBytes;
    useHugePages(memory_, hugeBytes_);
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
