// Every sum here is done term by term, with none of the worker's FFTs.
#include "workers/test/reference.h"

#include <seal/util/ntt.h>
#include <seal/util/polyarithsmallmod.h>
#include <seal/util/uintarithsmallmod.h>

#include <array>
#include <span>

#include "shared/native/parameters.h"
#include "shared/native/public_polynomials.h"

namespace sotto::reference {
namespace {

using Signed = std::vector<std::int64_t>;
using Digits = std::array<Signed, kDigits>;

/// The coefficient of X^power, for any power mod 2N.
std::int64_t coefficient(const Signed& polynomial, std::size_t power) {
  const std::int64_t value = polynomial[power % kDegree];
  return power % (2 * kDegree) < kDegree ? value : -value;
}

Polynomial reduced(const Signed& polynomial) {
  Polynomial out(kDegree);
  std::ranges::transform(polynomial, out.begin(), residue);
  return out;
}

void addProduct(Signed& sum, const Polynomial& left, const Signed& right) {
  const Polynomial term = multiply(left, reduced(right));
  for (std::size_t at = 0; at < kDegree; ++at) {
    sum[at] += static_cast<std::int64_t>(term[at]);
  }
}

Signed hint(const std::vector<std::int16_t>& column, std::size_t group) {
  Signed sum(kDegree);
  for (std::uint32_t block = 0; block * kDegree < column.size(); ++block) {
    Signed values(kDegree);
    std::copy_n(&column[block * kDegree], std::min(kDegree, column.size() - block * kDegree), values.begin());
    Signed mirrored(kDegree);
    for (std::size_t at = 0; at < kDegree; ++at) {
      mirrored[at] = coefficient(values, 2 * kDegree - at);
    }
    addProduct(sum, publicPolynomial(PolynomialKind::Block, block), mirrored);
  }
  const std::uint64_t inverseGroup = seal::util::exponentiate_uint_mod(group, kModulus - 2, kModulus);
  const seal::Modulus modulus(kModulus);
  for (std::int64_t& value : sum) {
    value = static_cast<std::int64_t>(seal::util::multiply_uint_mod(residue(value), inverseGroup, modulus));
  }
  return sum;
}

Digits digitsOfTau(const Signed& polynomial) {
  Digits digits;
  digits.fill(Signed(kDegree));
  for (std::size_t from = 0; from < kDegree; ++from) {
    const std::size_t to = from * kTauPower % (2 * kDegree);
    std::int64_t rest = rescale(residue(to < kDegree ? polynomial[from] : -polynomial[from]), 21);
    for (std::size_t digit = kDigits; digit-- > 0;) {
      const std::int64_t value = (rest + 64) % 128 - 64;
      digits[digit][to % kDegree] = value;
      rest = (rest - value) / 128;
    }
  }
  return digits;
}

/// 5^-k mod 2N.
std::size_t inverseTauPower(std::size_t k) {
  constexpr std::size_t kInverse = 3277;
  static_assert(kInverse * kTauPower % (2 * kDegree) == 1);
  return k == 0 ? 1 : inverseTauPower(k - 1) * kInverse % (2 * kDegree);
}

void prepareBand(std::span<const std::vector<std::int16_t>> columns, const Band& band, Prepared& out) {
  std::vector<Signed> hints;
  for (const auto& column : columns) {
    hints.push_back(hint(column, band.group()));
  }
  std::array<Polynomial, kDigits> alphas;
  for (std::uint32_t digit = 0; digit < kDigits; ++digit) {
    alphas[digit] = publicPolynomial(PolynomialKind::Key, digit);
  }

  Signed common(kDegree);
  for (std::size_t k = band.group(); k-- > 0;) {
    const Digits digits = digitsOfTau(common);
    common.assign(kDegree, 0);
    for (std::size_t digit = 0; digit < kDigits; ++digit) {
      addProduct(common, alphas[digit], digits[digit]);
    }
    const std::size_t step = band.spacing() * inverseTauPower(k);
    for (std::size_t column = 0; column < band.columns; ++column) {
      const std::size_t moved = column * step % (2 * kDegree);
      auto& keyColumn = out.keyRows[band.firstColumn + column];
      for (std::size_t at = 0; at < kDegree; ++at) {
        common[at] += coefficient(hints[column], 2 * kDegree + at - moved);
        for (std::size_t digit = 0; digit < kDigits; ++digit) {
          std::int16_t& sum = keyColumn[digit * kDegree + at];
          sum = static_cast<std::int16_t>(sum + coefficient(digits[digit], 2 * kDegree + moved - at));
        }
      }
    }
  }
  for (const std::int64_t value : common) {
    out.common.push_back(static_cast<std::uint16_t>(rescale(residue(value), 16)));
  }
}

}  // namespace

std::uint64_t residue(std::int64_t value) {
  constexpr auto kSigned = static_cast<std::int64_t>(kModulus);
  return static_cast<std::uint64_t>((value % kSigned + kSigned) % kSigned);
}

std::uint32_t rescale(std::uint64_t value, int bits) {
  const __uint128_t rounded = ((__uint128_t{value} << bits) + kModulus / 2) / kModulus;
  return static_cast<std::uint32_t>(rounded % (std::uint64_t{1} << bits));
}

Polynomial multiply(Polynomial left, Polynomial right) {
  static const seal::Modulus modulus(kModulus);
  static const seal::util::NTTTables tables(std::countr_zero(kDegree), modulus);
  seal::util::ntt_negacyclic_harvey(left.data(), tables);
  seal::util::ntt_negacyclic_harvey(right.data(), tables);
  seal::util::dyadic_product_coeffmod(left.data(), right.data(), kDegree, modulus, left.data());
  seal::util::inverse_ntt_negacyclic_harvey(left.data(), tables);
  return left;
}

Prepared prepare(const Matrix& table) {
  Prepared out{.keyRows = Matrix(table.size(), std::vector<std::int16_t>(kKeyWords)), .common = {}};
  for (std::size_t index = 0; index < Band::count(table.size()); ++index) {
    const Band band = Band::at(index, table.size());
    prepareBand(std::span(table).subspan(band.firstColumn, band.columns), band, out);
  }
  return out;
}

std::vector<std::uint32_t> product(const std::vector<std::uint32_t>& query, const Matrix& matrix) {
  std::vector<std::uint32_t> sums(matrix.size());
  for (std::size_t column = 0; column < matrix.size(); ++column) {
    for (std::size_t row = 0; row < matrix[column].size(); ++row) {
      sums[column] += query[row] * static_cast<std::uint32_t>(std::int32_t{matrix[column][row]});
    }
  }
  return sums;
}

}  // namespace sotto::reference
