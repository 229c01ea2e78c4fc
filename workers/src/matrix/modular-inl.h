// Exact arithmetic mod q on vectors of doubles, which hold integers. A 37-bit modulus leaves 16 bits spare,
// so sums are rarely reduced. Highway includes this file once for each instruction set.

#if defined(SOTTO_MODULAR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SOTTO_MODULAR_INL_H
#undef SOTTO_MODULAR_INL_H
#else
#define SOTTO_MODULAR_INL_H
#endif

#include <hwy/highway.h>

#include "shared/native/parameters.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Reals = hn::CappedTag<double, 8>;
using Real = hn::Vec<Reals>;

inline constexpr std::size_t kLanes = hn::MaxLanes(Reals());
inline constexpr auto kRealModulus = static_cast<double>(kModulus);
/// Adding this to a value below 2^51 rounds it to an integer, which is then the low bits of the sum.
inline constexpr double kRounder = 0x1.8p52;

HWY_INLINE Real splat(double value) { return hn::Set(Reals(), value); }

/// left * right - rounded, exactly, where `rounded` is the nearest double to that product.
HWY_INLINE Real productError(Real left, Real right, Real rounded) {
#if HWY_NATIVE_FMA
  return hn::MulSub(left, right, rounded);
#else
  // Dekker's product: halves of 26 bits multiply without rounding.
  const Real leftScaled = hn::Mul(left, splat(0x1p27 + 1));
  const Real rightScaled = hn::Mul(right, splat(0x1p27 + 1));
  const Real leftHigh = hn::Sub(leftScaled, hn::Sub(leftScaled, left));
  const Real rightHigh = hn::Sub(rightScaled, hn::Sub(rightScaled, right));
  const Real leftLow = hn::Sub(left, leftHigh);
  const Real rightLow = hn::Sub(right, rightHigh);
  const Real error = hn::MulAdd(leftHigh, rightLow, hn::MulSub(leftHigh, rightHigh, rounded));
  return hn::MulAdd(leftLow, rightLow, hn::MulAdd(leftLow, rightHigh, error));
#endif
}

/// An integer next to value / q, for |value| < 2^87. It is the nearest one if |value| < 2^50.
HWY_INLINE Real quotientOf(Real value) {
  return hn::Sub(hn::MulAdd(value, splat(1 / kRealModulus), splat(kRounder)), splat(kRounder));
}

/// value - quotient * q, exactly, where `quotient` is quotientOf(value).
HWY_INLINE Real remainderOf(Real value, Real quotient) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(quotient, splat(kRealModulus), value);
#else
  // q = 2^37 - 2^17 + 1, and each of these three steps is exact.
  return hn::Sub(hn::MulAdd(quotient, splat(0x1p17), hn::NegMulAdd(quotient, splat(0x1p37), value)),
                 quotient);
#endif
}

/// left * right mod q, smaller than q in magnitude, for |left * right| < 2^86.
HWY_INLINE Real timesMod(Real left, Real right) {
  const Real rounded = hn::Mul(left, right);
  return hn::Add(remainderOf(rounded, quotientOf(rounded)), productError(left, right, rounded));
}

}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
