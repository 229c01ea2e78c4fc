// Montgomery multiplication on 32-bit limbs, the widest whose product wasm has.
#include <bit>
#include <cstring>

#include "shared/native/discovery/p256.h"

namespace sotto::discovery::p256 {
namespace {

constexpr std::size_t kLimbs = 8;
using Limbs = std::array<std::uint32_t, kLimbs>;
using Wide = std::array<std::uint32_t, 2 * kLimbs>;

static_assert(std::endian::native == std::endian::little);

constexpr Limbs kOrder{0xfc632551, 0xf3b9cac2, 0xa7179e84, 0xbce6faad, 0xffffffff, 0xffffffff, 0, 0xffffffff};
constexpr std::uint32_t kMinusInverse = 0xee00bc4f;
static_assert(kOrder[0] * kMinusInverse == 0xffffffff);
/// 2^768 modulo the order.
constexpr Limbs kRadixCubed{0x0b65a624, 0xac8ebec9, 0x0c0555c9, 0x111f28ae,
                            0x6ba5e93f, 0x2543b924, 0x6407be65, 0x503a54e7};

/// `ifOne` or `ifZero`, as `bit` says.
Limbs choose(std::uint32_t bit, const Limbs& ifOne, Limbs ifZero) {
  std::uint32_t mask = 0 - bit;
  // Hides from the compiler that there are only two outcomes, which it might turn into a branch.
  asm("" : "+r"(mask));
  for (std::size_t i = 0; i < kLimbs; ++i) ifZero[i] ^= (ifZero[i] ^ ifOne[i]) & mask;
  return ifZero;
}

/// Adds `factor` times `limbs` to the eight limbs at `sum`, and returns the carry.
std::uint32_t addProduct(std::uint32_t* sum, const Limbs& limbs, std::uint64_t factor) {
  std::uint64_t carry = 0;
  for (std::size_t i = 0; i < kLimbs; ++i) {
    carry += sum[i] + (factor * limbs[i]);
    sum[i] = static_cast<std::uint32_t>(carry);
    carry >>= 32;
  }
  return static_cast<std::uint32_t>(carry);
}

/// `value` / 2^256 modulo the order, for a value below 2^256 times the order.
Limbs reduce(Wide value) {
  Limbs result{};
  std::uint64_t carry = 0;
  for (std::size_t i = 0; i < kLimbs; ++i) {
    const std::uint32_t factor = value[i] * kMinusInverse;
    carry += std::uint64_t{addProduct(&value[i], kOrder, factor)} + value[i + kLimbs];
    value[i + kLimbs] = static_cast<std::uint32_t>(carry);
    carry >>= 32;
  }
  Limbs less{};
  std::uint64_t borrow = 0;
  for (std::size_t i = 0; i < kLimbs; ++i) {
    result[i] = value[i + kLimbs];
    const std::uint64_t difference = std::uint64_t{result[i]} - kOrder[i] - borrow;
    less[i] = static_cast<std::uint32_t>(difference);
    borrow = difference >> 63;
  }
  return choose(static_cast<std::uint32_t>(borrow & ~carry), result, less);
}

Limbs reduceBytes(const void* bytes, std::size_t count) {
  Wide value{};
  std::memcpy(value.data(), bytes, count);
  return reduce(value);
}

Limbs multiplyLimbs(const Limbs& left, const Limbs& right) {
  Wide product{};
  for (std::size_t i = 0; i < kLimbs; ++i) product[i + kLimbs] = addProduct(&product[i], left, right[i]);
  return reduce(product);
}

}  // namespace

Scalar::Scalar(std::span<const std::uint8_t, kWideBytes> wide)
    : limbs_(multiplyLimbs(reduceBytes(wide.data(), wide.size()), kRadixCubed)) {}

Scalar Scalar::one() { return Scalar(std::array<std::uint8_t, kWideBytes>{1}); }

ScalarBytes Scalar::bytes() const {
  return std::bit_cast<ScalarBytes>(reduceBytes(limbs_.data(), kScalarBytes));
}

Scalar Scalar::operator*(const Scalar& other) const { return Scalar(multiplyLimbs(limbs_, other.limbs_)); }

/// By Fermat's little theorem. The exponent is public.
Scalar Scalar::inverse() const {
  Limbs exponent = kOrder;
  exponent[0] -= 2;
  Scalar power = one();
  for (std::size_t bit = 32 * kLimbs; bit-- > 0;) {
    power = power * power;
    if (((exponent[bit / 32] >> (bit % 32)) & 1) == 1) power = power * *this;
  }
  return power;
}

Scalar Scalar::orIfZero(const Scalar& other) const {
  std::uint64_t any = 0;
  for (const std::uint32_t limb : limbs_) any |= limb;
  return Scalar(choose(static_cast<std::uint32_t>((any - 1) >> 63), other.limbs_, limbs_));
}

}  // namespace sotto::discovery::p256
