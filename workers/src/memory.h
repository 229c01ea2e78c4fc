// The worker's memory limit. memory.cpp replaces the global operator new, so every container counts, and an
// allocation that would pass the limit throws instead of inviting the system to kill the process.
#pragma once

#include <array>
#include <cstddef>
#include <new>

namespace sotto {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

class OverLimit : public std::bad_alloc {
 public:
  OverLimit(std::size_t wantedBytes, std::size_t usedBytes, std::size_t limitBytes,
            std::size_t reservedBytes);

  [[nodiscard]] const char* what() const noexcept override { return message_.data(); }

 private:
  /// A string would need memory.
  std::array<char, 192> message_{};
};

/// The bytes that operator new has handed out in this process, and not had back.
std::size_t memoryInUse();

/// The whole process's limit. There is none until `set` is called, or after this is destroyed.
class MemoryLimit {
 public:
  MemoryLimit() = default;
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit(MemoryLimit&&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  MemoryLimit& operator=(MemoryLimit&&) = delete;
  ~MemoryLimit();

  void set(std::size_t bytes);
};

/// While this lives, the last eighth of the limit is out of reach. Queries are loaded under it, so that
/// however many come, there is still room to take the next rows and to answer.
class KeepReserve {
 public:
  KeepReserve();
  KeepReserve(const KeepReserve&) = delete;
  KeepReserve(KeepReserve&&) = delete;
  KeepReserve& operator=(const KeepReserve&) = delete;
  KeepReserve& operator=(KeepReserve&&) = delete;
  ~KeepReserve();
};

}  // namespace sotto
