// The functions that JavaScript calls. They return 0 for failure, and sotto_last_error then says why.
// Callers size every buffer by pirSizes in shared/src/pir.ts.
#include <emscripten/emscripten.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "shared/native/product.h"
#include "wasm/native/fastpir_secret.h"
#include "wasm/native/guarded.h"
#include "wasm/native/helpers/slice.h"
#include "wasm/native/matrix_secret.h"
#include "wasm/native/secret.h"

namespace {

using sotto::attempt;
using sotto::guarded;
using sotto::HelperSlice;
using sotto::lastError;
using sotto::Secret;

template <typename Scheme>
Secret* draft(std::span<std::uint8_t> key) {
  std::unique_ptr<Secret> secret;
  guarded([&] { secret = std::make_unique<Scheme>(key); });
  return secret.release();
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* sotto_last_error() { return lastError().data(); }

/// Draws a secret and writes its key. The caller must pass the result to sotto_erase, once.
EMSCRIPTEN_KEEPALIVE Secret* sotto_draft_matrix(std::uint8_t* key, std::size_t keyBytes) {
  return draft<sotto::MatrixSecret>({key, keyBytes});
}

/// The same, for FastPIR.
EMSCRIPTEN_KEEPALIVE Secret* sotto_draft_fastpir(std::uint8_t* key, std::size_t keyBytes) {
  return draft<sotto::fastpir::FastPirSecret>({key, keyBytes});
}

/// Writes the selector for `row`. Fails if this secret has made one before.
EMSCRIPTEN_KEEPALIVE int sotto_aim(Secret* secret, std::uint32_t row, std::uint8_t* selector,
                                   std::size_t selectorBytes) {
  return guarded([&] { secret->aim(row, {selector, selectorBytes}); });
}

/// Writes the `width` bytes that an answer decodes to.
EMSCRIPTEN_KEEPALIVE int sotto_decode(Secret* secret, const std::uint8_t* common, std::size_t commonBytes,
                                      const std::uint8_t* own, std::size_t ownBytes, std::uint8_t* record,
                                      std::size_t width) {
  return guarded([&] { secret->decode({common, commonBytes}, {own, ownBytes}, {record, width}); });
}

EMSCRIPTEN_KEEPALIVE void sotto_erase(Secret* secret) { const std::unique_ptr<Secret> owned(secret); }

/// Writes `columns` sums for each of `count` queries. Queries and columns are `rows` values each, an even
/// number.
EMSCRIPTEN_KEEPALIVE int sotto_product(const std::uint8_t* queries, std::size_t count,
                                       const std::int16_t* matrix, std::size_t columns, std::size_t rows,
                                       std::uint32_t* out) {
  return guarded([&] {
    sotto::PackedMatrix packed;
    packed.reshape(rows, columns);
    packed.setColumns(0, rows, 0, columns, matrix, rows);
    const std::size_t queryBytes = rows * sizeof(std::uint32_t);
    std::vector<sotto::PackedQuery> owned;
    owned.reserve(count);
    std::vector<const sotto::PackedQuery*> pointers(count);
    for (std::size_t query = 0; query < count; ++query) {
      pointers[query] = &owned.emplace_back(std::span(queries + (query * queryBytes), queryBytes));
    }
    std::vector<std::uint32_t> sums(count * packed.paddedColumns());
    sotto::addProduct(pointers, 0, packed, sums.data());
    for (std::size_t query = 0; query < count; ++query) {
      std::copy_n(&sums[query * packed.paddedColumns()], columns, out + (query * columns));
    }
  });
}

/// Makes a helper's slice. The caller must pass the result to sotto_slice_close, once.
EMSCRIPTEN_KEEPALIVE HelperSlice* sotto_slice_open(std::size_t width, std::size_t seats) {
  std::unique_ptr<HelperSlice> slice;
  attempt([&] { slice = std::make_unique<HelperSlice>(width, seats); });
  return slice.release();
}

/// The next three are HelperSlice's methods. They handle no secrets, and so leave the stack as it is.
EMSCRIPTEN_KEEPALIVE int sotto_slice_seat(HelperSlice* slice, std::size_t seat, const std::uint8_t* words,
                                          std::size_t bytes) {
  return attempt([&] { slice->seat(seat, {words, bytes}); }) ? 1 : 0;
}

EMSCRIPTEN_KEEPALIVE int sotto_slice_add(HelperSlice* slice, std::size_t first, std::size_t rows,
                                         const std::uint8_t* values, std::size_t bytes) {
  return attempt([&] { slice->add(first, rows, {values, bytes}); }) ? 1 : 0;
}

EMSCRIPTEN_KEEPALIVE int sotto_slice_take(HelperSlice* slice, std::uint8_t* out, std::size_t bytes) {
  return attempt([&] { slice->take({out, bytes}); }) ? 1 : 0;
}

EMSCRIPTEN_KEEPALIVE void sotto_slice_close(HelperSlice* slice) {
  const std::unique_ptr<HelperSlice> owned(slice);
}

}  // extern "C"
