// How a step's outcome reaches TypeScript, from the worker and from wasm alike: see readStep in
// shared/src/discovery/prf.ts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "shared/native/discovery/prf.h"

namespace sotto::discovery {

template <typename Range>
Buffer withStatus(std::uint8_t status, const Range& bytes) {
  Buffer result(1 + bytes.size(), status);
  std::ranges::copy(bytes, result.begin() + 1);
  return result;
}

inline Buffer stepResult(bool last, View bytes) { return withStatus(last ? 1 : 0, bytes); }

inline Buffer stepResult(const PrfError& error) {
  return withStatus(1 + static_cast<std::uint8_t>(error.fault()), std::string_view(error.what()));
}

}  // namespace sotto::discovery
