// The client's half of a private dot product: it sums encrypted weights, and hides which ones it took.
#pragma once

#include <cstdint>
#include <span>

#include "shared/native/mail/parameters.h"

namespace sotto::mail {

/// Part of an encrypted model, which holds one of its columns.
struct Column {
  /// The c0 of the public key.
  std::span<const std::uint8_t, kPolynomialBytes> publicKey;
  /// The c0 of some ciphertexts in a row, of which the first is number `first`.
  std::span<const std::uint8_t> ciphertexts;
  std::uint32_t first;
  /// The coefficient, counted through all of them, at which the column starts.
  std::size_t offset;
};

/// Writes an encryption of the sum of counts[i] * column[i], with its one coefficient of c0 masked uniformly
/// mod q. Returns the client's share of the score. The work depends only on the sizes, and any bytes are a
/// valid model: refusing some would tell the provider which of them the client had used.
std::uint32_t maskedSum(const Column& column, std::span<const std::uint8_t> counts,
                        std::span<std::uint8_t, kSumBytes> out);

}  // namespace sotto::mail
