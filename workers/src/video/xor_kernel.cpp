// Highway compiles this file once for each instruction set.
#include "workers/src/video/xor_kernel.h"

#include <algorithm>
#include <array>
#include <bit>

#include "shared/native/aligned_vector.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/src/video/xor_kernel.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::video::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<std::uint8_t, 64>;
constexpr std::size_t kVectorBytes = hn::MaxLanes(Tag());

/// The bytes that are held in registers at once.
struct Stripe {
  static constexpr std::size_t kBytes = 128;
  static constexpr std::size_t kVectors = kBytes / kVectorBytes;

  HWY_INLINE void load(const std::uint8_t* from) {
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < kVectors; ++at) {
      vectors[at] = hn::LoadU(Tag(), from + (at * kVectorBytes));
    }
  }

  HWY_INLINE void add(const std::uint8_t* from) {
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < kVectors; ++at) {
      vectors[at] = hn::Xor(vectors[at], hn::LoadU(Tag(), from + (at * kVectorBytes)));
    }
  }

  HWY_INLINE void store(std::uint8_t* to) const {
    HWY_UNROLL(8)
    for (std::size_t at = 0; at < kVectors; ++at) {
      hn::Store(vectors[at], Tag(), to + (at * kVectorBytes));
    }
  }

  hn::Vec<Tag> vectors[kVectors];
};

HWY_INLINE void prefetchStripe(const std::uint8_t* start) {
  __builtin_prefetch(start);
  __builtin_prefetch(start + kCacheLineBytes);
}

/// A tile of a group's rows fits the second cache, so only the first viewer to choose a row waits for memory.
void addDirectly(const Block& block, const std::uint64_t* choices, std::size_t viewers, std::uint8_t* sums) {
  constexpr std::size_t kTile = kDirect.tileBytes;
  constexpr std::size_t kAhead = 4 * Stripe::kBytes;
  for (std::size_t top = 0; top < block.rows; top += kDirect.groupRows, choices += viewers) {
    std::uint8_t* sum = sums;
    for (std::size_t left = 0; left < block.width; left += kTile) {
      for (std::size_t viewer = 0; viewer < viewers; ++viewer, sum += kTile) {
        std::array<const std::uint8_t*, kDirect.groupRows> chosen;
        std::size_t count = 0;
        for (std::uint64_t bits = choices[viewer]; bits != 0; bits &= bits - 1) {
          chosen[count++] = block.first + ((top + std::countr_zero(bits)) * block.stride) + left;
        }
        for (std::size_t at = 0; at < kTile; at += Stripe::kBytes) {
          Stripe stripe;
          stripe.load(sum + at);
          for (std::size_t row = 0; row < count; ++row) {
            prefetchStripe(chosen[row] + at + kAhead);
            stripe.add(chosen[row] + at);
          }
          stripe.store(sum + at);
        }
      }
    }
  }
}

/// Entry n becomes the XOR of the rows that n's bits choose. Entry 0 is zero already. In Gray's order each
/// entry is one row away from the last, so the sum stays in registers.
HWY_INLINE void tabulate(const std::uint8_t* first, std::size_t stride, std::size_t rows,
                         std::uint8_t* table) {
  Stripe stripe;
  stripe.load(table);
  for (std::size_t step = 1; step < std::size_t{1} << rows; ++step) {
    stripe.add(first + (std::countr_zero(step) * stride));
    stripe.store(table + ((step ^ (step >> 1)) * Stripe::kBytes));
  }
}

/// A group's tables stay in the first cache while every viewer's sum streams past them from the second.
template <std::size_t kBits, std::size_t kGroupRows>
void addByTables(const Block& block, const std::uint64_t* choices, std::size_t viewers, std::uint8_t* sums) {
  constexpr std::size_t kTables = kGroupRows / kBits;
  constexpr std::size_t kTableBytes = Stripe::kBytes << kBits;
  static_assert(kTables * kBits == kGroupRows);
  alignas(kCacheLineBytes) std::array<std::uint8_t, kTables * kTableBytes> tables{};

  for (std::size_t top = 0; top < block.rows; top += kGroupRows, choices += viewers) {
    std::uint8_t* sum = sums;
    for (std::size_t left = 0; left < block.width; left += Stripe::kBytes) {
      for (std::size_t table = 0, row = top; table < kTables && row < block.rows; ++table, row += kBits) {
        tabulate(block.first + (row * block.stride) + left, block.stride, std::min(kBits, block.rows - row),
                 &tables[table * kTableBytes]);
      }
      // The processor can't foresee so many short runs. Rows compete for the same sets of the caches, so only
      // the very next stripes are fetched.
      const bool wraps = left + Stripe::kBytes == block.width;
      const std::size_t nextTop = wraps ? top + kGroupRows : top;
      for (std::size_t row = nextTop; row < std::min(nextTop + kGroupRows, block.rows); ++row) {
        prefetchStripe(block.first + (row * block.stride) + (wraps ? 0 : left + Stripe::kBytes));
      }
      for (std::size_t viewer = 0; viewer < viewers; ++viewer, sum += Stripe::kBytes) {
        const std::uint64_t bits = choices[viewer];
        Stripe stripe;
        stripe.load(sum);
        HWY_UNROLL(8)
        for (std::size_t table = 0; table < kTables; ++table) {
          const std::size_t entry = (bits >> (table * kBits)) & ((std::size_t{1} << kBits) - 1);
          stripe.add(tables.data() + (table * kTableBytes) + (entry * Stripe::kBytes));
        }
        stripe.store(sum);
      }
    }
  }
}

void addChosenImpl(const Method& method, const Block& block, const std::uint64_t* choices,
                   std::size_t viewers, std::uint8_t* sums) {
  static_assert(kSmallTables.tileBytes == Stripe::kBytes && kLargeTables.tileBytes == Stripe::kBytes);
  if (method.tableBits == kLargeTables.tableBits) {
    addByTables<kLargeTables.tableBits, kLargeTables.groupRows>(block, choices, viewers, sums);
  } else if (method.tableBits == kSmallTables.tableBits) {
    addByTables<kSmallTables.tableBits, kSmallTables.groupRows>(block, choices, viewers, sums);
  } else {
    addDirectly(block, choices, viewers, sums);
  }
}

}  // namespace
}  // namespace sotto::video::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto::video {

HWY_EXPORT(addChosenImpl);

void addChosen(const Method& method, const Block& block, std::span<const std::uint64_t> choices,
               std::size_t viewers, std::uint8_t* sums) {
  HWY_DYNAMIC_DISPATCH(addChosenImpl)(method, block, choices.data(), viewers, sums);
}

}  // namespace sotto::video
#endif
