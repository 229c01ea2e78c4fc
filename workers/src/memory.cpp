// Counts what malloc hands out. Every form of new and delete is replaced, as the sanitizers bring their own
// of each, which would not pass through ours.
#include "workers/src/memory.h"

#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <limits>

namespace sotto {
namespace {

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max() / 2;
/// Small blocks may pass the limit by a little, so that a full worker can still read a request to free
/// something, and word an error.
constexpr std::size_t kSmallBytes = 1024;
constexpr std::size_t kGraceBytes = 256 * kSmallBytes;

constinit std::atomic<std::size_t> used = 0;
constinit std::atomic<std::size_t> limit = kNoLimit;
constinit std::atomic<std::size_t> reserved = 0;
/// Freed since the last trim, and so the most that malloc may be holding on to.
constinit std::atomic<std::size_t> freed = 0;

std::size_t sizeOf(void* block) {
#ifdef __APPLE__
  return malloc_size(block);
#else
  return malloc_usable_size(block);
#endif
}

/// glibc keeps freed pages, where the system still counts them. Hands them back if they might matter.
void trimIfNeeded([[maybe_unused]] std::size_t inUse) {
#ifdef __GLIBC__
  if (inUse + freed > limit && freed > limit / 32) {
    freed = 0;
    malloc_trim(0);
  }
#endif
}

void* take(std::size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
  if (bytes > kNoLimit) {
    throw std::bad_alloc();
  }
  // The bytes are claimed first, so that two threads can't both take the last of them.
  const std::size_t before = used.fetch_add(bytes);
  if (before + bytes > limit - reserved + (bytes <= kSmallBytes ? kGraceBytes : 0)) {
    used -= bytes;
    throw OverLimit(bytes, before, limit, reserved);
  }
  trimIfNeeded(before + bytes);
  void* block = nullptr;
  if (posix_memalign(&block, std::max(static_cast<std::size_t>(alignment), sizeof(void*)),
                     std::max<std::size_t>(bytes, 1)) != 0) {
    used -= bytes;
    throw std::bad_alloc();
  }
  used += sizeOf(block) - bytes;
  return block;
}

template <typename... Request>
void* takeOrNull(Request... request) noexcept {
  try {
    return take(request...);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void give(void* block) noexcept {
  if (block != nullptr) {
    const std::size_t bytes = sizeOf(block);
    used -= bytes;
    freed += bytes;
    std::free(block);
  }
}

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / kMebibyte; }

}  // namespace

OverLimit::OverLimit(std::size_t wantedBytes, std::size_t usedBytes, std::size_t limitBytes,
                     std::size_t reservedBytes) {
  static_cast<void>(std::snprintf(message_.data(), message_.size(),
                                  "another %zu bytes would pass the worker's memory limit of %.0f MiB, of "
                                  "which %.1f are in use%s",
                                  wantedBytes, mebibytes(limitBytes), mebibytes(usedBytes),
                                  reservedBytes > 0 ? " and an eighth is kept for answering" : ""));
}

std::size_t memoryInUse() { return used; }

MemoryLimit::~MemoryLimit() { limit = kNoLimit; }

void MemoryLimit::set(std::size_t bytes) { limit = std::min(bytes, kNoLimit); }

KeepReserve::KeepReserve() { reserved = limit / 8; }

KeepReserve::~KeepReserve() { reserved = 0; }

}  // namespace sotto

using Alignment = std::align_val_t;
using NoThrow = const std::nothrow_t&;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's names are reserved ones.
void* operator new(std::size_t bytes) { return sotto::take(bytes); }
void* operator new[](std::size_t bytes) { return sotto::take(bytes); }
void* operator new(std::size_t bytes, Alignment to) { return sotto::take(bytes, to); }
void* operator new[](std::size_t bytes, Alignment to) { return sotto::take(bytes, to); }
void* operator new(std::size_t bytes, NoThrow) noexcept { return sotto::takeOrNull(bytes); }
void* operator new[](std::size_t bytes, NoThrow) noexcept { return sotto::takeOrNull(bytes); }
void* operator new(std::size_t bytes, Alignment to, NoThrow) noexcept { return sotto::takeOrNull(bytes, to); }
void* operator new[](std::size_t bytes, Alignment to, NoThrow) noexcept {
  return sotto::takeOrNull(bytes, to);
}

void operator delete(void* block) noexcept { sotto::give(block); }
void operator delete[](void* block) noexcept { sotto::give(block); }
void operator delete(void* block, std::size_t) noexcept { sotto::give(block); }
void operator delete[](void* block, std::size_t) noexcept { sotto::give(block); }
void operator delete(void* block, Alignment) noexcept { sotto::give(block); }
void operator delete[](void* block, Alignment) noexcept { sotto::give(block); }
void operator delete(void* block, std::size_t, Alignment) noexcept { sotto::give(block); }
void operator delete[](void* block, std::size_t, Alignment) noexcept { sotto::give(block); }
void operator delete(void* block, NoThrow) noexcept { sotto::give(block); }
void operator delete[](void* block, NoThrow) noexcept { sotto::give(block); }
void operator delete(void* block, Alignment, NoThrow) noexcept { sotto::give(block); }
void operator delete[](void* block, Alignment, NoThrow) noexcept { sotto::give(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
