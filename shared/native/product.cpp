// The product kernel. Highway compiles this file once for each instruction set.

// With these two passes GCC spills the sums from their registers, and the kernel runs at a third of the
// speed.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-pre", "no-tree-ter")
#endif

#include "shared/native/product.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shared/native/product.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<std::int32_t, PackedMatrix::kPanelColumns>;
using Limbs = hn::Repartition<std::int16_t, Words>;

constexpr std::size_t kLanes = hn::MaxLanes(Words());
/// A tile is two vectors wide, and each of its queries keeps a sum for each limb in each vector. That fills
/// 24 of AVX-512's 32 registers, or 12 of 16 elsewhere. (NEON has 32, but needs two for every sum.)
constexpr std::size_t kTileQueries = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 6 : 3;
constexpr std::size_t kTileColumns = 2 * kLanes;
/// The pairs of rows taken at a time: two panels of them fill 24 KiB of the first-level cache.
constexpr std::size_t kChunkPairs = 192;

static_assert(kQueriesPerBlock % kTileQueries == 0 && PackedMatrix::kColumnMultiple % kTileColumns == 0);

/// A running sum of products of pairs. Some instruction sets keep it in two parts; others leave one unused.
struct Sum {
  hn::Vec<Words> first;
  hn::Vec<Words> second;
};

HWY_INLINE void accumulate(Sum& sum, hn::Vec<Limbs> limbs, hn::Vec<Limbs> values) {
  sum.first = hn::ReorderWidenMulAccumulate(Words(), limbs, values, sum.first, sum.second);
}

HWY_INLINE void addLimbSums(const Sum& low, const Sum& high, std::uint32_t* out) {
  const hn::RebindToUnsigned<Words> d;
  const auto lows = hn::BitCast(d, hn::RearrangeToOddPlusEven(low.first, low.second));
  const auto highs = hn::BitCast(d, hn::RearrangeToOddPlusEven(high.first, high.second));
  hn::StoreU(hn::Add(hn::LoadU(d, out), hn::Add(lows, hn::ShiftLeft<16>(highs))), d, out);
}

/// The part of the matrix that one tile reads.
struct Strip {
  const std::int16_t* left;
  const std::int16_t* right;
  std::size_t firstPair;
  std::size_t pairs;
};

template <std::size_t Queries>
HWY_NOINLINE void addTile(const std::int32_t* const* queries, const Strip& strip, std::uint32_t* sums,
                          std::size_t stride) {
  // Row 2q is for query q's low limbs, and row 2q + 1 for its high ones. The loops over these arrays must be
  // unrolled for them to live in registers.
  Sum left[2 * Queries];
  Sum right[2 * Queries];
  const std::int32_t* limbs[Queries];
  HWY_UNROLL(12)
  for (std::size_t row = 0; row < 2 * Queries; ++row) {
    left[row] = right[row] = {.first = hn::Zero(Words()), .second = hn::Zero(Words())};
    limbs[row / 2] = queries[row / 2] + (2 * strip.firstPair);
  }
  for (std::size_t pair = 0; pair < strip.pairs; ++pair) {
    const auto leftValues = hn::Load(Limbs(), strip.left + (pair * PackedMatrix::kLineValues));
    const auto rightValues = hn::Load(Limbs(), strip.right + (pair * PackedMatrix::kLineValues));
    HWY_UNROLL(12)
    for (std::size_t row = 0; row < 2 * Queries; ++row) {
      const auto both = hn::BitCast(Limbs(), hn::Set(Words(), limbs[row / 2][(2 * pair) + (row % 2)]));
      accumulate(left[row], both, leftValues);
      accumulate(right[row], both, rightValues);
    }
  }
  HWY_UNROLL(6)
  for (std::size_t query = 0; query < Queries; ++query) {
    addLimbSums(left[2 * query], left[(2 * query) + 1], sums + (query * stride));
    addLimbSums(right[2 * query], right[(2 * query) + 1], sums + (query * stride) + kLanes);
  }
}

/// Covers the queries with tiles of this height, and what is left over with a lower one.
template <std::size_t Queries>
void addTiles(std::span<const std::int32_t* const> queries, const Strip& strip, std::uint32_t* sums,
              std::size_t stride) {
  for (; queries.size() >= Queries; queries = queries.subspan(Queries), sums += Queries * stride) {
    addTile<Queries>(queries.data(), strip, sums, stride);
  }
  if constexpr (Queries > 1) {
    addTiles<Queries - 1>(queries, strip, sums, stride);
  }
}

void addProductImpl(std::span<const std::int32_t* const> queries, const PackedMatrix& matrix,
                    std::uint32_t* sums) {
  for (std::size_t pair = 0; pair < matrix.pairs(); pair += kChunkPairs) {
    for (std::size_t column = 0; column < matrix.columns(); column += kTileColumns) {
      const Strip strip{.left = matrix.at(pair, column),
                        .right = matrix.at(pair, column + kLanes),
                        .firstPair = pair,
                        .pairs = std::min(kChunkPairs, matrix.pairs() - pair)};
      addTiles<kTileQueries>(queries, strip, sums + column, matrix.paddedColumns());
    }
  }
}

const char* instructionSetImpl() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(addProductImpl);
HWY_EXPORT(instructionSetImpl);

void addProduct(std::span<const std::int32_t* const> queries, const PackedMatrix& matrix,
                std::uint32_t* sums) {
  if (!queries.empty()) {
    HWY_DYNAMIC_DISPATCH(addProductImpl)(queries, matrix, sums);
  }
}

const char* productInstructionSet() { return HWY_DYNAMIC_DISPATCH(instructionSetImpl)(); }

}  // namespace sotto
#endif
