// All the transforms that don't depend on both the table and the query happen here, once.
#include "workers/src/fastpir/operands.h"

#include <seal/util/ntt.h>
#include <seal/util/polyarithsmallmod.h>
#include <seal/util/uintarithsmallmod.h>

#include <algorithm>
#include <array>

#include "shared/native/fastpir/wire.h"

namespace sotto::fastpir {
namespace {

namespace util = seal::util;

using Values = std::array<std::uint64_t, kDegree>;

/// Copies each strip of `values` to its place among `stride` polynomials.
void scatter(const Values& values, std::uint64_t* out, std::size_t stride) {
  for (std::size_t first = 0; first < kDegree; first += kStrip) {
    std::copy_n(&values.at(first), kStrip, out + (first * stride));
  }
}

/// Multiplies N values by `factor`, and puts them in Montgomery form.
void toMontgomery(std::uint64_t* values, std::uint64_t factor, const seal::Modulus& modulus) {
  const auto scalar = static_cast<std::uint64_t>((Wide{factor} << 64) % modulus.value());
  util::multiply_poly_scalar_coeffmod(values, kDegree, scalar, modulus, values);
}

}  // namespace

util::MultiplyUIntModOperand inverseOfSpecial() {
  static const util::MultiplyUIntModOperand inverse = [] {
    const seal::Modulus& modulus = Ring::get().modulus(kMain);
    util::MultiplyUIntModOperand operand{};
    operand.set(util::exponentiate_uint_mod(kSpecialModulus % kModulus, kModulus - 2, modulus), modulus);
    return operand;
  }();
  return inverse;
}

void Plaintexts::reshape(std::size_t rows, std::size_t width) {
  pairs_ = pairsOf(width);
  blocks_ = blocksOf(rows);
  if (values_.size() != pairs_ * blocks_ * kDegree) {
    // The old values go first, so that both are never held at once.
    values_ = AlignedVector<std::uint64_t>();
    values_.resize(pairs_ * blocks_ * kDegree);
  }
}

void Plaintexts::assign(Bytes rows, std::size_t width, std::uint64_t salt, Team& team) {
  const Ring& ring = Ring::get();
  const std::size_t count = rows.size() / width;
  reshape(count, width);
  salt_ = salt;
  team.run(blocks_ * pairs_, [&](std::size_t task, std::size_t /*member*/) {
    const std::size_t block = task / pairs_;
    const std::size_t pair = task % pairs_;
    Values values{};
    for (std::size_t row = block * kCycle; row < std::min(count, (block + 1) * kCycle); ++row) {
      for (std::size_t cell = 2 * pair; cell < 2 * (pair + 1); ++cell) {
        values.at(ring.placeOfSlot((cell % 2 * kCycle) + (row % kCycle))) =
            readWord(rows.subspan(row * width, width), cell, kCellBits) ^ padOf(salt, row, cell);
      }
    }
    util::inverse_ntt_negacyclic_harvey(values.data(), ring.plainTables());
    for (std::uint64_t& value : values) {
      value = recenter(value, kPlainModulus, kModulus);
    }
    util::ntt_negacyclic_harvey(values.data(), ring.tables(kMain));
    scatter(values, &values_[offsetOf(pair, 0) + (block * kStrip)], blocks_);
  });
}

ExpandedQuery::ExpandedQuery(Bytes query, std::size_t rows, std::size_t width)
    : rows_(rows), selector_(offsetOf(kDegree)), keys_(offsetOfKey(levelsOf(width), 0, 0)) {
  const Ring& ring = Ring::get();
  const Seed seed = query.first<kSeedBytes>();
  for (std::size_t level = 0; level < levelsOf(width); ++level) {
    expandKey(seed, level, query.subspan(kSeedBytes + (level * polynomialBytes(kKeyBits))));
  }

  const Bytes selector = query.subspan(keyBytes(width));
  const std::size_t blocks = blocksOf(rows);
  Values values{};
  for (std::size_t block = 0; block < blocks; ++block) {
    for (std::size_t at = 0; at < kDegree; ++at) {
      values.at(at) = fromWord(readWord(selector, (block * kDegree) + at, kSelectorBits), kSelectorBits);
    }
    util::ntt_negacyclic_harvey_lazy(values.data(), ring.tables(kMain));
    toMontgomery(values.data(), 1, ring.modulus(kMain));
    scatter(values, &selector_[((block * kHalves) + kBody) * kStrip], blocks * kHalves);
    expandMask(seed, MaskKind::Selector, block, values.data());
    toMontgomery(values.data(), 1, ring.modulus(kMain));
    scatter(values, &selector_[((block * kHalves) + kMask) * kStrip], blocks * kHalves);
  }
}

void ExpandedQuery::expandKey(Seed seed, std::size_t level, Bytes body) {
  const Ring& ring = Ring::get();
  for (std::size_t at = 0; at < kDegree; ++at) {
    const Wide value = readKeyCoefficient(body, at);
    const std::array words{static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64)};
    for (const std::size_t prime : {kMain, kSpecial}) {
      keys_[offsetOfKey(level, kBody, prime) + at] =
          util::barrett_reduce_128(words.data(), ring.modulus(prime));
    }
  }
  for (const std::size_t prime : {kMain, kSpecial}) {
    util::ntt_negacyclic_harvey_lazy(&keys_[offsetOfKey(level, kBody, prime)], ring.tables(prime));
    expandMask(seed, keyMaskKind(prime), level, &keys_[offsetOfKey(level, kMask, prime)]);
  }
  for (const std::size_t half : {kBody, kMask}) {
    toMontgomery(&keys_[offsetOfKey(level, half, kMain)], inverseOfSpecial().operand, ring.modulus(kMain));
    toMontgomery(&keys_[offsetOfKey(level, half, kSpecial)], 1, ring.modulus(kSpecial));
  }
}

}  // namespace sotto::fastpir
