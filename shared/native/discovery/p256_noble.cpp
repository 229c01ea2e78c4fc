// P-256's points in wasm, which hands them to the function that wasm/src/discovery/p256.ts puts on the
// module.
#include <emscripten/em_js.h>

#include "shared/native/discovery/p256.h"

EM_JS(int, sotto_multiply_p256, (const void* scalar, const void* point, void* product),
      { return Module["multiplyP256"](scalar, point, product); });

namespace sotto::discovery::p256 {

std::optional<Point> multiply(const Scalar& scalar, const Point& point) {
  Point product{};
  if (sotto_multiply_p256(scalar.bytes().data(), point.data(), product.data()) == 0) return std::nullopt;
  return product;
}

}  // namespace sotto::discovery::p256
