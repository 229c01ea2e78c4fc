// Shifting and adding a ciphertext for each feature is one product with a polynomial of all the counts.
#include "shared/native/mail/masked_sum.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "shared/native/mail/ring.h"

namespace sotto::mail {
namespace {

enum Stream : std::uint32_t { kEphemeral, kNoise, kMask };

/// A sum of ciphertexts, each times a polynomial. Of c0 it keeps only the constant coefficient.
struct Sum {
  Polynomial c1{};
  std::int64_t c0Words = 0;
  SmallPolynomial factor{};
  Polynomial factorValues{};
  Polynomial term{};

  /// Adds ciphertext `index` times `factor`, reflected.
  void add(std::uint32_t index, const std::uint8_t* c0) {
    for (std::size_t at = 0; at < kDegree; ++at) {
      c0Words += static_cast<std::int64_t>(readWord(c0, at)) * factor[at];
    }
    reflectedValues(factor, factorValues);
    uniformValues(index, term);
    multiplyBy(term, factorValues);
    addTo(c1, term);
  }
};

}  // namespace

std::uint32_t maskedSum(const Column& column, std::span<const std::uint8_t> counts,
                        std::span<std::uint8_t, kSumBytes> out) {
  const std::size_t blocks = column.ciphertexts.size() / kPolynomialBytes;
  const std::size_t room = blocks * kDegree;
  if (column.first == 0 || counts.size() > room || column.offset > room - counts.size()) {
    throw std::invalid_argument("the column does not lie within the ciphertexts");
  }
  if (blocks >= kMaxTerms) {
    throw std::invalid_argument("the column is too long");
  }
  const Seed seed = randomSeed();
  const auto sum = std::make_unique<Sum>();
  for (std::size_t block = 0; block < blocks; ++block) {
    for (std::size_t at = 0; at < kDegree; ++at) {
      // Before the column's start, this wraps to a row past its end.
      const std::size_t row = (block * kDegree) + at - column.offset;
      const std::uint8_t count = counts[std::min(row, counts.size() - 1)];
      sum->factor[at] = static_cast<std::int8_t>(count * static_cast<int>(row < counts.size()));
    }
    sum->add(column.first + static_cast<std::uint32_t>(block), &column.ciphertexts[block * kPolynomialBytes]);
  }

  // A fresh encryption of zero makes c1 look uniform. In c0 the mask stands in for its noise.
  sampleTernary(seed, kEphemeral, sum->factor);
  sum->add(0, column.publicKey.data());
  reduce(sum->c1);
  toCoefficients(sum->c1);
  sampleNoise(seed, kNoise, sum->term);
  addTo(sum->c1, sum->term);
  reduce(sum->c1);
  for (std::size_t at = 0; at < kDegree; ++at) {
    writeWord(out.data(), at, sum->c1[at]);
  }

  const std::uint64_t mask = sampleUniform(seed, kMask);
  const std::uint64_t c0 = combine(sum->c0Words, kDroppedBits, static_cast<std::int64_t>(kCentre + mask));
  std::memcpy(&out[kPolynomialBytes], &c0, kConstantBytes);
  return static_cast<std::uint32_t>(mask >> kShareShift);
}

}  // namespace sotto::mail
