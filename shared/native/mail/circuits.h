// The two circuits of the mail filter. Each takes both sides' shares of scores, so removing the masks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "shared/native/two_party/circuit.h"

namespace sotto::mail {

/// The provider garbles. The client learns whether the score is above zero.
const two_party::Circuit& spamCircuit();

/// The client garbles. The provider learns the topic of the best candidate, and of equals the earliest.
/// Throws std::invalid_argument unless there are from 1 to kMaxCandidates.
const two_party::Circuit& topicCircuit(std::size_t candidates);

/// Either side's input to the first, and the provider's to the second.
two_party::Bits shareBits(std::span<const std::uint32_t> shares);

/// The client's input to the second.
two_party::Bits candidateBits(std::span<const std::uint32_t> shares, std::span<const std::uint32_t> topics);

}  // namespace sotto::mail
