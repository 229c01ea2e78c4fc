// workers/src/matrix/ntt.h on SEAL's scalar NTT. Linked in place of ours it makes sotto-scalar-worker, the
// benchmark's baseline, which differs from the real worker in nothing else.
#include <seal/util/ntt.h>
#include <seal/util/uintarithsmallmod.h>

#include <algorithm>
#include <array>
#include <bit>

#include "shared/native/parameters.h"
#include "workers/src/matrix/ntt.h"

namespace sotto {
namespace {

namespace util = seal::util;

using Words = std::array<std::uint64_t, kDegree>;

const util::NTTTables& tables() {
  static const util::NTTTables made(std::countr_zero(kDegree), seal::Modulus(kModulus));
  return made;
}

/// Adds a multiple of q that makes any value of ntt.h positive.
std::uint64_t positive(double value) { return static_cast<std::int64_t>(value) + (kModulus << 14); }

double real(std::uint64_t word) { return static_cast<double>(static_cast<std::int64_t>(word)); }

Words residues(const double* values) {
  const seal::Modulus& modulus = tables().modulus();
  Words words;
  for (std::size_t at = 0; at < kDegree; ++at) {
    words[at] = util::barrett_reduce_64(positive(values[at]), modulus);
  }
  return words;
}

}  // namespace

void ntt::forward(double* polynomial) {
  Words words = residues(polynomial);
  util::ntt_negacyclic_harvey_lazy(words.data(), tables());
  std::ranges::transform(words, polynomial, real);
}

void ntt::inverse(double* values) {
  Words words = residues(values);
  util::inverse_ntt_negacyclic_harvey_lazy(words.data(), tables());
  // SEAL divides by N, which callers do for themselves.
  std::ranges::transform(words, values, [](std::uint64_t word) { return real(word * kDegree); });
}

void ntt::addProduct(const std::int16_t* coefficients, const double* factor, double* /*scratch*/,
                     double* sum) {
  const seal::Modulus& modulus = tables().modulus();
  Words words;
  for (std::size_t at = 0; at < kDegree; ++at) {
    words[at] = kModulus + coefficients[at];
  }
  util::ntt_negacyclic_harvey_lazy(words.data(), tables());
  for (std::size_t at = 0; at < kDegree; ++at) {
    sum[at] += real(util::multiply_uint_mod(words[at], static_cast<std::int64_t>(factor[at]), modulus));
  }
}

void ntt::scale(double* polynomial, std::uint64_t factor) {
  const seal::Modulus& modulus = tables().modulus();
  util::MultiplyUIntModOperand operand{};
  operand.set(factor, modulus);
  for (std::size_t at = 0; at < kDegree; ++at) {
    polynomial[at] = real(util::multiply_uint_mod(positive(polynomial[at]), operand, modulus));
  }
}

}  // namespace sotto
