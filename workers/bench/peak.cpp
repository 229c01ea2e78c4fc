// sotto-peak: how fast this core runs the product's multiply and add instructions when no memory is involved.
// It prints, as JSON, the 16-bit multiply-adds a second for each instruction set, the best first. Under
// "product" it gives those that the product's own mix of instructions stands for, whichever method it uses.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>

#include "shared/native/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/bench/peak.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "shared/native/pair_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

/// Costs no instruction, but keeps the compiler from knowing the value or moving it out of its register.
template <typename Vector>
HWY_INLINE void hide([[maybe_unused]] Vector& vector) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  asm volatile("" : "+v"(vector.raw));
#elif HWY_TARGET_IS_NEON
  asm volatile("" : "+w"(vector.raw));
#else
  hwy::PreventElision(vector);
#endif
}

/// Returns the number of multiply-adds done, or stood for. It fills most registers with independent sums,
/// and a round is four rows of each.
template <ProductMethod Method>
std::size_t spin(std::size_t rounds) {
  constexpr std::size_t kSums = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 24 : 12;
  Sum sums[kSums];
  HWY_UNROLL(24)
  for (Sum& sum : sums) {
    sum = zeroSum();
  }
  auto limbs = hn::Iota(Limbs(), 12345);
  auto values = hn::Iota(Limbs(), -100);
  auto nextValues = hn::Iota(Limbs(), 7);
  hide(values);
  hide(nextValues);
  for (std::size_t round = 0; round < rounds; ++round) {
    HWY_UNROLL(48)
    for (std::size_t step = 0; step < 2 * kSums; ++step) {
      Sum& sum = sums[step % kSums];
      hide(limbs);
      // Odd sums are the high limbs'. Half of them take their one turn in each pass.
      if (Method == ProductMethod::Plain || step % 2 == 0) {
        accumulate(sum, limbs, values);
      } else if (step / 2 % 2 == step / kSums) {
        accumulateCrossed(sum, limbs, limbs, values, nextValues);
      }
      hide(sum.first);
    }
  }
  HWY_UNROLL(24)
  for (const Sum& sum : sums) {
    auto result = total(sum);
    hide(result);
  }
  return rounds * 2 * kSums * hn::Lanes(Limbs());
}

std::size_t spinImpl(std::size_t rounds, ProductMethod method) {
  return method == ProductMethod::Plain ? spin<ProductMethod::Plain>(rounds)
                                        : spin<ProductMethod::Winograd>(rounds);
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(spinImpl);

namespace {

double multiplyAddsPerSecond(ProductMethod method) {
  using Clock = std::chrono::steady_clock;
  constexpr std::size_t kRounds = 100'000;
  constexpr std::chrono::milliseconds kDuration{100};
  HWY_DYNAMIC_DISPATCH(spinImpl)(kRounds, method);
  const auto start = Clock::now();
  std::size_t done = 0;
  while (Clock::now() - start < kDuration) {
    done += HWY_DYNAMIC_DISPATCH(spinImpl)(kRounds, method);
  }
  return static_cast<double>(done) / std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace
}  // namespace sotto

int main() {
  std::cout << "{\"product\":" << sotto::multiplyAddsPerSecond(sotto::bestProductMethod());
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::cout << ",\"" << hwy::TargetName(target)
              << "\":" << sotto::multiplyAddsPerSecond(sotto::ProductMethod::Plain);
  }
  std::cout << "}\n";
}
#endif
