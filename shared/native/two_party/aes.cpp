// Highway's AES round is the processor's instruction where there is one. In wasm it computes the S-box by
// shuffles within a register (Hamburg, "Accelerating AES with vector permute instructions"), so that no
// address depends on a secret.
#include "shared/native/two_party/aes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "shared/native/two_party/aes.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::two_party::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::Full128<std::uint8_t>;
using Vector = hn::Vec<Tag>;

HWY_INLINE Vector load(const Block& block) {
  return hn::LoadU(Tag(), reinterpret_cast<const std::uint8_t*>(&block));
}

/// Several blocks at once, to fill the time that each round waits for the one before.
template <std::size_t kCount>
HWY_INLINE void encryptTogether(const Block* keys, Block* blocks) {
  Vector state[kCount];
  for (std::size_t i = 0; i < kCount; ++i) state[i] = hn::Xor(load(blocks[i]), load(keys[0]));
  for (std::size_t round = 1; round < Aes::kRounds; ++round) {
    for (Vector& one : state) one = hn::AESRound(one, load(keys[round]));
  }
  for (std::size_t i = 0; i < kCount; ++i) {
    hn::StoreU(hn::AESLastRound(state[i], load(keys[Aes::kRounds])), Tag(),
               reinterpret_cast<std::uint8_t*>(&blocks[i]));
  }
}

void encryptBlocks(const Block* keys, Block* blocks, std::size_t count) {
  for (; count >= 2; count -= 2, blocks += 2) encryptTogether<2>(keys, blocks);
  if (count == 1) encryptTogether<1>(keys, blocks);
}

/// The key schedule's SubWord. With four equal columns, the last round's ShiftRows changes nothing.
std::uint32_t substitute(std::uint32_t word) {
  const hn::Full128<std::uint32_t> words;
  const Vector columns = hn::BitCast(Tag(), hn::Set(words, word));
  return hn::GetLane(hn::BitCast(words, hn::AESLastRound(columns, hn::Zero(Tag()))));
}

}  // namespace sotto::two_party::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto::two_party {

HWY_EXPORT(encryptBlocks);
HWY_EXPORT(substitute);

Aes::Aes(Block key) {
  constexpr std::array<std::uint32_t, kRounds> kRoundConstants{1, 2, 4, 8, 16, 32, 64, 128, 0x1b, 0x36};
  roundKeys_[0] = key;
  auto words = std::bit_cast<std::array<std::uint32_t, 4>>(key);
  for (std::size_t round = 0; round < kRounds; ++round) {
    words[0] ^= HWY_DYNAMIC_DISPATCH(substitute)(std::rotr(words[3], 8)) ^ kRoundConstants[round];
    for (std::size_t i = 1; i < words.size(); ++i) words[i] ^= words[i - 1];
    roundKeys_[round + 1] = std::bit_cast<Block>(words);
  }
}

void Aes::encrypt(std::span<Block> blocks) const {
  HWY_DYNAMIC_DISPATCH(encryptBlocks)(roundKeys_.data(), blocks.data(), blocks.size());
}

void Aes::stream(std::uint64_t nonce, std::span<Block> out) const {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = {i, nonce};
  encrypt(out);
}

Blocks TweakedHash::expand(const Blocks& labels, Block offset, std::size_t width) const {
  Blocks permuted = labels;
  for (Block& label : permuted) label ^= offset;
  permutation_.encrypt(permuted);
  Blocks hashes(labels.size() * width);
  for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = permuted[i / width] ^ Block { i, batch_ };
  permutation_.encrypt(hashes);
  for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] ^= permuted[i / width];
  return hashes;
}

}  // namespace sotto::two_party
#endif
