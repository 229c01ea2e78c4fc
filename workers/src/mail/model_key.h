// The provider's BFV key: it encrypts a model, and takes the phase of a client's masked sum.
#pragma once

#include <cstdint>
#include <span>

#include "shared/native/mail/ring.h"

namespace sotto::mail {

/// The secret and all noise follow from the seed, so nothing need be stored, and a client that downloads a
/// model again and again can't average the noise away. A seed must serve one model only, since all keys share
/// the ciphertexts' uniform halves.
class ModelKey {
 public:
  explicit ModelKey(const Seed& seed);

  /// Writes the c0 of ciphertexts from number `first` on, each of N values. Ciphertext 0 is the public key,
  /// whose values are zeros.
  void encrypt(std::uint32_t first, std::span<const std::int32_t> values, std::span<std::uint8_t> out) const;

  /// The provider's share of the score. Refuses a coefficient that is not below q.
  [[nodiscard]] std::uint32_t share(std::span<const std::uint8_t, kSumBytes> sum) const;

  /// The secret is minus the sum of these times X^-j.
  [[nodiscard]] const SmallPolynomial& reflectedSecret() const { return secret_; }

 private:
  Seed seed_;
  SmallPolynomial secret_{};
};

}  // namespace sotto::mail
