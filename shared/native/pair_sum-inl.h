// The one operation that the product is made of: multiply 16-bit values, and add them in pairs to 32-bit
// sums. It is vpdpwssd with VNNI, vpmaddwd and vpaddd on other x86, smlal and smlal2 on NEON, and
// i32x4.dot_i16x8_s and an add in wasm. Highway includes this file once for each instruction set.

#if defined(SOTTO_PAIR_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SOTTO_PAIR_SUM_INL_H
#undef SOTTO_PAIR_SUM_INL_H
#else
#define SOTTO_PAIR_SUM_INL_H
#endif

#include <hwy/highway.h>

#include "shared/native/packed.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<std::int32_t, PackedMatrix::kPanelColumns>;
using Limbs = hn::Repartition<std::int16_t, Words>;

/// A running sum of products of pairs. Some instruction sets keep it in two parts; others leave one unused.
struct Sum {
  hn::Vec<Words> first;
  hn::Vec<Words> second;
};

HWY_INLINE Sum zeroSum() { return {.first = hn::Zero(Words()), .second = hn::Zero(Words())}; }

HWY_INLINE void accumulate(Sum& sum, hn::Vec<Limbs> limbs, hn::Vec<Limbs> values) {
#if HWY_TARGET == HWY_AVX3_DL && HWY_COMPILER_GCC_ACTUAL
  // Given the intrinsic, GCC copies the sums from register to register, and spills some.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.first.raw) : "v"(limbs.raw), "v"(values.raw));
#else
  sum.first = hn::ReorderWidenMulAccumulate(Words(), limbs, values, sum.first, sum.second);
#endif
}

/// Winograd's identity, for four rows in one multiplication: (h0 + t2)(h2 + t0) + (h1 + t3)(h3 + t1) is the
/// inner product of h and t, plus the cross terms h0 h2 + h1 h3 and t0 t2 + t1 t3. The additions wrap, so
/// only the sum's low 16 bits are right, which is all that counts of a high limb's.
HWY_INLINE void accumulateCrossed(Sum& sum, hn::Vec<Limbs> limbs, hn::Vec<Limbs> nextLimbs,
                                  hn::Vec<Limbs> values, hn::Vec<Limbs> nextValues) {
  accumulate(sum, hn::Add(limbs, nextValues), hn::Add(nextLimbs, values));
}

HWY_INLINE hn::Vec<Words> total(const Sum& sum) { return hn::RearrangeToOddPlusEven(sum.first, sum.second); }

}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
