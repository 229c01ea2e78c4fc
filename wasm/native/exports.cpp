// The functions that JavaScript calls. They return 0 for failure, and sotto_last_error then says why.
// Callers size every buffer by pirSizes in shared/src/pir.ts.
#include <emscripten/emscripten.h>
#include <seal/util/common.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string_view>

#include "shared/native/parameters.h"
#include "wasm/native/matrix_secret.h"

namespace {

using sotto::MatrixSecret;

std::array<char, 256>& lastError() {
  static std::array<char, 256> text{};
  return text;
}

/// Zeroes the stack below the caller's frame, where the random generator leaves its state.
[[gnu::noinline]] void wipeStack() {
  std::array<std::uint8_t, std::size_t{16} * 1024> below{};
  seal::util::seal_memzero(below.data(), below.size());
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

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* sotto_last_error() { return lastError().data(); }

/// Draws a secret and writes its key. The caller must pass the result to sotto_matrix_erase, once.
EMSCRIPTEN_KEEPALIVE MatrixSecret* sotto_matrix_draft(std::uint8_t* key) {
  std::unique_ptr<MatrixSecret> secret;
  guarded([&] { secret = std::make_unique<MatrixSecret>(std::span(key, 4 * sotto::kKeyWords)); });
  return secret.release();
}

/// Writes the selector for `row` of `rows`. Fails if this secret has made one before.
EMSCRIPTEN_KEEPALIVE int sotto_matrix_aim(MatrixSecret* secret, std::uint32_t row, std::size_t rows,
                                          std::uint8_t* selector) {
  return guarded([&] { secret->aim(row, {selector, 4 * rows}); });
}

/// Writes the `width` bytes that an answer decodes to.
EMSCRIPTEN_KEEPALIVE int sotto_matrix_decode(MatrixSecret* secret, std::size_t width,
                                             const std::uint8_t* common, const std::uint8_t* own,
                                             std::uint8_t* record) {
  const std::size_t commonBytes = 2 * sotto::kDegree * sotto::Band::count(width);
  return guarded([&] { secret->decode({common, commonBytes}, {own, 2 * width}, {record, width}); });
}

EMSCRIPTEN_KEEPALIVE void sotto_matrix_erase(MatrixSecret* secret) {
  const std::unique_ptr<MatrixSecret> owned(secret);
}

}  // extern "C"
