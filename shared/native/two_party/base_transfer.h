// The 128 random oblivious transfers that start a session. Only transfer.h needs them.
//
// This is Masny and Rindal's "Endemic oblivious transfer" (2019) on ristretto255, secure against either party
// cheating. One offer serves all transfers, with each key bound to its index as McQuoid, Rosulek and Roy
// require ("Batching base oblivious transfers", 2021). Neither message depends on the other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "shared/native/two_party/block.h"

namespace sotto::two_party {

inline constexpr std::size_t kBaseTransfers = kBlockBits;
inline constexpr std::size_t kPointBytes = 32;
inline constexpr std::size_t kOfferBytes = kPointBytes;
inline constexpr std::size_t kPicksBytes = kBaseTransfers * 2 * kPointBytes;

/// The party that gets both keys of each transfer.
class BaseOfferer {
 public:
  BaseOfferer();
  [[nodiscard]] Bytes offer() const { return offer_; }
  /// The keys for choice 0, and those for choice 1. `session` must be a hash of both messages.
  [[nodiscard]] std::array<Blocks, 2> keys(Bytes picks, Block session) const;

 private:
  Secrets<std::uint8_t> scalar_;
  std::array<std::uint8_t, kOfferBytes> offer_{};
};

/// The party that gets one key of each transfer: in the i-th, the one that bit i of `choices` names.
class BasePicker {
 public:
  explicit BasePicker(Block choices);
  [[nodiscard]] Bytes picks() const { return picks_; }
  [[nodiscard]] Blocks keys(Bytes offer, Block session) const;

 private:
  Bits choices_;
  Secrets<std::uint8_t> scalars_;
  Message picks_;
};

}  // namespace sotto::two_party
