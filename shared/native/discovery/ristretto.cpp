// Hashing to the group and to scalars, and the sum that makes a batch's proof cheap.
#include "shared/native/discovery/ristretto.h"

#include <sodium.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace sotto::discovery {
namespace {

constexpr std::size_t kScalarBits = 253;

void absorb(crypto_hash_sha512_state& state, std::initializer_list<View> pieces) {
  for (const View piece : pieces) {
    crypto_hash_sha512_update(&state, piece.data(), piece.size());
  }
}

/// expand_message_xmd of RFC 9380, section 5.3.1, for the length of one digest.
Value expand(std::initializer_list<View> pieces, View domain) {
  static const crypto_hash_sha512_state kAfterZeros = [] {
    crypto_hash_sha512_state state;
    crypto_hash_sha512_init(&state);
    absorb(state, {std::array<std::uint8_t, 128>{}});
    return state;
  }();
  const std::array domainBytes{static_cast<std::uint8_t>(domain.size())};
  crypto_hash_sha512_state state = kAfterZeros;
  absorb(state, pieces);
  absorb(state, {std::array<std::uint8_t, 3>{0, sizeof(Value), 0}, domain, domainBytes});
  Value first;
  crypto_hash_sha512_final(&state, first.data());
  return sha512({first, std::array<std::uint8_t, 1>{1}, domain, domainBytes});
}

Point identity() {
  Point point{};
  point.Y[0] = point.Z[0] = 1;
  return point;
}

/// The curve's addition law is complete, so this doubles too.
void addTo(Point& sum, const ge25519_cached& term) {
  ge25519_p1p1 completed;
  ge25519_add(&completed, &sum, &term);
  ge25519_p1p1_to_p3(&sum, &completed);
}

/// The `width` bits from `first` on, for a width of up to 9.
std::size_t bitsOf(const Scalar& scalar, std::size_t first, std::size_t width) {
  const std::size_t byte = first / 8;
  const std::size_t pair = scalar[byte] | (byte + 1 < scalar.size() ? std::size_t{scalar[byte + 1]} << 8 : 0);
  return (pair >> (first % 8)) & ((std::size_t{1} << width) - 1);
}

}  // namespace

View viewOf(std::string_view text) {
  const void* start = text.data();
  return {static_cast<const std::uint8_t*>(start), text.size()};
}

Value sha512(std::initializer_list<View> pieces) {
  crypto_hash_sha512_state state;
  crypto_hash_sha512_init(&state);
  absorb(state, pieces);
  Value digest;
  crypto_hash_sha512_final(&state, digest.data());
  return digest;
}

std::optional<Point> decode(View bytes) {
  Point point;
  // Some releases of libsodium ignore the top bit.
  if (bytes.size() != kElementBytes || bytes.back() > 127 ||
      sodium_is_zero(bytes.data(), bytes.size()) != 0 || ristretto255_frombytes(&point, bytes.data()) != 0) {
    return std::nullopt;
  }
  return point;
}

Element encode(const Point& point) {
  Element element;
  ristretto255_p3_tobytes(element.data(), &point);
  return element;
}

Point hashToGroup(std::initializer_list<View> pieces, View domain) {
  Element element;
  ristretto255_from_hash(element.data(), expand(pieces, domain).data());
  const std::optional<Point> point = decode(element);
  if (!point) {
    throw std::invalid_argument("an input hashes to the identity");
  }
  return *point;
}

Scalar hashToScalar(std::initializer_list<View> pieces, View domain) {
  Scalar scalar;
  crypto_core_ristretto255_scalar_reduce(scalar.data(), expand(pieces, domain).data());
  return scalar;
}

Scalar randomScalar() {
  Scalar scalar;
  crypto_core_ristretto255_scalar_random(scalar.data());
  return scalar;
}

void invertAll(std::span<Scalar> scalars) {
  const auto times = [](const Scalar& left, const Scalar& right) {
    Scalar product;
    sc25519_mul(product.data(), left.data(), right.data());
    return product;
  };
  std::vector<Scalar> before(scalars.size() + 1, Scalar{1});
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    before[i + 1] = times(before[i], scalars[i]);
  }
  Scalar inverse;
  sc25519_invert(inverse.data(), before.back().data());
  for (std::size_t i = scalars.size(); i-- > 0;) {
    const Scalar next = times(inverse, scalars[i]);
    scalars[i] = times(inverse, before[i]);
    inverse = next;
  }
  sodium_memzero(before.data(), before.size() * sizeof(Scalar));
}

Point add(const Point& left, const Point& right) {
  ge25519_cached term;
  ge25519_p3_to_cached(&term, &right);
  Point sum = left;
  addTo(sum, term);
  return sum;
}

Point multiply(const Scalar& scalar, const Point& point) {
  Point product;
  ge25519_scalarmult(&product, scalar.data(), &point);
  return product;
}

Point multiplyBase(const Scalar& scalar) {
  Point product;
  ge25519_scalarmult_base(&product, scalar.data());
  return product;
}

Point publicSum(std::span<const Scalar> scalars, std::span<const Point> points) {
  // A window costs an addition for each point, and two for each bucket.
  const std::size_t width = std::clamp<std::size_t>(std::bit_width(points.size() / 16), 2, 9);
  std::vector<ge25519_cached> terms(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    ge25519_p3_to_cached(&terms[i], &points[i]);
  }
  std::vector<Point> buckets;
  Point sum = identity();
  for (std::size_t window = (kScalarBits + width - 1) / width; window-- > 0;) {
    for (std::size_t bit = 0; bit < width; ++bit) {
      sum = add(sum, sum);
    }
    buckets.assign(std::size_t{1} << width, identity());
    for (std::size_t i = 0; i < points.size(); ++i) {
      addTo(buckets[bitsOf(scalars[i], window * width, width)], terms[i]);
    }
    Point above = identity();
    for (std::size_t digit = buckets.size() - 1; digit > 0; --digit) {
      above = add(above, buckets[digit]);
      sum = add(sum, above);
    }
  }
  return sum;
}

}  // namespace sotto::discovery
