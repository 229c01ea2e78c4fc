// The product kernel. Highway compiles this file once for each instruction set.

// With these two passes GCC spills the sums from their registers, and the kernel runs at a third of the
// speed.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-pre", "no-tree-ter")
#endif

#include "shared/native/product.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shared/native/product.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "shared/native/pair_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

constexpr std::size_t kLanes = hn::MaxLanes(Words());
constexpr std::size_t kTileColumns = 2 * kLanes;
/// The pairs of rows taken at a time: two panels of them fill 24 KiB of the first-level cache.
constexpr std::size_t kChunkPairs = 192;
/// The pairs in one cache line of a query.
constexpr std::size_t kPairsPerLine = kCacheLineBytes / (2 * sizeof(std::int32_t));
constexpr std::size_t kSteps = kChunkPairs / kPairsPerLine;

static_assert(kQueriesPerBlock % kTileQueries == 0 && PackedMatrix::kColumnMultiple % kTileColumns == 0);

HWY_INLINE void addLimbSums(const Sum& low, const Sum& high, std::uint32_t* out) {
  const hn::RebindToUnsigned<Words> d;
  const auto lows = hn::BitCast(d, total(low));
  const auto highs = hn::BitCast(d, total(high));
  hn::StoreU(hn::Add(hn::LoadU(d, out), hn::Add(lows, hn::ShiftLeft<16>(highs))), d, out);
}

/// The part of the matrix that one tile reads.
struct Strip {
  const std::int16_t* left;
  const std::int16_t* right;
  std::size_t firstPair;
  std::size_t pairs;
};

/// What a tile prefetches, a step at a time for each line that it reads of its queries. Too many queries are
/// read side by side for the processor to see the pattern itself, and the next strip is far from this one.
struct Ahead {
  /// In each query, counted from the strip's first pair.
  std::size_t limb;
  std::size_t limbStep;
  /// In the next strip.
  const std::int16_t* left;
  const std::int16_t* right;
  std::size_t valueStep;
};

HWY_INLINE hn::Vec<Limbs> lineAt(const std::int16_t* panel, std::size_t pair) {
  return hn::Load(Limbs(), panel + (pair * PackedMatrix::kLineValues));
}

HWY_INLINE hn::Vec<Limbs> spread(std::int32_t limbs) { return hn::BitCast(Limbs(), hn::Set(Words(), limbs)); }

/// Writes minus the cross term of each of the strip's columns. It costs little beside a block's tiles, and
/// brings the strip into the cache for them.
void negateCrossTerms(const Strip& strip, std::int32_t* out) {
  Sum left = zeroSum();
  Sum right = zeroSum();
  for (std::size_t pair = 0; pair + 1 < strip.pairs; pair += 2) {
    accumulate(left, lineAt(strip.left, pair), lineAt(strip.left, pair + 1));
    accumulate(right, lineAt(strip.right, pair), lineAt(strip.right, pair + 1));
  }
  hn::Store(hn::Neg(total(left)), Words(), out);
  hn::Store(hn::Neg(total(right)), Words(), out + kLanes);
}

/// With Winograd's method, `highStart` is from negateCrossTerms, and the queries' cross terms stay in the
/// sums.
template <std::size_t Queries, ProductMethod Method>
HWY_NOINLINE void addTile(const std::int32_t* const* queries, const Strip& strip, Ahead ahead,
                          const std::int32_t* highStart, std::uint32_t* sums, std::size_t stride) {
  // Row 2q is for query q's low limbs, and row 2q + 1 for its high ones. The loops over these arrays must be
  // unrolled for them to live in registers.
  Sum left[2 * Queries];
  Sum right[2 * Queries];
  const std::int32_t* limbs[Queries];
  HWY_UNROLL(12)
  for (std::size_t row = 0; row < 2 * Queries; ++row) {
    left[row] = right[row] = zeroSum();
    limbs[row / 2] = queries[row / 2] + (2 * strip.firstPair);
  }
  std::size_t nextValue = 0;
  const auto prefetchAt = [&](std::size_t pair) HWY_ATTR {
    if (pair % kPairsPerLine == 0) {
      HWY_UNROLL(6)
      for (std::size_t query = 0; query < Queries; ++query) {
        hwy::Prefetch(limbs[query] + ahead.limb);
      }
      ahead.limb += ahead.limbStep;
      hwy::Prefetch(ahead.left + nextValue);
      hwy::Prefetch(ahead.right + nextValue);
      nextValue += ahead.valueStep;
    }
  };
  std::size_t pair = 0;
  if constexpr (Method == ProductMethod::Winograd) {
    HWY_UNROLL(6)
    for (std::size_t query = 0; query < Queries; ++query) {
      left[(2 * query) + 1].first = hn::Load(Words(), highStart);
      right[(2 * query) + 1].first = hn::Load(Words(), highStart + kLanes);
    }
    for (; pair + 1 < strip.pairs; pair += 2) {
      prefetchAt(pair);
      const auto leftValues = lineAt(strip.left, pair);
      const auto rightValues = lineAt(strip.right, pair);
      const auto nextLeft = lineAt(strip.left, pair + 1);
      const auto nextRight = lineAt(strip.right, pair + 1);
      HWY_UNROLL(6)
      for (std::size_t query = 0; query < Queries; ++query) {
        const std::int32_t* four = limbs[query] + (2 * pair);
        const auto low = spread(four[0]);
        accumulate(left[2 * query], low, leftValues);
        accumulate(right[2 * query], low, rightValues);
        const auto high = spread(four[1]);
        const auto nextHigh = spread(four[3]);
        accumulateCrossed(left[(2 * query) + 1], high, nextHigh, leftValues, nextLeft);
        accumulateCrossed(right[(2 * query) + 1], high, nextHigh, rightValues, nextRight);
        const auto nextLow = spread(four[2]);
        accumulate(left[2 * query], nextLow, nextLeft);
        accumulate(right[2 * query], nextLow, nextRight);
      }
    }
  }
  for (; pair < strip.pairs; ++pair) {
    prefetchAt(pair);
    const auto leftValues = lineAt(strip.left, pair);
    const auto rightValues = lineAt(strip.right, pair);
    HWY_UNROLL(12)
    for (std::size_t row = 0; row < 2 * Queries; ++row) {
      const auto both = spread(limbs[row / 2][(2 * pair) + (row % 2)]);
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

/// Covers the queries with tiles of this height, and what is left over with a lower, plain one.
template <std::size_t Queries, ProductMethod Method>
void addTiles(std::span<const std::int32_t* const> queries, const Strip& strip, Ahead ahead,
              std::uint32_t* sums, std::size_t stride) {
  HWY_ALIGN std::int32_t highStart[kTileColumns] = {};
  if constexpr (Method == ProductMethod::Winograd) {
    negateCrossTerms(strip, highStart);
  }
  for (; queries.size() >= Queries; queries = queries.subspan(Queries), sums += Queries * stride) {
    addTile<Queries, Method>(queries.data(), strip, ahead, highStart, sums, stride);
    ahead.left += kSteps * ahead.valueStep;
    ahead.right += kSteps * ahead.valueStep;
  }
  if constexpr (Queries > 1) {
    addTiles<Queries - 1, ProductMethod::Plain>(queries, strip, ahead, sums, stride);
  }
}

/// The strip of the chunk at `pair`. Past the last chunk, it is an empty one.
Strip stripAt(const PackedMatrix& matrix, std::size_t pair, std::size_t index) {
  const std::size_t first = std::min(pair, matrix.pairs());
  return {.left = matrix.at(first, index * kTileColumns),
          .right = matrix.at(first, (index * kTileColumns) + kLanes),
          .firstPair = first,
          .pairs = std::min(kChunkPairs, matrix.pairs() - first)};
}

template <ProductMethod Method>
void addStrips(std::span<const std::int32_t* const> queries, const PackedMatrix& matrix,
               std::uint32_t* sums) {
  const std::size_t strips = divideUp(matrix.columns(), kTileColumns);
  const std::size_t tiles = divideUp(queries.size(), kTileQueries);
  for (std::size_t pair = 0; pair < matrix.pairs(); pair += kChunkPairs) {
    const Strip nextChunk = stripAt(matrix, pair + kChunkPairs, 0);
    for (std::size_t index = 0; index < strips; ++index) {
      const Strip strip = stripAt(matrix, pair, index);
      const Strip next = index + 1 < strips ? stripAt(matrix, pair, index + 1) : nextChunk;
      // Each strip fetches its share of the queries' next chunk, and each tile its share of the next strip,
      // so that the demand on memory is even.
      const Ahead ahead{.limb = (2 * strip.pairs) + (2 * nextChunk.pairs * index / strips),
                        .limbStep = 2 * nextChunk.pairs / strips / kSteps,
                        .left = next.left,
                        .right = next.right,
                        .valueStep = next.pairs * PackedMatrix::kLineValues / tiles / kSteps};
      addTiles<kTileQueries, Method>(queries, strip, ahead, sums + (index * kTileColumns),
                                     matrix.paddedColumns());
    }
  }
}

/// For 1 to kQueriesPerBlock queries.
void addBlockImpl(std::span<const PackedQuery* const> queries, std::size_t first, const PackedMatrix& matrix,
                  std::uint32_t* sums, ProductMethod method) {
  std::array<const std::int32_t*, kQueriesPerBlock> starts{};
  const auto limbs = std::span(starts).first(queries.size());
  std::ranges::transform(queries, limbs.begin(),
                         [&](const PackedQuery* query) { return query->from(first); });
  const std::size_t inWholeTiles = queries.size() / kTileQueries * kTileQueries;
  if (method == ProductMethod::Plain || inWholeTiles == 0) {
    addStrips<ProductMethod::Plain>(limbs, matrix, sums);
    return;
  }
  // All terms are fetched before any is used, so that their cache misses overlap.
  std::array<std::uint32_t, kQueriesPerBlock> terms{};
  std::ranges::transform(queries.first(inWholeTiles), terms.begin(), [&](const PackedQuery* query) {
    return std::uint32_t{query->crossTerm(first, first + (matrix.pairs() / 2 * 4))} << 16;
  });
  for (std::size_t query = 0; query < inWholeTiles; ++query) {
    const std::uint32_t term = terms.at(query);
    for (std::uint32_t& sum : std::span(sums + (query * matrix.paddedColumns()), matrix.paddedColumns())) {
      sum -= term;
    }
  }
  addStrips<ProductMethod::Winograd>(limbs, matrix, sums);
}

ProductMethod bestMethodImpl() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  // Zen 5, the first of AMD's with VP2INTERSECT, has four vector adders and two multipliers. Where both share
  // the same ports, as on Intel's cores, the extra instructions would only cost time.
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512vp2intersect")) {
    return ProductMethod::Winograd;
  }
#endif
  return ProductMethod::Plain;
}

const char* instructionSetImpl() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(addBlockImpl);
HWY_EXPORT(bestMethodImpl);
HWY_EXPORT(instructionSetImpl);

ProductMethod bestProductMethod() { return HWY_DYNAMIC_DISPATCH(bestMethodImpl)(); }

void addProduct(std::span<const PackedQuery* const> queries, std::size_t first, const PackedMatrix& matrix,
                std::uint32_t* sums, ProductMethod method) {
  for (std::size_t done = 0; done < queries.size(); done += kQueriesPerBlock) {
    const auto block = queries.subspan(done, std::min(kQueriesPerBlock, queries.size() - done));
    HWY_DYNAMIC_DISPATCH(addBlockImpl)(block, first, matrix, sums + (done * matrix.paddedColumns()), method);
  }
}

const char* productInstructionSet() { return HWY_DYNAMIC_DISPATCH(instructionSetImpl)(); }

}  // namespace sotto
#endif
