// The two functions that libsodium's arithmetic needs from its platform layer, which we don't compile.
#include <sodium.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>

void sodium_misuse() { std::abort(); }

/// From the kernel, or in wasm from crypto.getRandomValues. Nothing is safe without it, so a failure is
/// fatal.
void randombytes_buf(void* const buf, const std::size_t size) {
  constexpr std::size_t kMostPerCall = 256;
  for (std::size_t done = 0; done < size; done += kMostPerCall) {
    if (getentropy(static_cast<char*>(buf) + done, std::min(kMostPerCall, size - done)) != 0) std::abort();
  }
}
