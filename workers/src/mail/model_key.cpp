// c0 = -a * s + e + Delta * m. Only coefficient 0 is ever decrypted, which takes a dot product and no NTT.
#include "workers/src/mail/model_key.h"

#include <cstring>

#include "workers/src/refusal.h"

namespace sotto::mail {
namespace {

/// The noise of ciphertext k is stream k.
constexpr std::uint32_t kSecretStream = 0xffffffff;

}  // namespace

ModelKey::ModelKey(const Seed& seed) : seed_(seed) { sampleTernary(seed, kSecretStream, secret_); }

void ModelKey::encrypt(std::uint32_t first, std::span<const std::int32_t> values,
                       std::span<std::uint8_t> out) const {
  Polynomial minusSecret{};
  Polynomial c0{};
  Polynomial noise{};
  reflectedValues(secret_, minusSecret);
  for (std::size_t start = 0; start < values.size(); start += kDegree) {
    const auto index = static_cast<std::uint32_t>(first + (start / kDegree));
    uniformValues(index, c0);
    multiplyBy(c0, minusSecret);
    toCoefficients(c0);
    sampleNoise(seed_, index, noise);
    addTo(c0, noise);
    for (std::size_t at = 0; at < kDegree; ++at) {
      const std::int64_t scaled = values[start + at] * static_cast<std::int64_t>(kDelta);
      writeWord(out.data(), start + at, (c0[at] + (kModulus << 8) + scaled) % kModulus);
    }
  }
}

std::uint32_t ModelKey::share(std::span<const std::uint8_t, kSumBytes> sum) const {
  std::uint64_t c0 = 0;
  std::memcpy(&c0, &sum[kPolynomialBytes], kConstantBytes);
  bool inRange = c0 < kModulus;
  std::int64_t product = 0;
  for (std::size_t at = 0; at < kDegree; ++at) {
    const std::uint64_t word = readWord(sum.data(), at);
    inRange &= word << kDroppedBits < kModulus;
    product -= static_cast<std::int64_t>(word) * secret_[at];
  }
  if (!inRange) {
    refuse("a coefficient of the sum is not below the modulus");
  }
  return static_cast<std::uint32_t>(combine(product, kDroppedBits, static_cast<std::int64_t>(c0)) >>
                                    kShareShift);
}

}  // namespace sotto::mail
