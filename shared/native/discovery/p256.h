// The curve P-256. Points are multiplied by OpenSSL in the worker (p256_openssl.cpp), and by noble in the
// browser (p256_noble.cpp). Scalars are multiplied here, because JavaScript's big integers take less time for
// small values, and a cheating server could choose such values for one of the client's choices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace sotto::discovery::p256 {

inline constexpr std::size_t kScalarBytes = 32;
/// Enough to reduce to a scalar with a bias of 2^-128.
inline constexpr std::size_t kWideBytes = 48;
inline constexpr std::size_t kPointBytes = 65;

/// Little-endian.
using ScalarBytes = std::array<std::uint8_t, kScalarBytes>;
/// Uncompressed, as in SEC 1.
using Point = std::array<std::uint8_t, kPointBytes>;

/// A number modulo the group's order. No branch or address depends on its value.
class Scalar {
 public:
  /// Zero.
  Scalar() = default;
  /// Reduces a little-endian number.
  explicit Scalar(std::span<const std::uint8_t, kWideBytes> wide);
  static Scalar one();

  [[nodiscard]] ScalarBytes bytes() const;
  Scalar operator*(const Scalar& other) const;
  /// Zero for zero.
  [[nodiscard]] Scalar inverse() const;
  /// This, unless it is zero.
  [[nodiscard]] Scalar orIfZero(const Scalar& other) const;

 private:
  using Limbs = std::array<std::uint32_t, 8>;
  explicit Scalar(const Limbs& limbs) : limbs_(limbs) {}

  /// Montgomery's form: the value times 2^256.
  Limbs limbs_{};
};

/// Gives nothing if `point` is not on the curve. `scalar` must not be zero.
std::optional<Point> multiply(const Scalar& scalar, const Point& point);
/// Only in the worker. `scalar` must not be zero.
Point multiplyBase(const Scalar& scalar);

}  // namespace sotto::discovery::p256
