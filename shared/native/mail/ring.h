// SEAL's ring arithmetic and sampling for the mail filter's BFV parameters. No other mail code includes SEAL.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "shared/native/mail/parameters.h"

namespace sotto::mail {

/// Either coefficients, or values in the order of SEAL's NTT.
using Polynomial = std::array<std::uint64_t, kDegree>;
using SmallPolynomial = std::array<std::int8_t, kDegree>;
using Seed = std::array<std::uint8_t, 32>;

inline constexpr std::size_t kMaxTerms = std::size_t{1} << (64 - kModulusBits);

/// The values of the uniform half of ciphertext `index`, of which 0 is the public key. They come from
/// SHAKE-256 and a fixed label: a provider that could choose them could read a mail's features out of c1.
void uniformValues(std::uint32_t index, Polynomial& out);

/// The values of the sum of small[j] * X^-j. Multiplying by that leaves a dot product at coefficient 0.
/// They are below 4q: SEAL's last reduction branches, and is quicker for a polynomial of zeros.
void reflectedValues(const SmallPolynomial& small, Polynomial& out);

void toCoefficients(Polynomial& values);
/// Value by value. `target` may not be `factor`.
void multiplyBy(Polynomial& target, const Polynomial& factor);
/// For the same reason this leaves the sum unreduced. There is room for kMaxTerms.
void addTo(Polynomial& target, const Polynomial& term);
void reduce(Polynomial& sum);

/// (high * 2^shift + low) mod q.
std::uint64_t combine(std::int64_t high, int shift, std::int64_t low);

Seed randomSeed();
/// These three are functions of the seed and `stream` alone. Never use a stream for two things.
void sampleTernary(const Seed& seed, std::uint32_t stream, SmallPolynomial& out);
void sampleNoise(const Seed& seed, std::uint32_t stream, Polynomial& out);
std::uint64_t sampleUniform(const Seed& seed, std::uint32_t stream);

}  // namespace sotto::mail
