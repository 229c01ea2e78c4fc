// A vector that starts on a cache line. Highway has one too, but it needs Highway's library, which the wasm
// build does without.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace sotto {

inline constexpr std::size_t kCacheLineBytes = 64;

template <typename T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <typename Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLineBytes}));
  }
  void deallocate(T* values, std::size_t /*count*/) {
    ::operator delete(values, std::align_val_t{kCacheLineBytes});
  }

  bool operator==(const CacheLineAllocator&) const = default;
};

template <typename T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace sotto
