// Cooley-Tukey forwards and Gentleman-Sande backwards, with no reordering pass. Highway compiles this file
// once for each instruction set.
//
// While a butterfly's two inputs are at least a vector apart, whole vectors share a twiddle, and two stages
// are done in each pass over memory. The last stages run in registers, on two vectors that are interleaved
// before each stage so that partners again sit in matching lanes.
#include "workers/src/matrix/ntt.h"

#include <array>
#include <bit>
#include <numeric>
#include <vector>

#include "shared/native/aligned_vector.h"
#include "workers/src/matrix/modular.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/src/matrix/ntt.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "workers/src/matrix/modular-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

constexpr std::size_t kLaneStages = std::countr_zero(kLanes);
/// If the other stages are odd in number, the one with a stride of one vector runs in registers too.
constexpr bool kHasSingleStage = (std::countr_zero(kDegree) - kLaneStages) % 2 == 1;
constexpr std::size_t kInnerStages = kLaneStages + (kHasSingleStage ? 1 : 0);
/// The smallest stride of a two-stage pass's second stage.
constexpr std::size_t kLeastQuarter = kHasSingleStage ? 2 * kLanes : kLanes;
/// The pairs of vectors that go through the in-register stages together, to hide each other's latency.
constexpr std::size_t kPairsAtOnce = 4;

/// A primitive 2N-th root of unity.
constexpr std::uint64_t findRoot() {
  for (std::uint64_t base = 2;; ++base) {
    const std::uint64_t root = powerMod(base, (kModulus - 1) / (2 * kDegree));
    if (powerMod(root, kDegree) == kModulus - 1) {
      return root;
    }
  }
}

class Twiddles {
 public:
  explicit Twiddles(std::uint64_t root) : tree_(kDegree), lanes_(kLaneStages * kDegree / 2) {
    for (std::size_t node = 0; node < kDegree; ++node) {
      std::size_t reversed = 0;
      for (std::size_t bit = 1; bit < kDegree; bit *= 2) {
        reversed = (2 * reversed) + ((node / bit) % 2);
      }
      tree_[node] = centered(powerMod(root, reversed));
    }
    // Follows where each of two vectors' elements goes as they are interleaved.
    std::array<std::size_t, 2 * kLanes> origins{};
    std::iota(origins.begin(), origins.end(), 0);
    for (std::size_t stage = 0; stage < kLaneStages; ++stage) {
      const auto before = origins;
      for (std::size_t at = 0; at < origins.size(); ++at) {
        origins.at(at) = before.at((at / 2) + ((at % 2) * kLanes));
      }
      for (std::size_t first = 0; first < kDegree; first += 2 * kLanes) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          lanes_[laneOffset(first, stage) + lane] =
              tree_[(kDegree + first + origins.at(lane)) / (kLanes >> stage)];
        }
      }
    }
  }

  /// The twiddle of a node in the tree of stages: the first stage is node 1, and node n leads to 2n and 2n
  /// + 1.
  [[nodiscard]] HWY_INLINE Real ofNode(std::size_t node) const { return splat(tree_[node]); }

  /// The twiddles of an in-register stage, for the two vectors that start at element `first`.
  [[nodiscard]] HWY_INLINE Real ofLanes(std::size_t first, std::size_t stage) const {
    return hn::Load(Reals(), &lanes_[laneOffset(first, stage)]);
  }

 private:
  static std::size_t laneOffset(std::size_t first, std::size_t stage) {
    return (first / 2 * kLaneStages) + (stage * kLanes);
  }

  std::vector<double> tree_;
  AlignedVector<double> lanes_;
};

enum class Direction : std::uint8_t { Forward, Inverse };

template <Direction Way>
HWY_INLINE void butterfly(Real& low, Real& high, Real twiddle) {
  if constexpr (Way == Direction::Forward) {
    const Real turned = timesMod(high, twiddle);
    high = hn::Sub(low, turned);
    low = hn::Add(low, turned);
  } else {
    const Real difference = hn::Sub(low, high);
    low = hn::Add(low, high);
    high = timesMod(difference, twiddle);
  }
}

/// The stages with strides 2 * quarter and quarter.
template <Direction Way>
HWY_INLINE void twoStages(double* HWY_RESTRICT values, std::size_t quarter, const Twiddles& twiddles) {
  const Reals d;
  std::size_t node = kDegree / (4 * quarter);
  for (double* group = values; group < values + kDegree; group += 4 * quarter, ++node) {
    const Real outer = twiddles.ofNode(node);
    const Real innerLow = twiddles.ofNode(2 * node);
    const Real innerHigh = twiddles.ofNode((2 * node) + 1);
    for (double* at = group; at < group + quarter; at += kLanes) {
      Real first = hn::Load(d, at);
      Real second = hn::Load(d, at + quarter);
      Real third = hn::Load(d, at + (2 * quarter));
      Real fourth = hn::Load(d, at + (3 * quarter));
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
      hn::Store(first, d, at);
      hn::Store(second, d, at + quarter);
      hn::Store(third, d, at + (2 * quarter));
      hn::Store(fourth, d, at + (3 * quarter));
    }
  }
}

template <Direction Way>
HWY_INLINE void laneStage(Real& low, Real& high, Real twiddle) {
  const Reals d;
  if constexpr (Way == Direction::Forward) {
    const Real lower = hn::InterleaveWholeLower(d, low, high);
    high = hn::InterleaveWholeUpper(d, low, high);
    low = lower;
    butterfly<Way>(low, high, twiddle);
  } else {
    butterfly<Way>(low, high, twiddle);
    const Real even = hn::ConcatEven(d, high, low);
    high = hn::ConcatOdd(d, high, low);
    low = even;
  }
}

/// The stages that stay in registers. Each vector of the result goes to `emit`, with its place.
template <Direction Way, typename Emit>
HWY_INLINE void innerStages(const double* values, const Twiddles& twiddles, const Emit& emit) {
  const Reals d;
  for (std::size_t first = 0; first < kDegree; first += 2 * kPairsAtOnce * kLanes) {
    Real held[2 * kPairsAtOnce];
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < 2 * kPairsAtOnce; ++at) {
      held[at] = hn::Load(d, values + first + (at * kLanes));
    }
    HWY_UNROLL(4)
    for (std::size_t step = 0; step < kInnerStages; ++step) {
      const std::size_t stage = Way == Direction::Forward ? step : kInnerStages - 1 - step;
      HWY_UNROLL(4)
      for (std::size_t at = 0; at < 2 * kPairsAtOnce; at += 2) {
        const std::size_t place = first + (at * kLanes);
        if (kHasSingleStage && stage == 0) {
          butterfly<Way>(held[at], held[at + 1], twiddles.ofNode((kDegree + place) / (2 * kLanes)));
        } else {
          laneStage<Way>(held[at], held[at + 1],
                         twiddles.ofLanes(place, stage - (kInnerStages - kLaneStages)));
        }
      }
    }
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < 2 * kPairsAtOnce; ++at) {
      emit(held[at], first + (at * kLanes));
    }
  }
}

template <Direction Way>
HWY_INLINE void innerStages(double* values, const Twiddles& twiddles) {
  innerStages<Way>(values, twiddles,
                   [&](Real value, std::size_t at) HWY_ATTR { hn::Store(value, Reals(), values + at); });
}

/// The first two forward stages, on coefficients so small that their products need no reduction. Each result
/// is a sum of four coefficients times constants, and below 2^45.
HWY_INLINE void smallStages(const std::int16_t* coefficients, double* values, const Twiddles& twiddles) {
  const Reals d;
  const auto load = [&](std::size_t at) HWY_ATTR {
    const hn::Rebind<std::int16_t, Reals> small;
    return hn::PromoteTo(
        d, hn::PromoteTo(hn::Rebind<std::int32_t, Reals>(), hn::LoadU(small, coefficients + at)));
  };
  // With w for node 2's twiddle, node 1's is w^2 and node 3's is w^3, while w^4 is -1.
  const Real once = twiddles.ofNode(2);
  const Real twice = twiddles.ofNode(1);
  const Real thrice = twiddles.ofNode(3);
  constexpr std::size_t kQuarter = kDegree / 4;
  for (std::size_t at = 0; at < kQuarter; at += kLanes) {
    const Real first = load(at);
    const Real second = load(at + kQuarter);
    const Real third = load(at + (2 * kQuarter));
    const Real fourth = load(at + (3 * kQuarter));
    const Real lowEven = hn::MulAdd(third, twice, first);
    const Real highEven = hn::NegMulAdd(third, twice, first);
    const Real lowOdd = hn::MulAdd(fourth, thrice, hn::Mul(second, once));
    const Real highOdd = hn::MulAdd(fourth, once, hn::Mul(second, thrice));
    hn::Store(hn::Add(lowEven, lowOdd), d, values + at);
    hn::Store(hn::Sub(lowEven, lowOdd), d, values + at + kQuarter);
    hn::Store(hn::Add(highEven, highOdd), d, values + at + (2 * kQuarter));
    hn::Store(hn::Sub(highEven, highOdd), d, values + at + (3 * kQuarter));
  }
}

const Twiddles& forwardTwiddles() {
  static const Twiddles twiddles(findRoot());
  return twiddles;
}

void forwardImpl(double* polynomial) {
  const Twiddles& twiddles = forwardTwiddles();
  for (std::size_t quarter = kDegree / 4; quarter >= kLeastQuarter; quarter /= 4) {
    twoStages<Direction::Forward>(polynomial, quarter, twiddles);
  }
  innerStages<Direction::Forward>(polynomial, twiddles);
}

void addRingProductImpl(const std::int16_t* coefficients, const double* factor, double* scratch,
                        double* sum) {
  const Reals d;
  const Twiddles& twiddles = forwardTwiddles();
  smallStages(coefficients, scratch, twiddles);
  for (std::size_t quarter = kDegree / 16; quarter >= kLeastQuarter; quarter /= 4) {
    twoStages<Direction::Forward>(scratch, quarter, twiddles);
  }
  innerStages<Direction::Forward>(scratch, twiddles, [&](Real value, std::size_t at) HWY_ATTR {
    hn::Store(hn::Add(hn::Load(d, sum + at), timesMod(value, hn::Load(d, factor + at))), d, sum + at);
  });
}

void inverseImpl(double* values) {
  static const Twiddles twiddles(inverseMod(findRoot()));
  innerStages<Direction::Inverse>(values, twiddles);
  for (std::size_t quarter = kLeastQuarter; quarter < kDegree; quarter *= 4) {
    twoStages<Direction::Inverse>(values, quarter, twiddles);
  }
}

void scaleImpl(double* polynomial, std::uint64_t factor) {
  const Reals d;
  const Real factors = splat(centered(factor));
  for (std::size_t at = 0; at < kDegree; at += kLanes) {
    hn::Store(timesMod(hn::Load(d, polynomial + at), factors), d, polynomial + at);
  }
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(forwardImpl);
HWY_EXPORT(inverseImpl);
HWY_EXPORT(addRingProductImpl);
HWY_EXPORT(scaleImpl);

void ntt::forward(double* polynomial) { HWY_DYNAMIC_DISPATCH(forwardImpl)(polynomial); }

void ntt::inverse(double* values) { HWY_DYNAMIC_DISPATCH(inverseImpl)(values); }

void ntt::addProduct(const std::int16_t* coefficients, const double* factor, double* scratch, double* sum) {
  HWY_DYNAMIC_DISPATCH(addRingProductImpl)(coefficients, factor, scratch, sum);
}

void ntt::scale(double* polynomial, std::uint64_t factor) {
  HWY_DYNAMIC_DISPATCH(scaleImpl)(polynomial, factor);
}

}  // namespace sotto
#endif
