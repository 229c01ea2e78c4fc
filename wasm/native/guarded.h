// Runs an exported function's work, so that no exception reaches JavaScript and no secret stays on the stack.
#pragma once

#include <sodium.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string_view>

namespace sotto {

inline std::array<char, 256>& lastError() {
  static std::array<char, 256> text{};
  return text;
}

/// Zeroes the stack below the caller's frame, where the random generator leaves its state.
[[gnu::noinline]] inline void wipeStack() {
  std::array<std::uint8_t, std::size_t{16} * 1024> below{};
  sodium_memzero(below.data(), below.size());
}

template <typename Work>
[[gnu::noinline]] bool attempt(const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    lastError().fill(0);
    std::string_view(error.what()).copy(lastError().data(), lastError().size() - 1);
    return false;
  }
}

template <typename Work>
int guarded(const Work& work) {
  const bool succeeded = attempt(work);
  wipeStack();
  return succeeded ? 1 : 0;
}

}  // namespace sotto
