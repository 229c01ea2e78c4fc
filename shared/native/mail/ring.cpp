// SEAL checks the parameters and does the arithmetic. Its serialisation is never used.
#include "shared/native/mail/ring.h"

#include <seal/context.h>
#include <seal/randomgen.h>
#include <seal/util/fips202.h>
#include <seal/util/ntt.h>
#include <seal/util/polyarithsmallmod.h>
#include <seal/util/rlwe.h>

#include <cstring>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace sotto::mail {
namespace {

namespace util = seal::util;

constexpr std::uint64_t kValueMask = (std::uint64_t{1} << kModulusBits) - 1;

const seal::SEALContext::ContextData& ring() {
  static const seal::SEALContext context = [] {
    seal::EncryptionParameters parameters(seal::scheme_type::bfv);
    parameters.set_poly_modulus_degree(kDegree);
    parameters.set_coeff_modulus({seal::Modulus(kModulus)});
    parameters.set_plain_modulus(kPlainModulus);
    seal::SEALContext made(parameters, false, seal::sec_level_type::tc128);
    if (!made.parameters_set()) {
      throw std::logic_error(made.parameter_error_message());
    }
    return made;
  }();
  return *context.key_context_data();
}

const seal::Modulus& modulus() { return ring().parms().coeff_modulus().front(); }

/// SHAKE-256 of the label, the key and the index.
void expand(std::string_view label, std::span<const std::uint8_t> key, std::uint32_t index, void* out,
            std::size_t bytes) {
  std::vector<std::uint8_t> input(label.size() + key.size() + sizeof index);
  std::copy(key.begin(), key.end(), std::copy(label.begin(), label.end(), input.begin()));
  std::memcpy(&input[input.size() - sizeof index], &index, sizeof index);
  shake256(static_cast<std::uint8_t*>(out), bytes, input.data(), input.size());
  util::seal_memzero(input.data(), input.size());
}

std::shared_ptr<seal::UniformRandomGenerator> generator(const Seed& seed, std::uint32_t stream) {
  seal::prng_seed_type expanded{};
  expand("sotto/mail-filter/v1/stream", seed, stream, expanded.data(), sizeof expanded);
  return std::make_shared<seal::Blake2xbPRNG>(expanded);
}

}  // namespace

void uniformValues(std::uint32_t index, Polynomial& out) {
  std::array<std::uint8_t, kDegree * kConstantBytes> stream{};
  expand("sotto/mail-filter/v1/uniform", {}, index, stream.data(), stream.size());
  for (std::size_t at = 0; at < kDegree; ++at) {
    std::uint64_t value = 0;
    std::memcpy(&value, &stream[at * kConstantBytes], kConstantBytes);
    value &= kValueMask;
    // One value in 2^30 wraps.
    out[at] = value < kModulus ? value : value - kModulus;
  }
}

void reflectedValues(const SmallPolynomial& small, Polynomial& out) {
  // The transform takes anything below 4q, so a sign costs no branch.
  constexpr auto kSignedModulus = static_cast<std::int64_t>(kModulus);
  out[0] = static_cast<std::uint64_t>(kSignedModulus + small[0]);
  for (std::size_t at = 1; at < kDegree; ++at) {
    out[kDegree - at] = static_cast<std::uint64_t>(kSignedModulus - small[at]);
  }
  util::ntt_negacyclic_harvey_lazy(out.data(), *ring().small_ntt_tables());
}

void toCoefficients(Polynomial& values) {
  util::inverse_ntt_negacyclic_harvey(values.data(), *ring().small_ntt_tables());
}

void multiplyBy(Polynomial& target, const Polynomial& factor) {
  util::dyadic_product_coeffmod(target.data(), factor.data(), kDegree, modulus(), target.data());
}

void addTo(Polynomial& target, const Polynomial& term) {
  for (std::size_t at = 0; at < kDegree; ++at) {
    target[at] += term[at];
  }
}

void reduce(Polynomial& sum) { util::modulo_poly_coeffs(sum.data(), kDegree, modulus(), sum.data()); }

std::uint64_t combine(std::int64_t high, int shift, std::int64_t low) {
  // Both are within 2^62 of zero, so this multiple of q makes them positive.
  constexpr std::uint64_t kLift = kModulus << 9;
  const std::uint64_t reducedLow = modulus().reduce(static_cast<std::uint64_t>(low) + kLift);
  return util::multiply_add_uint_mod(static_cast<std::uint64_t>(high) + kLift, std::uint64_t{1} << shift,
                                     reducedLow, modulus());
}

Seed randomSeed() {
  Seed seed{};
  seal::random_bytes(reinterpret_cast<seal::seal_byte*>(seed.data()), seed.size());
  return seed;
}

void sampleTernary(const Seed& seed, std::uint32_t stream, SmallPolynomial& out) {
  // SEAL's sampler depends on the standard library, and a key must come out the same from every build.
  const auto source = generator(seed, stream);
  std::array<std::uint8_t, 256> bytes{};
  for (std::size_t filled = 0; filled < kDegree;) {
    source->generate(bytes.size(), reinterpret_cast<seal::seal_byte*>(bytes.data()));
    for (const std::uint8_t byte : bytes) {
      if (byte < 255 && filled < kDegree) {
        out[filled++] = static_cast<std::int8_t>((byte % 3) - 1);
      }
    }
  }
}

void sampleNoise(const Seed& seed, std::uint32_t stream, Polynomial& out) {
  util::sample_poly_cbd(generator(seed, stream), ring().parms(), out.data());
}

std::uint64_t sampleUniform(const Seed& seed, std::uint32_t stream) {
  const auto source = generator(seed, stream);
  for (;;) {
    std::uint64_t value = 0;
    source->generate(sizeof value, reinterpret_cast<seal::seal_byte*>(&value));
    if ((value & kValueMask) < kModulus) {
      return value & kValueMask;
    }
  }
}

}  // namespace sotto::mail
