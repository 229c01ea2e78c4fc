// P-256's points in the worker.
#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/obj_mac.h>

#include <memory>
#include <stdexcept>

#include "shared/native/discovery/p256.h"

namespace sotto::discovery::p256 {
namespace {

using OwnedPoint = std::unique_ptr<EC_POINT, decltype(&EC_POINT_clear_free)>;

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL could not multiply a point of P-256");
}

const EC_GROUP* group() {
  static const EC_GROUP* const curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
  require(curve != nullptr);
  return curve;
}

OwnedPoint newPoint() {
  OwnedPoint point(EC_POINT_new(group()), EC_POINT_clear_free);
  require(point != nullptr);
  return point;
}

/// Without a point, it takes the generator.
Point product(const Scalar& scalar, const EC_POINT* point) {
  const std::unique_ptr<BIGNUM, decltype(&BN_clear_free)> number(
      BN_lebin2bn(scalar.bytes().data(), kScalarBytes, nullptr), BN_clear_free);
  require(number != nullptr);
  BN_set_flags(number.get(), BN_FLG_CONSTTIME);
  const OwnedPoint result = newPoint();
  require(EC_POINT_mul(group(), result.get(), point == nullptr ? number.get() : nullptr, point,
                       point == nullptr ? nullptr : number.get(), nullptr) == 1);
  Point bytes;
  require(EC_POINT_point2oct(group(), result.get(), POINT_CONVERSION_UNCOMPRESSED, bytes.data(), bytes.size(),
                             nullptr) == bytes.size());
  return bytes;
}

}  // namespace

std::optional<Point> multiply(const Scalar& scalar, const Point& point) {
  const OwnedPoint decoded = newPoint();
  // OpenSSL would also take the hybrid form, which has the same length.
  if (point[0] != POINT_CONVERSION_UNCOMPRESSED ||
      EC_POINT_oct2point(group(), decoded.get(), point.data(), point.size(), nullptr) != 1) {
    ERR_clear_error();
    return std::nullopt;
  }
  return product(scalar, decoded.get());
}

Point multiplyBase(const Scalar& scalar) { return product(scalar, nullptr); }

}  // namespace sotto::discovery::p256
