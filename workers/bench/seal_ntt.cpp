// workers/src/matrix/ring_product.h on SEAL's scalar NTT. Linked in place of ours it makes
// sotto-scalar-worker, the benchmark's baseline, which differs from the real worker in nothing else. A
// spectrum's first N doubles hold the bits of SEAL's words.
#include <seal/util/ntt.h>
#include <seal/util/uintarithsmallmod.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "workers/src/matrix/coefficients.h"
#include "workers/src/matrix/ring_product.h"

namespace sotto {
namespace {

namespace util = seal::util;

using Words = std::array<std::uint64_t, kDegree>;

const util::NTTTables& tables() {
  static const util::NTTTables made(std::countr_zero(kDegree), seal::Modulus(kModulus));
  return made;
}

std::uint64_t wordIn(double value) { return std::bit_cast<std::uint64_t>(value); }

}  // namespace

void ring::transform(const std::uint64_t* residues, double* spectrum) {
  Words words;
  std::copy_n(residues, kDegree, words.begin());
  util::ntt_negacyclic_harvey(words.data(), tables());
  std::memcpy(spectrum, words.data(), sizeof words);
}

void ring::addProducts(std::span<const Factors> pairs, Reading reading, double* sum, Term term) {
  const seal::Modulus& modulus = tables().modulus();
  std::array<std::int16_t, kDegree> mirrored;
  Words words;
  for (const Factors& pair : pairs) {
    const std::int16_t* small = pair.small;
    if (reading == Reading::Mirrored) {
      coefficients::mirror(small, mirrored.data());
      small = mirrored.data();
    }
    for (std::size_t at = 0; at < kDegree; ++at) {
      words[at] = kModulus + small[at];
    }
    util::ntt_negacyclic_harvey_lazy(words.data(), tables());
    for (std::size_t at = 0; at < kDegree; ++at) {
      const std::uint64_t product = util::multiply_uint_mod(words[at], wordIn(pair.large[at]), modulus);
      sum[at] = std::bit_cast<double>(product + (term == Term::First ? 0 : wordIn(sum[at])));
    }
    term = Term::Later;
  }
}

void ring::finish(double* sum, double* polynomial) {
  const seal::Modulus& modulus = tables().modulus();
  Words words;
  for (std::size_t at = 0; at < kDegree; ++at) {
    words[at] = util::barrett_reduce_64(wordIn(sum[at]), modulus);
  }
  util::inverse_ntt_negacyclic_harvey_lazy(words.data(), tables());
  std::ranges::transform(words, polynomial, [](std::uint64_t word) {
    return static_cast<double>(static_cast<std::int64_t>(word));
  });
}

}  // namespace sotto
