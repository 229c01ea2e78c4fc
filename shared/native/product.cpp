// Cuts the product into tiles. Highway compiles this file once for each instruction set.
//
// The matrix is taken a patch at a time, which stays in the second-level cache while all the queries pass.
// Each query is then read in runs of 4 KiB, since every jump in memory costs a walk of the page tables.

// With the first three passes GCC spills a tile's sums from their registers, and it runs at a third of the
// speed. The last one costs an instruction for each address.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-pre", "no-tree-ter", "no-tree-reassoc", "no-ivopts")
#endif

#include "shared/native/product.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shared/native/product.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

#include "shared/native/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

/// A patch of this size takes 192 KiB.
constexpr std::size_t kPatchPairs = 512;
constexpr std::size_t kPatchColumns = 96;
constexpr std::size_t kPatchSteps = kPatchPairs / kStepPairs;

static_assert(kQueriesPerBlock % kTileQueries == 0 && kPatchColumns % (kTileVectors * kLanes) == 0);

struct Patch {
  std::size_t firstPair;
  std::size_t pairs;
  std::size_t firstColumn;
  /// How many vectors wide it is, with enough of the padding to make whole tiles.
  std::size_t vectors;
};

/// Patches are counted row by row. Past the last, they are empty.
Patch patchAt(const PackedMatrix& matrix, std::size_t index) {
  const std::size_t across = divideUp(matrix.columns(), kPatchColumns);
  const std::size_t pair = std::min(index / across * kPatchPairs, matrix.pairs());
  const std::size_t column = index % across * kPatchColumns;
  const std::size_t vectors = divideUp(std::min(kPatchColumns, matrix.columns() - column), kLanes);
  return {.firstPair = pair,
          .pairs = std::min(kPatchPairs, matrix.pairs() - pair),
          .firstColumn = column,
          .vectors = vectors + (kTileVectors == 2 || vectors == 1 ? vectors % 2 : 0)};
}

/// Has the tile prefetch the piece of `patch` with this index, if there is one. A piece is a line a step.
void aimAtPiece(Tile& tile, const PackedMatrix& matrix, const Patch& patch, std::size_t index) {
  const std::size_t panels = divideUp(patch.vectors * kLanes, PackedMatrix::kPanelColumns);
  const std::size_t pair = index / panels * kPatchSteps;
  const bool exists = pair + kPatchSteps <= patch.pairs;
  tile.valuesAhead = matrix.at(patch.firstPair + (exists ? pair : 0),
                               patch.firstColumn + (index % panels * PackedMatrix::kPanelColumns));
  tile.valueStep = exists ? PackedMatrix::kLineValues : 0;
}

void addPatch(std::span<const std::int32_t* const> queries, const PackedMatrix& matrix, const Patch& patch,
              const Patch& next, std::uint32_t* sums, ProductMethod method) {
  static constexpr std::array kByWidth{&addTileBy<2>, &addTileBy<kTileVectors>};
  HWY_ALIGN std::int32_t terms[kPatchColumns] = {};
  const std::size_t strips = divideUp(patch.vectors, kTileVectors);
  const auto limbsOf = [&](std::size_t query, const Patch& within) {
    return queries[std::min(query, queries.size() - 1)] + (2 * within.firstPair);
  };
  Tile tile{};
  tile.pairs = patch.pairs;
  tile.sumStride = matrix.paddedColumns();
  std::size_t piece = 0;
  for (std::size_t first = 0; first < queries.size(); first += kTileQueries) {
    const std::size_t height = std::min(kTileQueries, queries.size() - first);
    const std::size_t firstAhead = (first + height) % queries.size();
    const Patch& ahead = firstAhead == 0 ? next : patch;
    // Each strip fetches its share of the next queries, so that the demand on memory is even.
    const std::size_t share = 2 * ahead.pairs / strips;
    tile.limbStep = share / kPatchSteps;
    for (std::size_t strip = 0, vector = 0; strip < strips; ++strip) {
      // Four vectors go as two and two, never three and one.
      const std::size_t width = (patch.vectors - vector) / (strips - strip);
      for (std::size_t at = 0; at < kTileQueries; ++at) {
        tile.limbs[at] = limbsOf(first + at, patch);
        tile.limbsAhead[at] = limbsOf(firstAhead + at, ahead) + (strip * share);
      }
      const std::size_t column = patch.firstColumn + (vector * kLanes);
      for (std::size_t at = 0; at < width; ++at) {
        tile.values[at] = matrix.at(patch.firstPair, column + (at * kLanes));
      }
      tile.terms = terms + (vector * kLanes);
      tile.sums = sums + (first * tile.sumStride) + column;
      aimAtPiece(tile, matrix, next, piece++);
      kByWidth.at(width - 2)(method, first == 0, height, tile);
      vector += width;
    }
  }
}

void addPatches(std::span<const std::int32_t* const> queries, const PackedMatrix& matrix, std::uint32_t* sums,
                ProductMethod method) {
  const std::size_t count = divideUp(matrix.pairs(), kPatchPairs) * divideUp(matrix.columns(), kPatchColumns);
  for (std::size_t index = 0; index < count; ++index) {
    addPatch(queries, matrix, patchAt(matrix, index), patchAt(matrix, index + 1), sums, method);
  }
}

/// For 1 to kQueriesPerBlock queries.
void addBlockImpl(std::span<const PackedQuery* const> queries, std::size_t first, const PackedMatrix& matrix,
                  std::uint32_t* sums, ProductMethod method) {
  std::array<const std::int32_t*, kQueriesPerBlock> starts{};
  const auto limbs = std::span(starts).first(queries.size());
  std::ranges::transform(queries, limbs.begin(),
                         [&](const PackedQuery* query) { return query->from(first); });
  if (method == ProductMethod::Plain || queries.size() < kTileQueries) {
    addPatches(limbs, matrix, sums, ProductMethod::Plain);
    return;
  }
  // All terms are fetched before any is used, so that their cache misses overlap.
  const std::size_t end = first + (matrix.pairs() / kStepPairs * kStepPairs * 2);
  std::array<std::uint32_t, kQueriesPerBlock> terms{};
  std::ranges::transform(queries, terms.begin(), [&](const PackedQuery* query) {
    return std::uint32_t{query->crossTerm(first, end)} << 16;
  });
  for (std::size_t query = 0; query < queries.size(); ++query) {
    const std::uint32_t term = terms.at(query);
    for (std::uint32_t& sum : std::span(sums + (query * matrix.paddedColumns()), matrix.paddedColumns())) {
      sum -= term;
    }
  }
  addPatches(limbs, matrix, sums, method);
}

ProductMethod bestMethodImpl() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  // AMD's cores have four vector adders and two multipliers, and with VNNI the plain method leaves two idle.
  // Where both share the same ports, as on Intel's cores, the extra instructions would only cost time.
  if (__builtin_cpu_is("amd")) {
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
