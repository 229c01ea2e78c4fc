// Prepare for a band of g columns is g * (blocks + 3) ring products and two FFTs over whole polynomials.
//
// Write w_k = X^(spacing * 5^-k), for k < g. These are the roots of Y^g - X^(N/2), and multiplying by one
// only moves coefficients. The first FFT evaluates the sum of h_j * Y^j at every w_k. The key rows are, for
// each column j, the sum of w_k^j * delta_kl(1 / X): the same FFT, transposed.
#include "workers/src/matrix/prepare.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <new>
#include <utility>

#include "shared/native/public_polynomials.h"
#include "workers/src/matrix/coefficients.h"
#include "workers/src/matrix/modular.h"
#include "workers/src/matrix/ring_product.h"

namespace sotto {
namespace {

/// The roots of Y^g - X^kTopPower are the points of both FFTs.
constexpr std::size_t kTopPower = kDegree / 2;
/// The first FFT is cut into pieces of at most this many polynomials, which fit the second-level cache.
constexpr std::size_t kPieceSlots = 32;
/// Hints are summed for this many columns at once, whose spectra fit it too.
constexpr std::size_t kColumnsAtOnce = 8;
/// And over this many blocks of rows.
constexpr std::size_t kBlocksAtOnce = 8;
static_assert(ring::kMostTerms % kBlocksAtOnce == 0 && kBlocksAtOnce >= kDigits);

/// The FFTs split Y^g - X^kTopPower into `factors` factors. This is the power of X in the one at `index`.
std::size_t powerOfFactor(std::size_t index, std::size_t factors) {
  std::size_t power = kTopPower;
  for (std::size_t bit = factors / 2; bit > 0; bit /= 2) {
    power = (power / 2) + ((index & bit) == 0 ? 0 : kDegree);
  }
  return power;
}

AlignedVector<double> spectrumOf(PolynomialKind kind, std::size_t index) {
  AlignedVector<double> spectrum(ring::kSpectrumValues);
  ring::transform(publicPolynomial(kind, static_cast<std::uint32_t>(index)).data(), spectrum.data());
  return spectrum;
}

}  // namespace

Preparer::Scratch::Scratch() : small(kDigits * kDegree), sums(kColumnsAtOnce * ring::kSpectrumValues) {
  columns.growTo(kBlocksAtOnce * kColumnsAtOnce);
  values.growTo(kBlocksAtOnce);
}

Preparer::Preparer() {
  for (std::size_t digit = 0; digit < kDigits; ++digit) {
    keyValues_.at(digit) = spectrumOf(PolynomialKind::Key, digit);
  }
}

void Preparer::reserve(const PackedMatrix& table, Prepared& out, const Team& team) {
  const std::size_t width = table.columns();
  out.keyRows.reshape(kKeyWords, width);
  out.common.resize(Band::count(width) * kDegree);
  // The first band is the widest.
  makeRoom(Band::at(0, width), team.size());
  const std::size_t known = blockValues_.size();
  try {
    while (blockValues_.size() * kDegree < table.rows()) {
      blockValues_.push_back(spectrumOf(PolynomialKind::Block, blockValues_.size()));
    }
  } catch (const std::bad_alloc&) {
    // These would otherwise keep the last of the memory for good.
    blockValues_.resize(known);
    throw;
  }
}

void Preparer::prepare(const PackedMatrix& table, Prepared& out, Team& team, const SpareWork& spareWork) {
  const std::size_t width = table.columns();
  reserve(table, out, team);
  for (std::size_t index = 0; index < Band::count(width); ++index) {
    const Band band = Band::at(index, width);
    makeRoom(band, team.size());
    team.run(divideUp(band.group(), kColumnsAtOnce), [&](std::size_t task, std::size_t member) {
      computeHints(table, band, task * kColumnsAtOnce, scratch_[member]);
    });
    evaluateHints(band, team);

    std::atomic<bool> folded = false;
    team.run(spareWork ? team.size() : 1, [&](std::size_t task, std::size_t member) {
      if (task == 0) {
        foldHints(band, &out.common[index * kDegree], scratch_[member]);
        folded = true;
      }
      while (!folded && spareWork()) {
      }
    });

    team.run(kDigits, [&](std::size_t digit, std::size_t /*member*/) {
      auto& digits = digits_.at(digit);
      combineDigits(digits, 0, band.group(), kTopPower);
      out.keyRows.setColumns(digit * kDegree, kDegree, band.firstColumn, band.columns, digits[0],
                             Polynomials<std::int16_t>::kStride);
    });
  }
}

void Preparer::makeRoom(const Band& band, std::size_t members) {
  scratch_.resize(members);
  reals_.growTo(band.group() + members);
  for (auto& digits : digits_) {
    digits.growTo(band.group());
  }
  for (std::size_t slot = 0; slot < band.group(); ++slot) {
    hints_.at(slot) = reals_[slot];
  }
  for (std::size_t member = 0; member < members; ++member) {
    scratch_[member].spare = reals_[band.group() + member];
  }
}

/// Leaves h_j, below q in magnitude, in slot j, for a few columns from `first` on. They share cache lines.
void Preparer::computeHints(const PackedMatrix& table, const Band& band, std::size_t first,
                            Scratch& scratch) {
  const std::uint64_t inverseGroup = inverseMod(band.group());
  const std::size_t blocks = divideUp(table.rows(), kDegree);
  const std::size_t slots = std::min(kColumnsAtOnce, band.group() - first);
  const std::size_t columns = std::min(slots, band.columns - std::min(first, band.columns));
  std::array<ring::Factors, kBlocksAtOnce> pairs{};
  for (std::size_t block = 0; block < blocks && columns > 0; block += kBlocksAtOnce) {
    const std::size_t count = std::min(kBlocksAtOnce, blocks - block);
    for (std::size_t at = 0; at < count; ++at) {
      table.getColumns((block + at) * kDegree, kDegree, band.firstColumn + first, columns,
                       scratch.columns[at * kColumnsAtOnce], Polynomials<std::int16_t>::kStride);
    }
    const std::size_t terms = block % ring::kMostTerms;
    const bool isLast = block + count == blocks;
    for (std::size_t column = 0; column < columns; ++column) {
      double* hint = hints_.at(first + column);
      // One pass needs no sum to outlast its column, and then they share one, which stays in the cache.
      double* sum = &scratch.sums[blocks > kBlocksAtOnce ? column * ring::kSpectrumValues : 0];
      for (std::size_t at = 0; at < count; ++at) {
        pairs.at(at) = {.small = scratch.columns[(at * kColumnsAtOnce) + column],
                        .large = blockValues_[block + at].data(),
                        .scratch = scratch.values[at]};
      }
      ring::addProducts(std::span(pairs).first(count), ring::Reading::Mirrored, sum,
                        terms == 0 ? ring::Term::First : ring::Term::Later);
      if (!isLast && terms + count < ring::kMostTerms) {
        continue;
      }
      if (block < ring::kMostTerms) {
        ring::finish(sum, hint);
      } else {
        ring::finish(sum, scratch.values[0]);
        std::transform(hint, hint + kDegree, scratch.values[0], hint, std::plus());
      }
      if (isLast) {
        coefficients::scale(hint, inverseGroup);
      }
    }
  }
  for (std::size_t column = columns; column < slots; ++column) {
    std::fill_n(hints_.at(first + column), kDegree, 0.0);
  }
}

/// The first FFT, in two passes over memory: between pieces, and then within each. Values grow to g * q.
void Preparer::evaluateHints(const Band& band, Team& team) {
  const std::size_t slots = std::min(kPieceSlots, band.group());
  const std::size_t pieces = band.group() / slots;
  team.run(pieces > 1 ? slots : 0, [&](std::size_t slot, std::size_t member) {
    splitHints(slot, pieces, slots, kTopPower, scratch_[member]);
  });
  team.run(pieces, [&](std::size_t piece, std::size_t member) {
    splitHints(piece * slots, slots, 1, powerOfFactor(piece, pieces), scratch_[member]);
  });
}

/// Takes `count` slots, `stride` apart, as a polynomial in Y, and evaluates it at the roots of
/// Y^count - X^power. That factors into Y^(count/2) -+ X^(power/2), and -1 is X^N.
void Preparer::splitHints(std::size_t first, std::size_t count, std::size_t stride, std::size_t power,
                          Scratch& scratch) {
  if (count == 1) {
    return;
  }
  const std::size_t half = count / 2 * stride;
  for (std::size_t slot = first; slot < first + half; slot += stride) {
    coefficients::split(hints_.at(slot), hints_.at(slot + half), power / 2, scratch.spare);
    std::swap(hints_.at(slot + half), scratch.spare);
  }
  splitHints(first, count / 2, stride, power / 2, scratch);
  splitHints(first + half, count / 2, stride, (power / 2) + kDegree, scratch);
}

/// Horner's rule under tau, from B_(g-1) down to B_0. It keeps each step's digits, and writes the common
/// part. Each step needs the one before, and is too short to share between threads.
void Preparer::foldHints(const Band& band, std::uint16_t* common, Scratch& scratch) {
  const std::size_t group = band.group();
  // Where the FFT left its value at the point X^(e * spacing), indexed by e / 4 (e is always 1 mod 4).
  std::array<std::size_t, kBandColumns> slots{};
  for (std::size_t slot = 0; slot < group; ++slot) {
    slots.at(powerOfFactor(slot, group) / band.spacing() / 4) = slot;
  }
  // 5^-k mod 4g. As 5 has order g, this starts at 5 for k = g - 1, and each step down multiplies it by 5.
  std::size_t point = kTauPower % (4 * group);
  std::size_t slot = slots.at(point / 4);
  for (auto& digits : digits_) {
    std::fill_n(digits[slot], kDegree, 0);
  }
  std::array<ring::Factors, kDigits> pairs{};
  for (std::size_t digit = 0; digit < kDigits; ++digit) {
    pairs.at(digit) = {.small = &scratch.small[digit * kDegree],
                       .large = keyValues_.at(digit).data(),
                       .scratch = scratch.values[digit]};
  }
  // At the top of each step, c is sum + hints_[slot].
  double* sum = scratch.spare;
  alignas(kCacheLineBytes) std::array<std::uint32_t, kDegree> rounded{};
  std::fill_n(sum, kDegree, 0.0);
  for (std::size_t step = 1; step < group; ++step) {
    coefficients::rescaleSum(sum, hints_.at(slot), kDigits * kDigitBits, rounded.data());
    coefficients::decomposeTau(rounded.data(), scratch.small.data());
    point = point * kTauPower % (4 * group);
    slot = slots.at(point / 4);
    for (std::size_t digit = 0; digit < kDigits; ++digit) {
      coefficients::mirror(pairs.at(digit).small, digits_.at(digit)[slot]);
    }
    ring::addProducts(pairs, ring::Reading::Plain, scratch.sums.data(), ring::Term::First);
    ring::finish(scratch.sums.data(), sum);
  }
  coefficients::rescaleSum(sum, hints_.at(slot), kAnswerWordBits, rounded.data());
  std::ranges::transform(rounded, common,
                         [](std::uint32_t word) { return static_cast<std::uint16_t>(word); });
}

/// The transpose of splitHints. Each result is a sum of fewer than 512 digits, so it fits in 16 bits.
void Preparer::combineDigits(Polynomials<std::int16_t>& digits, std::size_t first, std::size_t count,
                             std::size_t power) {
  if (count == 1) {
    return;
  }
  const std::size_t half = count / 2;
  combineDigits(digits, first, half, power / 2);
  combineDigits(digits, first + half, half, (power / 2) + kDegree);
  for (std::size_t slot = first; slot < first + half; ++slot) {
    coefficients::merge(digits[slot], digits[slot + half], power / 2);
  }
}

}  // namespace sotto
