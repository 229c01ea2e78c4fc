// Shifts, rounding and digits. Highway compiles this file once for each instruction set.
//
// Since X^N = -1, multiplying f by a power of X reads a window of the 2N values (-f, f).
#include "workers/src/matrix/coefficients.h"

#include "workers/src/matrix/modular.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/src/matrix/coefficients.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "workers/src/matrix/modular-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

using Shorts = hn::CappedTag<std::int16_t, 32>;
constexpr std::size_t kShortLanes = hn::MaxLanes(Shorts());

void mirrorImpl(const std::int16_t* in, std::int16_t* out) {
  const Shorts d;
  out[0] = in[0];
  for (std::size_t next = 1; next < kDegree; next += kShortLanes) {
    // N - 1 values are left, so the last vector overlaps the one before it.
    const std::size_t at = HWY_MIN(next, kDegree - kShortLanes);
    hn::StoreU(hn::Neg(hn::Reverse(d, hn::LoadU(d, in + kDegree + 1 - at - kShortLanes))), d, out + at);
  }
}

void scaleImpl(double* polynomial, std::uint64_t factor) {
  const Reals d;
  const Real factors = splat(centered(factor));
  for (std::size_t at = 0; at < kDegree; at += kLanes) {
    hn::Store(timesMod(hn::Load(d, polynomial + at), factors), d, polynomial + at);
  }
}

void splitImpl(double* low, const double* high, std::size_t power, double* difference) {
  const Reals d;
  const auto butterfly = [&](std::size_t at, Real shifted) HWY_ATTR {
    const Real kept = hn::Load(d, low + at);
    hn::Store(hn::Add(kept, shifted), d, low + at);
    hn::Store(hn::Sub(kept, shifted), d, difference + at);
  };
  // One vector straddles the seam in (-high, high).
  const std::size_t edge = power / kLanes * kLanes;
  HWY_ALIGN double seam[2 * kLanes];
  hn::Store(hn::Neg(hn::Load(d, high + kDegree - kLanes)), d, seam);
  hn::Store(hn::Load(d, high), d, seam + kLanes);
  for (std::size_t at = 0; at < edge; at += kLanes) {
    butterfly(at, hn::Neg(hn::LoadU(d, high + kDegree - power + at)));
  }
  butterfly(edge, hn::LoadU(d, seam + kLanes - (power - edge)));
  for (std::size_t at = edge + kLanes; at < kDegree; at += kLanes) {
    butterfly(at, hn::LoadU(d, high + at - power));
  }
}

void mergeImpl(std::int16_t* low, std::int16_t* high, std::size_t power) {
  const Shorts d;
  HWY_ALIGN std::int16_t window[2 * kDegree];
  for (std::size_t at = 0; at < kDegree; at += kShortLanes) {
    const auto lows = hn::LoadU(d, low + at);
    const auto highs = hn::LoadU(d, high + at);
    hn::StoreU(hn::Add(lows, highs), d, low + at);
    hn::Store(hn::Sub(highs, lows), d, window + at);
    hn::Store(hn::Sub(lows, highs), d, window + kDegree + at);
  }
  for (std::size_t at = 0; at < kDegree; at += kShortLanes) {
    hn::StoreU(hn::LoadU(d, window + kDegree - power + at), d, high + at);
  }
}

void rescaleSumImpl(const double* left, const double* right, int bits, std::uint32_t* out) {
  const Reals d;
  const hn::RebindToUnsigned<Reals> wide;
  const hn::Rebind<std::uint32_t, Reals> narrow;
  const Real factor = splat(static_cast<double>(1U << bits));
  for (std::size_t at = 0; at < kDegree; at += kLanes) {
    const Real scaled = hn::Mul(hn::Add(hn::Load(d, left + at), hn::Load(d, right + at)), factor);
    // The first quotient can be off by one. Its remainder is small enough to be divided exactly.
    const Real rough = quotientOf(scaled);
    const Real exact = hn::Add(rough, quotientOf(remainderOf(scaled, rough)));
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(wide, hn::Add(exact, splat(kRounder)))), narrow, out + at);
  }
}

void decomposeTauImpl(const std::uint32_t* in, std::int16_t* digits) {
  const hn::CappedTag<std::uint32_t, 16> d;
  const hn::Rebind<std::uint16_t, decltype(d)> narrow;
  const hn::RebindToSigned<decltype(narrow)> narrowSigned;
  constexpr std::size_t kWordLanes = hn::MaxLanes(d);

  // Coefficient i goes to X^(5i), which wraps around N four times and changes sign each time.
  HWY_ALIGN std::uint32_t moved[kDegree];
  for (std::size_t lap = 0; lap < kTauPower; ++lap) {
    const std::uint32_t sign = lap % 2 == 0 ? 1 : ~0U;
    for (std::size_t from = divideUp(lap * kDegree, kTauPower); from * kTauPower < (lap + 1) * kDegree;
         ++from) {
      moved[(from * kTauPower) - (lap * kDegree)] = in[from] * sign;
    }
  }

  // With half the base added to every digit, signed digits are plain bit fields.
  constexpr std::uint32_t kBase = 1U << kDigitBits;
  constexpr std::uint32_t kBias = kBase / 2 * ((1U << (kDigits * kDigitBits)) - 1) / (kBase - 1);
  for (std::size_t at = 0; at < kDegree; at += kWordLanes) {
    auto rest = hn::Add(hn::Load(d, moved + at), hn::Set(d, kBias));
    for (std::size_t digit = kDigits; digit-- > 0; rest = hn::ShiftRight<kDigitBits>(rest)) {
      const auto field = hn::Sub(hn::And(rest, hn::Set(d, kBase - 1)), hn::Set(d, kBase / 2));
      hn::StoreU(hn::BitCast(narrowSigned, hn::TruncateTo(narrow, field)), narrowSigned,
                 digits + (digit * kDegree) + at);
    }
  }
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(mirrorImpl);
HWY_EXPORT(scaleImpl);
HWY_EXPORT(splitImpl);
HWY_EXPORT(mergeImpl);
HWY_EXPORT(rescaleSumImpl);
HWY_EXPORT(decomposeTauImpl);

void coefficients::mirror(const std::int16_t* in, std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(mirrorImpl)(in, out);
}

void coefficients::scale(double* polynomial, std::uint64_t factor) {
  HWY_DYNAMIC_DISPATCH(scaleImpl)(polynomial, factor);
}

void coefficients::split(double* low, const double* high, std::size_t power, double* difference) {
  HWY_DYNAMIC_DISPATCH(splitImpl)(low, high, power, difference);
}

void coefficients::merge(std::int16_t* low, std::int16_t* high, std::size_t power) {
  HWY_DYNAMIC_DISPATCH(mergeImpl)(low, high, power);
}

void coefficients::rescaleSum(const double* left, const double* right, int bits, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(rescaleSumImpl)(left, right, bits, out);
}

void coefficients::decomposeTau(const std::uint32_t* in, std::int16_t* digits) {
  HWY_DYNAMIC_DISPATCH(decomposeTauImpl)(in, digits);
}

}  // namespace sotto
#endif
