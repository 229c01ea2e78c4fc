// RFC 9497's verifiable OPRF, ristretto255-SHA512. A batch is one exchange: the blinded elements, and then
// the evaluated ones with one proof for them all.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "shared/native/discovery/prf.h"
#include "shared/native/discovery/ristretto.h"

namespace sotto::discovery {

/// Gives blinds and proofs' nonces. Only the RFC's vectors are run with anything but `randomScalar`.
using DrawScalar = std::function<Scalar()>;

/// The key is DeriveKeyPair(seed, info).
std::unique_ptr<PrfKey> makeVoprfKey(std::span<const std::uint8_t, kSeedBytes> seed, View info,
                                     DrawScalar draw = randomScalar);
std::unique_ptr<PrfReceiver> makeVoprfReceiver(View publicKey, DrawScalar draw = randomScalar);

}  // namespace sotto::discovery
