// AES-128 without table lookups, and the two things that the library makes of it: a stream and a hash.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shared/native/two_party/block.h"

namespace sotto::two_party {

class Aes {
 public:
  static constexpr std::size_t kRounds = 10;

  explicit Aes(Block key);

  /// Encrypts each block in place.
  void encrypt(std::span<Block> blocks) const;

  /// Counter mode: writes the start of the stream that `nonce` names.
  void stream(std::uint64_t nonce, std::span<Block> out) const;

 private:
  std::array<Block, kRounds + 1> roundKeys_;
};

/// H(x, i) = π(π(x) ⊕ i) ⊕ π(x), which is tweakable circular correlation robust if π is a random permutation
/// (Guo, Katz, Wang and Yu, "Efficient and secure multiparty computation from fixed-key block ciphers",
/// 2020). π is AES under a public key that is new in each session, so that work spent on one session is of no
/// use against another. A tweak is a batch's number and an index, and may serve only one pair of labels.
class TweakedHash {
 public:
  TweakedHash(const Aes& permutation, std::uint64_t batch) : permutation_(permutation), batch_(batch) {}

  template <std::size_t kCount>
  std::array<Block, kCount> operator()(std::array<Block, kCount> labels,
                                       const std::array<std::uint64_t, kCount>& indexes) const {
    permutation_.encrypt(labels);
    std::array<Block, kCount> hashes;
    for (std::size_t i = 0; i < kCount; ++i) hashes[i] = labels[i] ^ Block { indexes[i], batch_ };
    permutation_.encrypt(hashes);
    for (std::size_t i = 0; i < kCount; ++i) hashes[i] ^= labels[i];
    return hashes;
  }

  /// `width` hashes of each label ⊕ `offset`, label by label, under the indexes from 0 up.
  [[nodiscard]] Blocks expand(const Blocks& labels, Block offset, std::size_t width) const;

 private:
  Aes permutation_;
  std::uint64_t batch_;
};

}  // namespace sotto::two_party
