// Highway compiles this file once for each instruction set.

// As in the product kernel, these two passes would spill the sums from their registers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-pre", "no-tree-ter")
#endif

#include "workers/src/helpers/combine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/src/helpers/combine.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A tile of sums is this high and two vectors wide, which fits 16 registers.
constexpr std::size_t kTileRows = 5;
static_assert(kCheckRows % kTileRows == 0);

void addCombinationsImpl(std::span<const Factors> factors, const std::uint32_t* rows, std::size_t length,
                         std::uint32_t* sums, std::size_t stride) {
  const hn::CappedTag<std::uint32_t, kCombineMultiple / 2> d;
  const std::size_t lanes = hn::Lanes(d);
  for (std::size_t column = 0; column < length; column += 2 * lanes) {
    for (std::size_t top = 0; top < kCheckRows; top += kTileRows) {
      std::uint32_t* tile = sums + (top * stride) + column;
      hn::Vec<decltype(d)> left[kTileRows];
      hn::Vec<decltype(d)> right[kTileRows];
      HWY_UNROLL(5)
      for (std::size_t row = 0; row < kTileRows; ++row) {
        left[row] = hn::LoadU(d, tile + (row * stride));
        right[row] = hn::LoadU(d, tile + (row * stride) + lanes);
      }
      const std::uint32_t* words = rows + column;
      for (const Factors& secret : factors) {
        const auto leftWords = hn::LoadU(d, words);
        const auto rightWords = hn::LoadU(d, words + lanes);
        HWY_UNROLL(5)
        for (std::size_t row = 0; row < kTileRows; ++row) {
          const auto factor = hn::Set(d, secret[top + row]);
          left[row] = hn::MulAdd(factor, leftWords, left[row]);
          right[row] = hn::MulAdd(factor, rightWords, right[row]);
        }
        words += length;
      }
      HWY_UNROLL(5)
      for (std::size_t row = 0; row < kTileRows; ++row) {
        hn::StoreU(left[row], d, tile + (row * stride));
        hn::StoreU(right[row], d, tile + (row * stride) + lanes);
      }
    }
  }
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(addCombinationsImpl);

void addCombinations(std::span<const Factors> factors, const std::uint32_t* rows, std::size_t length,
                     std::uint32_t* sums, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(addCombinationsImpl)(factors, rows, length, sums, stride);
}

}  // namespace sotto
#endif
