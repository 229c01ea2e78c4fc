// The product's inner loop: a few queries times a few vectors of columns, with all the sums in registers.
// Highway includes this file once for each instruction set.

#if defined(SOTTO_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SOTTO_TILE_INL_H
#undef SOTTO_TILE_INL_H
#else
#define SOTTO_TILE_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <array>

#include "shared/native/pair_sum-inl.h"
#include "shared/native/product.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

inline constexpr std::size_t kLanes = hn::MaxLanes(Words());
/// A tile keeps a sum for each limb of each of its queries in each of its vectors. That takes 18 of AVX-512's
/// 32 registers, or 12 of 16 elsewhere. (NEON has 32, but needs two for every sum.)
inline constexpr std::size_t kTileQueries = 3;
inline constexpr std::size_t kTileVectors = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 3 : 2;
/// A step reads one cache line of each query, and prefetches once. Longer ones crowd the instruction cache.
inline constexpr std::size_t kStepPairs = kCacheLineBytes / (2 * sizeof(std::int32_t));

struct Tile {
  /// Where each query and each vector of columns starts.
  const std::int32_t* limbs[kTileQueries];
  const std::int16_t* values[kTileVectors];
  std::size_t pairs;
  /// Each column's cross term, or zeros if the method has none.
  std::int32_t* terms;
  std::uint32_t* sums;
  std::size_t sumStride;

  /// What to prefetch of the next queries and the next patch, and how far each step moves on in them.
  const std::int32_t* limbsAhead[kTileQueries];
  std::size_t limbStep;
  const std::int16_t* valuesAhead;
  std::size_t valueStep;
};

/// The first of a patch's Winograd tiles also finds the columns' cross terms, for itself and the others.
enum class Work : std::uint8_t { Plain, Winograd, WinogradAndTerms };

HWY_INLINE hn::Vec<Limbs> lineAt(const std::int16_t* panel, std::size_t pair) {
  return hn::Load(Limbs(), panel + (pair * PackedMatrix::kLineValues));
}

HWY_INLINE hn::Vec<Limbs> spread(std::int32_t limbs) { return hn::BitCast(Limbs(), hn::Set(Words(), limbs)); }

/// A tile's sums. The loops over them must be unrolled for them to live in registers.
template <std::size_t Queries, std::size_t Vectors>
class TileSums {
 public:
  HWY_INLINE TileSums() {
    HWY_UNROLL(9)
    for (std::size_t at = 0; at < Queries * Vectors; ++at) {
      low_[at] = high_[at] = terms_[at % Vectors] = zeroSum();
    }
  }

  HWY_INLINE void addPair(const Tile& tile, std::size_t pair) {
    hn::Vec<Limbs> values[Vectors];
    load(tile, pair, values);
    HWY_UNROLL(3)
    for (std::size_t query = 0; query < Queries; ++query) {
      const std::int32_t* limbs = tile.limbs[query] + (2 * pair);
      addRow(&low_[query * Vectors], spread(limbs[0]), values);
      addRow(&high_[query * Vectors], spread(limbs[1]), values);
    }
  }

  /// By Winograd's identity, so the cross terms end up in the high limbs' sums.
  template <bool WithTerms>
  HWY_INLINE void addTwoPairs(const Tile& tile, std::size_t pair) {
    hn::Vec<Limbs> values[Vectors];
    hn::Vec<Limbs> nextValues[Vectors];
    load(tile, pair, values);
    load(tile, pair + 1, nextValues);
    if constexpr (WithTerms) {
      HWY_UNROLL(3)
      for (std::size_t at = 0; at < Vectors; ++at) {
        accumulate(terms_[at], values[at], nextValues[at]);
      }
    }
    HWY_UNROLL(3)
    for (std::size_t query = 0; query < Queries; ++query) {
      const std::int32_t* limbs = tile.limbs[query] + (2 * pair);
      const auto low = spread(limbs[0]);
      const auto high = spread(limbs[1]);
      const auto nextHigh = spread(limbs[3]);
      HWY_UNROLL(3)
      for (std::size_t at = 0; at < Vectors; ++at) {
        accumulate(low_[(query * Vectors) + at], low, values[at]);
        accumulateCrossed(high_[(query * Vectors) + at], high, nextHigh, values[at], nextValues[at]);
      }
      addRow(&low_[query * Vectors], spread(limbs[2]), nextValues);
    }
  }

  HWY_INLINE void storeTerms(std::int32_t* terms) const {
    HWY_UNROLL(3)
    for (std::size_t at = 0; at < Vectors; ++at) {
      hn::Store(total(terms_[at]), Words(), terms + (at * kLanes));
    }
  }

  HWY_INLINE void addTo(const Tile& tile) const {
    const hn::RebindToUnsigned<Words> d;
    HWY_UNROLL(9)
    for (std::size_t at = 0; at < Queries * Vectors; ++at) {
      const std::size_t column = at % Vectors * kLanes;
      std::uint32_t* out = tile.sums + (at / Vectors * tile.sumStride) + column;
      const auto term = hn::BitCast(d, hn::Load(Words(), tile.terms + column));
      const auto high = hn::ShiftLeft<16>(hn::Sub(hn::BitCast(d, total(high_[at])), term));
      hn::StoreU(hn::Add(hn::LoadU(d, out), hn::Add(hn::BitCast(d, total(low_[at])), high)), d, out);
    }
  }

 private:
  static HWY_INLINE void load(const Tile& tile, std::size_t pair, hn::Vec<Limbs>* values) {
    HWY_UNROLL(3)
    for (std::size_t at = 0; at < Vectors; ++at) {
      values[at] = lineAt(tile.values[at], pair);
    }
  }

  static HWY_INLINE void addRow(Sum* sums, hn::Vec<Limbs> limbs, const hn::Vec<Limbs>* values) {
    HWY_UNROLL(3)
    for (std::size_t at = 0; at < Vectors; ++at) {
      accumulate(sums[at], limbs, values[at]);
    }
  }

  Sum low_[Queries * Vectors];
  Sum high_[Queries * Vectors];
  Sum terms_[Vectors];
};

/// Winograd's method covers the whole steps only.
template <std::size_t Queries, std::size_t Vectors, Work Kind>
HWY_NOINLINE void addTile(const Tile& start) {
  TileSums<Queries, Vectors> sums;
  for (std::size_t pair = start.pairs / kStepPairs * kStepPairs; pair < start.pairs; ++pair) {
    sums.addPair(start, pair);
  }
  Tile tile = start;
  std::size_t limbOffset = 0;
  for (std::size_t steps = tile.pairs / kStepPairs; steps > 0; --steps) {
    HWY_UNROLL(3)
    for (const std::int32_t* ahead : tile.limbsAhead) {
      hwy::Prefetch(ahead + limbOffset);
    }
    limbOffset += tile.limbStep;
    hwy::Prefetch(tile.valuesAhead);
    tile.valuesAhead += tile.valueStep;
#if !HWY_IS_ASAN  // With its checks, the unrolled loop takes a minute to compile.
    HWY_UNROLL(4)
#endif
    for (std::size_t pair = 0; pair < kStepPairs; pair += 2) {
      if constexpr (Kind == Work::Plain) {
        sums.addPair(tile, pair);
        sums.addPair(tile, pair + 1);
      } else {
        sums.template addTwoPairs<Kind == Work::WinogradAndTerms>(tile, pair);
      }
    }
    HWY_UNROLL(3)
    for (std::size_t query = 0; query < Queries; ++query) {
      tile.limbs[query] += 2 * kStepPairs;
    }
    HWY_UNROLL(3)
    for (std::size_t at = 0; at < Vectors; ++at) {
      tile.values[at] += kStepPairs * PackedMatrix::kLineValues;
    }
  }
  if constexpr (Kind == Work::WinogradAndTerms) {
    sums.storeTerms(start.terms);
  }
  sums.addTo(start);
}

template <std::size_t Vectors, Work Kind>
void addTileOf(std::size_t queries, const Tile& tile) {
  // NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is constexpr.
  static constexpr std::array<void (*)(const Tile&), kTileQueries> kByHeight{
      addTile<1, Vectors, Kind>, addTile<2, Vectors, Kind>, addTile<3, Vectors, Kind>};
  kByHeight.at(queries - 1)(tile);
}

/// With Winograd's method, the tile that `isFirst` in its columns must have kTileQueries queries.
template <std::size_t Vectors>
void addTileBy(ProductMethod method, bool isFirst, std::size_t queries, const Tile& tile) {
  if (method == ProductMethod::Plain) {
    addTileOf<Vectors, Work::Plain>(queries, tile);
  } else if (isFirst) {
    addTile<kTileQueries, Vectors, Work::WinogradAndTerms>(tile);
  } else {
    addTileOf<Vectors, Work::Winograd>(queries, tile);
  }
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
