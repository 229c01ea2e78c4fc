// The group of RFC 9497's ristretto255-SHA512 suite, on libsodium's arithmetic. It uses the library's own
// point type, since its public functions would decode and encode around every addition.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "shared/native/discovery/prf.h"

extern "C" {
#include <sodium/private/ed25519_ref10.h>
}

namespace sotto::discovery {

inline constexpr std::size_t kElementBytes = 32;

using Point = ge25519_p3;
using Element = std::array<std::uint8_t, kElementBytes>;
/// Little-endian, and below the group's order.
using Scalar = std::array<std::uint8_t, 32>;

View viewOf(std::string_view text);
Value sha512(std::initializer_list<View> pieces);

/// Gives nothing for the identity, and for bytes that are not a point's one encoding.
std::optional<Point> decode(View bytes);
Element encode(const Point& point);

/// RFC 9380's hashes, of the pieces joined, under a domain of at most 255 bytes.
Point hashToGroup(std::initializer_list<View> pieces, View domain);
Scalar hashToScalar(std::initializer_list<View> pieces, View domain);

/// Never zero.
Scalar randomScalar();
/// Replaces each by its inverse, at the cost of one inversion. None may be zero.
void invertAll(std::span<Scalar> scalars);

/// These three take the same time for all arguments.
Point add(const Point& left, const Point& right);
Point multiply(const Scalar& scalar, const Point& point);
Point multiplyBase(const Scalar& scalar);

/// The sum of each point times its scalar, by Pippenger's buckets. Its time shows the scalars, so they must
/// be public.
Point publicSum(std::span<const Scalar> scalars, std::span<const Point> points);

}  // namespace sotto::discovery
