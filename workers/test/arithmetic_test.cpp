// The parameters, the public polynomials, rounding and products in the ring.
#include <seal/decryptor.h>
#include <seal/keygenerator.h>
#include <seal/modulus.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>

#include "shared/native/public_polynomials.h"
#include "workers/src/matrix/coefficients.h"
#include "workers/src/matrix/modular.h"
#include "workers/src/matrix/ring_product.h"
#include "workers/test/support.h"

namespace sotto {
namespace {

using reference::Polynomial;

AlignedVector<double> reals(const Polynomial& polynomial) { return {polynomial.begin(), polynomial.end()}; }

Polynomial residues(const AlignedVector<double>& values) {
  Polynomial out;
  for (const double value : values) {
    out.push_back(reference::residue(static_cast<std::int64_t>(value)));
  }
  return out;
}

Polynomial randomPolynomial(std::uint64_t seed) {
  Polynomial polynomial = randomValues<std::uint64_t>(kDegree, seed);
  for (std::uint64_t& value : polynomial) {
    value %= kModulus;
  }
  return polynomial;
}

/// The residues that, when rescaled to `bits`, come nearest to halfway between two integers.
Polynomial nearTies(int bits) {
  Polynomial values;
  for (std::uint64_t scaled = kModulus / 2 - kDegree / 2; values.size() < kDegree; ++scaled) {
    values.push_back(multiplyMod(scaled, inverseMod(std::uint64_t{1} << bits)));
  }
  return values;
}

TEST(Parameters, AreSealsPrimeAtIts192BitLevel) {
  EXPECT_EQ(seal::CoeffModulus::Create(kDegree, {kModulusBits}).front().value(), kModulus);
  EXPECT_LE(kModulusBits, seal::CoeffModulus::MaxBitCount(kDegree, seal::sec_level_type::tc192));
}

TEST(PublicPolynomials, MatchTheKnownAnswers) {
  std::ifstream file(SOTTO_KNOWN_ANSWERS);
  int checked = 0;
  for (std::string line; std::getline(file, line);) {
    int kind = 0;
    std::uint32_t index = 0;
    Polynomial expected(3);
    if (std::istringstream(line) >> kind >> index >> expected[0] >> expected[1] >> expected[2]) {
      const Polynomial polynomial = publicPolynomial(static_cast<PolynomialKind>(kind), index);
      std::uint64_t checksum = 0;
      for (const std::uint64_t value : polynomial) {
        checksum = (31 * checksum + value) % kModulus;
      }
      EXPECT_EQ((Polynomial{polynomial.front(), polynomial.back(), checksum}), expected) << line;
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

TEST(Rescale, RoundsExactlyWithoutDivision) {
  for (const int bits : {8, 16, 21, 32}) {
    for (const Polynomial& values : {nearTies(bits), randomPolynomial(1), Polynomial{0, 1, kModulus - 1}}) {
      for (const std::uint64_t value : values) {
        ASSERT_EQ(rescale(value, bits), reference::rescale(value, bits)) << value;
        ASSERT_EQ(rescale(value + kModulus, bits), reference::rescale(value, bits)) << value;
      }
    }
  }
}

TEST(Rescale, RoundsAsSealsDecryptorDoes) {
  seal::EncryptionParameters parameters(seal::scheme_type::bfv);
  parameters.set_poly_modulus_degree(kDegree);
  parameters.set_coeff_modulus({seal::Modulus(kModulus)});
  parameters.set_plain_modulus(kPlainModulus);
  const seal::SEALContext context(parameters);
  // With a second polynomial of zero, decrypting only rounds the first.
  const Polynomial values = randomPolynomial(5);
  seal::Ciphertext ciphertext;
  ciphertext.resize(context, 2);
  std::ranges::copy(values, ciphertext.data(0));
  seal::Plaintext plaintext;
  seal::Decryptor(context, seal::KeyGenerator(context).secret_key()).decrypt(ciphertext, plaintext);
  plaintext.resize(kDegree);
  for (std::size_t at = 0; at < kDegree; ++at) {
    ASSERT_EQ(rescale(values[at], kPlainBits), plaintext[at]) << values[at];
  }
}

TEST(QueryWord, GivesEveryWordExactlyQPreimagesCentredOnIt) {
  // Read a value and its dither as one number mod q * 2^32. A word's preimages are the q nearest to word * q.
  using Wide = unsigned __int128;
  constexpr Wide kAll = Wide{kModulus} << 32;
  auto words = randomValues<std::uint32_t>(200'000, 6);
  words.insert(words.end(), {0U, 1U, 0x80000000U, 0xffffffffU});
  for (const std::uint32_t word : words) {
    for (const std::uint64_t surplus : {std::uint64_t{0}, kModulus}) {
      const auto wordAt = [&](Wide point) {
        return queryWord(static_cast<std::uint64_t>((point % kAll) >> 32) + surplus,
                         static_cast<std::uint32_t>(point));
      };
      // The mean dither is 2^31.
      const Wide least = kAll + (Wide{word} * kModulus) + (1U << 31) - ((kModulus + 1) / 2);
      ASSERT_EQ(wordAt(least - 1), word - 1);
      ASSERT_EQ(wordAt(least), word);
      ASSERT_EQ(wordAt(least + kModulus - 1), word);
      ASSERT_EQ(wordAt(least + kModulus), word + 1);
    }
  }
}

TEST(Rescale, RoundsExactlyInDoubles) {
  onEveryTarget([] {
    for (const int bits : {16, 21}) {
      for (const double laps : {0.0, 8191.0, -8191.0}) {
        const Polynomial values = nearTies(bits);
        const AlignedVector<double> surplus(kDegree, laps * static_cast<double>(kModulus));
        std::vector<std::uint32_t> rounded(kDegree);
        coefficients::rescaleSum(reals(values).data(), surplus.data(), bits, rounded.data());
        for (std::size_t at = 0; at < kDegree; ++at) {
          ASSERT_EQ(rounded[at] % (1U << bits), reference::rescale(values[at], bits)) << values[at];
        }
      }
    }
  });
}

/// The sum of `terms` copies of the product.
Polynomial productSum(const std::vector<std::int16_t>& small, const Polynomial& large, std::size_t terms) {
  AlignedVector<double> factor(ring::kSpectrumValues);
  AlignedVector<double> sum(ring::kSpectrumValues, 1e9);
  AlignedVector<double> values(kDegree);
  ring::transform(large.data(), factor.data());
  for (std::size_t term = 0; term < terms; ++term) {
    const ring::Factors pair{.small = small.data(), .large = factor.data(), .scratch = values.data()};
    ring::addProducts({&pair, 1}, ring::Reading::Plain, sum.data(),
                      term == 0 ? ring::Term::First : ring::Term::Later);
  }
  ring::finish(sum.data(), values.data());
  EXPECT_LT(std::max(std::ranges::max(values), -std::ranges::min(values)), 0x1p43);
  return residues(values);
}

TEST(RingProduct, IsExactForTheLargestFactorsAndSums) {
  // Both digits of the last two are as large as they can be.
  constexpr std::uint64_t kLargestDigits = (kModulus / 2 >> 18 << 18) - (1U << 17) - 1;
  const std::vector<Polynomial> factors{
      randomPolynomial(2), Polynomial(kDegree, kModulus - 1), Polynomial(kDegree, kModulus / 2),
      Polynomial(kDegree, kLargestDigits), Polynomial(kDegree, kModulus - kLargestDigits)};
  std::vector<std::vector<std::int16_t>> smalls{randomValues<std::int16_t>(kDegree, 4),
                                                std::vector<std::int16_t>(kDegree, 128),
                                                std::vector<std::int16_t>(kDegree, -128)};
  for (std::int16_t& value : smalls.front()) {
    value %= 129;
  }
  for (const auto& small : smalls) {
    for (const std::size_t terms : {std::size_t{1}, ring::kMostTerms}) {
      Polynomial left(kDegree);
      std::ranges::transform(small, left.begin(), [&](std::int64_t value) {
        return reference::residue(value * static_cast<std::int64_t>(terms));
      });
      for (const Polynomial& right : factors) {
        const Polynomial expected = reference::multiply(left, right);
        onEveryTarget([&] { ASSERT_EQ(productSum(small, right, terms), expected); });
      }
    }
  }
}

}  // namespace
}  // namespace sotto
