// Prepare for a band of g columns is g * (blocks + 5) transforms and two FFTs over whole polynomials.
//
// Write w_k = X^(spacing * 5^-k), for k < g. These are the roots of Y^g - X^(N/2), and multiplying by one
// only moves coefficients. The first FFT evaluates the sum of h_j * Y^j at every w_k. The key rows are, for
// each column j, the sum of w_k^j * delta_kl(1 / X): the same FFT, transposed.
#include "workers/src/matrix/prepare.h"

#include <algorithm>

#include "shared/native/public_polynomials.h"
#include "workers/src/matrix/coefficients.h"
#include "workers/src/matrix/modular.h"
#include "workers/src/matrix/ntt.h"

namespace sotto {
namespace {

constexpr std::uint64_t kInverseDegree = inverseMod(kDegree);
/// The roots of Y^g - X^kTopPower are the points of both FFTs.
constexpr std::size_t kTopPower = kDegree / 2;

AlignedVector<double> transformed(PolynomialKind kind, std::size_t index, std::uint64_t factor) {
  AlignedVector<double> values(kDegree);
  std::ranges::transform(publicPolynomial(kind, static_cast<std::uint32_t>(index)), values.begin(), centered);
  ntt::forward(values.data());
  ntt::scale(values.data(), factor);
  return values;
}

}  // namespace

Preparer::Preparer() : values_(kDegree), sum_(kDegree), small_(kDigits * kDegree), rounded_(kDegree) {
  for (std::size_t digit = 0; digit < kDigits; ++digit) {
    keyValues_.at(digit) = transformed(PolynomialKind::Key, digit, kInverseDegree);
  }
}

void Preparer::prepare(const PackedMatrix& table, Prepared& out) {
  const std::size_t width = table.columns();
  while (blockValues_.size() * kDegree < table.rows()) {
    blockValues_.push_back(transformed(PolynomialKind::Block, blockValues_.size(), 1));
  }
  out.keyRows.reshape(kKeyWords, width);
  out.common.resize(Band::count(width) * kDegree);

  for (std::size_t index = 0; index < Band::count(width); ++index) {
    const Band band = Band::at(index, width);
    hints_.growTo(band.group());
    for (auto& digits : digits_) {
      digits.growTo(band.group());
    }
    computeHints(table, band);
    evaluateHints(0, band.group(), kTopPower, band.spacing());
    foldHints(band, &out.common[index * kDegree]);
    for (std::size_t digit = 0; digit < kDigits; ++digit) {
      auto& digits = digits_.at(digit);
      combineDigits(digits, 0, band.group(), kTopPower);
      out.keyRows.setColumns(digit * kDegree, kDegree, band.firstColumn, band.columns, digits[0],
                             Polynomials<std::int16_t>::kStride);
    }
  }
}

/// Leaves h_j, below q in magnitude, in slot j.
void Preparer::computeHints(const PackedMatrix& table, const Band& band) {
  const std::uint64_t inverseGroup = inverseMod(band.group());
  const std::size_t blocks = divideUp(table.rows(), kDegree);
  const std::span<std::int16_t> column(small_.data(), kDegree);
  std::int16_t* mirrored = &small_[kDegree];
  // A panel's columns share cache lines, so each block of a panel is used up before the next is touched.
  for (std::size_t first = 0; first < band.columns; first += PackedMatrix::kPanelColumns) {
    const std::size_t end = std::min(band.columns, first + PackedMatrix::kPanelColumns);
    for (std::size_t block = 0; block < blocks; ++block) {
      for (std::size_t slot = first; slot < end; ++slot) {
        double* hint = hints_[slot];
        if (block == 0) {
          std::fill_n(hint, kDegree, 0.0);
        }
        table.getColumn(block * kDegree, band.firstColumn + slot, column);
        coefficients::mirror(column.data(), mirrored);
        ntt::forward(mirrored, values_.data());
        ntt::multiplyAdd(values_.data(), blockValues_[block].data(), hint);
        if (block + 1 == blocks) {
          ntt::scale(hint, inverseGroup);
          ntt::inverse(hint);
          ntt::scale(hint, kInverseDegree);
        }
      }
    }
  }
  for (std::size_t slot = band.columns; slot < band.group(); ++slot) {
    std::fill_n(hints_[slot], kDegree, 0.0);
  }
}

/// Takes `count` slots as a polynomial in Y, and evaluates it at the roots of Y^count - X^power.
/// That factors into Y^(count/2) -+ X^(power/2), and -1 is X^N. Values grow to at most g * q.
void Preparer::evaluateHints(std::size_t first, std::size_t count, std::size_t power, std::size_t spacing) {
  if (count == 1) {
    slots_.at(power / spacing / 4) = first;
    return;
  }
  const std::size_t half = count / 2;
  for (std::size_t slot = first; slot < first + half; ++slot) {
    coefficients::split(hints_[slot], hints_[slot + half], power / 2);
  }
  evaluateHints(first, half, power / 2, spacing);
  evaluateHints(first + half, half, (power / 2) + kDegree, spacing);
}

/// Horner's rule under tau, from B_(g-1) down to B_0. It keeps each step's digits, and writes the common
/// part.
void Preparer::foldHints(const Band& band, std::uint16_t* common) {
  const std::size_t group = band.group();
  // 5^-k mod 4g. As 5 has order g, this starts at 5 for k = g - 1, and each step down multiplies it by 5.
  std::size_t point = kTauPower % (4 * group);
  std::size_t slot = slots_.at(point / 4);
  for (auto& digits : digits_) {
    std::fill_n(digits[slot], kDegree, 0);
  }
  // At the top of each step, c is sum_ + hints_[slot].
  std::ranges::fill(sum_, 0.0);
  for (std::size_t step = 1; step < group; ++step) {
    coefficients::rescaleSum(sum_.data(), hints_[slot], kDigits * kDigitBits, rounded_.data());
    coefficients::decomposeTau(rounded_.data(), small_.data());
    point = point * kTauPower % (4 * group);
    slot = slots_.at(point / 4);
    std::ranges::fill(sum_, 0.0);
    for (std::size_t digit = 0; digit < kDigits; ++digit) {
      const std::int16_t* delta = &small_[digit * kDegree];
      coefficients::mirror(delta, digits_.at(digit)[slot]);
      ntt::forward(delta, values_.data());
      ntt::multiplyAdd(values_.data(), keyValues_.at(digit).data(), sum_.data());
    }
    ntt::inverse(sum_.data());
  }
  coefficients::rescaleSum(sum_.data(), hints_[slot], kAnswerWordBits, rounded_.data());
  std::ranges::transform(rounded_, common,
                         [](std::uint32_t word) { return static_cast<std::uint16_t>(word); });
}

/// The transpose of evaluateHints. Each result is a sum of fewer than 512 digits, so it fits in 16 bits.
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
