// The products are taken over the integers, by a complex FFT in doubles, which needs a third of the
// operations of a transform mod q. Highway compiles this file once for each instruction set.
//
// X^(N/2) is a square root of -1, so a polynomial's two halves are the real and imaginary parts of one with
// N/2 coefficients. That is evaluated at the roots of Y^(N/2) - i: Cooley-Tukey forwards and Gentleman-Sande
// backwards, with no reordering pass. While a butterfly's inputs are at least a vector apart, whole vectors
// share a twiddle, and each pass over memory does two stages. The last stages run in registers, on two
// vectors that are interleaved before each stage so that partners again sit in matching lanes.
//
// The large factor is cut into two digits of at most 2^18, each with a spectrum of its own. By Percival's
// bound, a convolution of this length is off by less than 2^-45 times the product of its factors'
// Euclidean norms, which is at most 2^36. So kMostTerms of them are off by less than 1/8. Adding them up
// costs less than as much again, and rounding gives the exact integers.
#include "workers/src/matrix/ring_product.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "shared/native/aligned_vector.h"
#include "workers/src/matrix/modular.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/src/matrix/ring_product.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "workers/src/matrix/modular-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

constexpr std::size_t kPoints = kDegree / 2;
constexpr double kDigitBase = 0x1p18;

constexpr std::size_t kLaneStages = std::countr_zero(kLanes);
/// If the other stages are odd in number, the one with a stride of one vector runs in registers too.
constexpr bool kHasSingleStage = (std::countr_zero(kPoints) - kLaneStages) % 2 == 1;
constexpr std::size_t kInnerStages = kLaneStages + (kHasSingleStage ? 1 : 0);
/// The smallest stride of a two-stage pass's second stage.
constexpr std::size_t kLeastQuarter = kHasSingleStage ? 2 * kLanes : kLanes;
/// The vectors that go through the in-register stages together, to hide each other's latency.
constexpr std::size_t kHeld = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 4 : 8;

/// Products are summed over this many points at a time, whose sums and twiddles stay in the first-level
/// cache.
constexpr std::size_t kStretch = 256;

struct Complex {
  Real re;
  Real im;
};

/// In memory, a vector of real parts is followed by its imaginary ones. `at` counts complex numbers.
HWY_INLINE Complex load(const double* values, std::size_t at) {
  return {.re = hn::Load(Reals(), values + (2 * at)), .im = hn::Load(Reals(), values + (2 * at) + kLanes)};
}

HWY_INLINE void store(const Complex& value, double* values, std::size_t at) {
  hn::Store(value.re, Reals(), values + (2 * at));
  hn::Store(value.im, Reals(), values + (2 * at) + kLanes);
}

HWY_INLINE Complex plus(const Complex& left, const Complex& right) {
  return {.re = hn::Add(left.re, right.re), .im = hn::Add(left.im, right.im)};
}

HWY_INLINE Complex minus(const Complex& left, const Complex& right) {
  return {.re = hn::Sub(left.re, right.re), .im = hn::Sub(left.im, right.im)};
}

HWY_INLINE Complex times(const Complex& left, const Complex& right) {
  return {.re = hn::NegMulAdd(left.im, right.im, hn::Mul(left.re, right.re)),
          .im = hn::MulAdd(left.re, right.im, hn::Mul(left.im, right.re))};
}

HWY_INLINE Complex timesConjugate(const Complex& left, const Complex& right) {
  return {.re = hn::MulAdd(left.im, right.im, hn::Mul(left.re, right.re)),
          .im = hn::NegMulAdd(left.re, right.im, hn::Mul(left.im, right.re))};
}

class Twiddles {
 public:
  Twiddles() : lanes_(kLaneStages * kPoints) {
    // Y^2m - w^2 splits into Y^m - w and Y^m + w. Angles are in units of pi / N.
    std::array<std::size_t, kPoints> angles{};
    for (std::size_t node = 1; node < kPoints; ++node) {
      angles.at(node) = node == 1 ? kDegree / 4 : (angles.at(node / 2) + (node % 2 * kDegree)) / 2;
      const long double angle = std::numbers::pi_v<long double> * angles.at(node) / kDegree;
      tree_.at(node) = {static_cast<double>(std::cos(angle)), static_cast<double>(std::sin(angle))};
    }
    // Follows where each of two vectors' elements goes as they are interleaved.
    std::array<std::size_t, 2 * kLanes> origins{};
    std::iota(origins.begin(), origins.end(), 0);
    for (std::size_t stage = 0; stage < kLaneStages; ++stage) {
      const auto before = origins;
      for (std::size_t at = 0; at < origins.size(); ++at) {
        origins.at(at) = before.at((at / 2) + ((at % 2) * kLanes));
      }
      for (std::size_t first = 0; first < kPoints; first += 2 * kLanes) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          const auto [re, im] = tree_.at((kPoints + first + origins.at(lane)) / (kLanes >> stage));
          lanes_[(2 * laneOffset(first, stage)) + lane] = re;
          lanes_[(2 * laneOffset(first, stage)) + kLanes + lane] = im;
        }
      }
    }
  }

  /// The twiddle of a node in the tree of stages: the first stage is node 1, and node n leads to 2n and
  /// 2n + 1.
  [[nodiscard]] HWY_INLINE Complex ofNode(std::size_t node) const {
    return {.re = splat(tree_[node][0]), .im = splat(tree_[node][1])};
  }

  /// The twiddles of an in-register stage, for the two vectors that start at element `first`.
  [[nodiscard]] HWY_INLINE Complex ofLanes(std::size_t first, std::size_t stage) const {
    return load(lanes_.data(), laneOffset(first, stage));
  }

 private:
  static std::size_t laneOffset(std::size_t first, std::size_t stage) {
    return (first / 2 * kLaneStages) + (stage * kLanes);
  }

  std::array<std::array<double, 2>, kPoints> tree_{};
  AlignedVector<double> lanes_;
};

const Twiddles& twiddlesOnce() {
  static const Twiddles twiddles;
  return twiddles;
}

enum class Direction : std::uint8_t { Forward, Inverse };

template <Direction Way>
HWY_INLINE void butterfly(Complex& low, Complex& high, const Complex& twiddle) {
  if constexpr (Way == Direction::Forward) {
    const Complex turned = times(high, twiddle);
    high = minus(low, turned);
    low = plus(low, turned);
  } else {
    const Complex difference = minus(low, high);
    low = plus(low, high);
    high = timesConjugate(difference, twiddle);
  }
}

/// The stages with strides 2 * quarter and quarter, from the vectors that `source` gives into `values`.
template <Direction Way, typename Source>
HWY_INLINE void twoStages(const Source& source, double* values, std::size_t quarter,
                          const Twiddles& twiddles) {
  std::size_t node = kPoints / (4 * quarter);
  for (std::size_t group = 0; group < kPoints; group += 4 * quarter, ++node) {
    const Complex outer = twiddles.ofNode(node);
    const Complex innerLow = twiddles.ofNode(2 * node);
    const Complex innerHigh = twiddles.ofNode((2 * node) + 1);
    for (std::size_t at = group; at < group + quarter; at += kLanes) {
      Complex first = source(at);
      Complex second = source(at + quarter);
      Complex third = source(at + (2 * quarter));
      Complex fourth = source(at + (3 * quarter));
      if constexpr (Way == Direction::Forward) {
        butterfly<Way>(first, third, outer);
        butterfly<Way>(second, fourth, outer);
      }
      butterfly<Way>(first, second, innerLow);
      butterfly<Way>(third, fourth, innerHigh);
      if constexpr (Way == Direction::Inverse) {
        butterfly<Way>(first, third, outer);
        butterfly<Way>(second, fourth, outer);
      }
      store(first, values, at);
      store(second, values, at + quarter);
      store(third, values, at + (2 * quarter));
      store(fourth, values, at + (3 * quarter));
    }
  }
}

template <Direction Way>
HWY_INLINE void twoStages(double* values, std::size_t quarter, const Twiddles& twiddles) {
  twoStages<Way>([&](std::size_t at) HWY_ATTR { return load(values, at); }, values, quarter, twiddles);
}

template <Direction Way>
HWY_INLINE void shuffle(Real& low, Real& high) {
  const Reals d;
  const Real before = low;
  if constexpr (Way == Direction::Forward) {
    low = hn::InterleaveWholeLower(d, before, high);
    high = hn::InterleaveWholeUpper(d, before, high);
  } else {
    low = hn::ConcatEven(d, high, before);
    high = hn::ConcatOdd(d, high, before);
  }
}

template <Direction Way>
HWY_INLINE void laneStage(Complex& low, Complex& high, const Complex& twiddle) {
  if constexpr (Way == Direction::Inverse) {
    butterfly<Way>(low, high, twiddle);
  }
  shuffle<Way>(low.re, high.re);
  shuffle<Way>(low.im, high.im);
  if constexpr (Way == Direction::Forward) {
    butterfly<Way>(low, high, twiddle);
  }
}

/// The stages that stay in registers, from one point up to another. Each vector of the result goes to `emit`,
/// with its place.
template <Direction Way, typename Emit>
HWY_INLINE void innerStages(const double* values, std::size_t from, std::size_t to, const Twiddles& twiddles,
                            const Emit& emit) {
  for (std::size_t first = from; first < to; first += kHeld * kLanes) {
    Complex held[kHeld];
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < kHeld; ++at) {
      held[at] = load(values, first + (at * kLanes));
    }
    HWY_UNROLL(4)
    for (std::size_t step = 0; step < kInnerStages; ++step) {
      const std::size_t stage = Way == Direction::Forward ? step : kInnerStages - 1 - step;
      HWY_UNROLL(4)
      for (std::size_t at = 0; at < kHeld; at += 2) {
        const std::size_t place = first + (at * kLanes);
        if (kHasSingleStage && stage == 0) {
          butterfly<Way>(held[at], held[at + 1], twiddles.ofNode((kPoints + place) / (2 * kLanes)));
        } else {
          laneStage<Way>(held[at], held[at + 1],
                         twiddles.ofLanes(place, stage - (kInnerStages - kLaneStages)));
        }
      }
    }
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < kHeld; ++at) {
      emit(held[at], first + (at * kLanes));
    }
  }
}

/// All but the inner stages, for the polynomial whose coefficients `read` gives, a vector at a time.
template <typename Read>
HWY_INLINE void outerStages(const Read& read, double* values, const Twiddles& twiddles) {
  const auto folded = [&](std::size_t at)
                          HWY_ATTR { return Complex{.re = read(at), .im = read(at + kPoints)}; };
  twoStages<Direction::Forward>(folded, values, kPoints / 4, twiddles);
  for (std::size_t quarter = kPoints / 16; quarter >= kLeastQuarter; quarter /= 4) {
    twoStages<Direction::Forward>(values, quarter, twiddles);
  }
}

/// In place. It undoes the forward stages except for a factor of kPoints.
HWY_NOINLINE void inverse(double* values) {
  const Twiddles& twiddles = twiddlesOnce();
  innerStages<Direction::Inverse>(values, 0, kPoints, twiddles,
                                  [&](const Complex& value, std::size_t at)
                                      HWY_ATTR { store(value, values, at); });
  for (std::size_t quarter = kLeastQuarter; quarter < kPoints; quarter *= 4) {
    twoStages<Direction::Inverse>(values, quarter, twiddles);
  }
}

void transformImpl(const std::uint64_t* residues, double* spectrum) {
  HWY_ALIGN double digits[2 * kDegree];
  for (std::size_t at = 0; at < kDegree; ++at) {
    const double value = centered(residues[at]);
    const double high = std::round(value / kDigitBase);
    digits[at] = (value - (high * kDigitBase)) / kPoints;
    digits[kDegree + at] = high / kPoints;
  }
  const Twiddles& twiddles = twiddlesOnce();
  for (std::size_t start = 0; start < 2 * kDegree; start += kDegree) {
    double* values = spectrum + start;
    outerStages([&](std::size_t at) HWY_ATTR { return hn::Load(Reals(), digits + start + at); }, values,
                twiddles);
    innerStages<Direction::Forward>(values, 0, kPoints, twiddles,
                                    [&](const Complex& value, std::size_t at)
                                        HWY_ATTR { store(value, values, at); });
  }
}

/// At a root of unity, f(1 / X) is the conjugate of f(X).
template <ring::Reading How>
HWY_INLINE void addStretch(const ring::Factors& pair, std::size_t from, const Twiddles& twiddles, double* sum,
                           bool isFirst) {
  const double* large = pair.large;
  innerStages<Direction::Forward>(
      pair.scratch, from, from + kStretch, twiddles, [&](const Complex& value, std::size_t at) HWY_ATTR {
        HWY_UNROLL(2)
        for (std::size_t digit = 0; digit < 2; ++digit) {
          const std::size_t place = at + (digit * kPoints);
          const Complex factor = load(large, place);
          const Complex product =
              How == ring::Reading::Plain ? times(factor, value) : timesConjugate(factor, value);
          store(isFirst ? product : plus(load(sum, place), product), sum, place);
        }
      });
}

void addProductsImpl(std::span<const ring::Factors> pairs, ring::Reading reading, double* sum,
                     ring::Term term) {
  const Twiddles& twiddles = twiddlesOnce();
  for (const ring::Factors& pair : pairs) {
    const auto read = [coefficients = pair.small](std::size_t at) HWY_ATTR {
      const auto small = hn::LoadU(hn::Rebind<std::int16_t, Reals>(), coefficients + at);
      return hn::PromoteTo(Reals(), hn::PromoteTo(hn::Rebind<std::int32_t, Reals>(), small));
    };
    outerStages(read, pair.scratch, twiddles);
  }
  for (std::size_t from = 0; from < kPoints; from += kStretch) {
    bool isFirst = term == ring::Term::First;
    for (const ring::Factors& pair : pairs) {
      if (reading == ring::Reading::Plain) {
        addStretch<ring::Reading::Plain>(pair, from, twiddles, sum, isFirst);
      } else {
        addStretch<ring::Reading::Mirrored>(pair, from, twiddles, sum, isFirst);
      }
      isFirst = false;
    }
  }
}

/// low + high * kDigitBase mod q, from two values that are within a half of those integers.
HWY_INLINE Real joinDigits(Real low, Real high) {
  const auto rounded = [](Real value)
                           HWY_ATTR { return hn::Sub(hn::Add(value, splat(kRounder)), splat(kRounder)); };
  const Real shifted = hn::Mul(rounded(high), splat(kDigitBase));
  return hn::Add(rounded(low), remainderOf(shifted, quotientOf(shifted)));
}

void finishImpl(double* sum, double* polynomial) {
  inverse(sum);
  inverse(sum + kDegree);
  for (std::size_t at = 0; at < kPoints; at += kLanes) {
    const Complex low = load(sum, at);
    const Complex high = load(sum, kPoints + at);
    hn::Store(joinDigits(low.re, high.re), Reals(), polynomial + at);
    hn::Store(joinDigits(low.im, high.im), Reals(), polynomial + kPoints + at);
  }
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(transformImpl);
HWY_EXPORT(addProductsImpl);
HWY_EXPORT(finishImpl);

void ring::transform(const std::uint64_t* residues, double* spectrum) {
  HWY_DYNAMIC_DISPATCH(transformImpl)(residues, spectrum);
}

void ring::addProducts(std::span<const Factors> pairs, Reading reading, double* sum, Term term) {
  HWY_DYNAMIC_DISPATCH(addProductsImpl)(pairs, reading, sum, term);
}

void ring::finish(double* sum, double* polynomial) { HWY_DYNAMIC_DISPATCH(finishImpl)(sum, polynomial); }

}  // namespace sotto
#endif
