// One pass over a query, since every byte that clients upload goes through it. Highway compiles this file
// once for each instruction set.
#include "shared/native/limbs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shared/native/limbs.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void splitRunsImpl(const std::uint8_t* words, std::size_t runs, std::int32_t* limbs, std::uint16_t* terms) {
  const hn::CappedTag<std::int32_t, 16> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  const hn::Repartition<std::uint16_t, decltype(d)> shorts;
  const auto sign = hn::Set(d, 0x8000);
  const auto firstHighs = hn::BitCast(shorts, hn::Dup128VecFromValues(d, 0, -1, 0, 0));
  auto products = hn::Zero(shorts);
  for (std::size_t run = 0; run < runs; ++run) {
    for (std::size_t at = run * kRunWords; at < (run + 1) * kRunWords; at += hn::Lanes(d)) {
      const auto given = hn::BitCast(d, hn::LoadU(bytes, words + (at * sizeof(std::int32_t))));
      // A low limb that reads as negative borrows 2^16, which the high limb pays back.
      const auto paid = hn::BitCast(shorts, hn::Xor(hn::Add(given, sign), sign));
      const auto paired = hn::BitCast(d, hn::Per4LaneBlockShuffle<3, 1, 2, 0>(paid));
      hn::StoreU(paired, d, limbs + at);
      products =
          hn::MulAdd(hn::BitCast(shorts, paired), hn::BitCast(shorts, hn::Shuffle1032(paired)), products);
    }
    terms[run] = hn::ReduceSum(shorts, hn::And(products, firstHighs));
  }
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(splitRunsImpl);

void splitRuns(const std::uint8_t* words, std::size_t runs, std::int32_t* limbs, std::uint16_t* terms) {
  HWY_DYNAMIC_DISPATCH(splitRunsImpl)(words, runs, limbs, terms);
}

}  // namespace sotto
#endif
