// The block cipher LowMC (Albrecht, Rechberger, Schneider, Tiessen and Zohner, 2015), with 128-bit blocks and
// keys and one S-box a round, both in the clear and as a circuit.
//
// A round changes three bits by the S-box, multiplies by a dense matrix, and adds a constant and a round key.
// Done that way, the matrices would be nearly all the work. So we keep the state after round r as
// M_r·z + κ_r, where M_r is the product of the matrices so far and κ_r is what the constants and keys alone
// would have made. A round then reads three sums of z's bits, and adds up to three vectors to z.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "shared/native/two_party/block.h"
#include "shared/native/two_party/circuit.h"

namespace sotto::discovery {

class LowMc {
 public:
  /// Kales et al.'s instance for up to 2^64 blocks under one key.
  static constexpr std::size_t kRounds = 208;

  /// Generates the matrices, which takes some tens of milliseconds.
  explicit LowMc(std::size_t rounds = kRounds);

  /// The lowest three bits of κ before each round, and all of it after the last. It takes as long again.
  [[nodiscard]] two_party::Bits expandKey(two_party::Block key) const;

  [[nodiscard]] two_party::Block encrypt(const two_party::Bits& expandedKey, two_party::Block block) const;

  /// The garbler gives the expanded key, and the evaluator a block. Each round has three AND gates.
  [[nodiscard]] two_party::Circuit circuit() const;

 private:
  using Block = two_party::Block;
  /// Row by row.
  using Matrix = std::array<Block, two_party::kBlockBits>;

  /// The specification's source of matrices and constants: Grain's 80-bit register, self-shrinking.
  class Generator {
   public:
    Generator();
    Block block();
    /// The next one that is invertible.
    Matrix matrix();

   private:
    std::uint16_t advance();

    /// The oldest 64 bits, and the newest 16.
    std::uint64_t old_ = ~std::uint64_t{0};
    std::uint64_t young_ = 0xffff;
    /// Bits that are made and not yet used.
    std::uint64_t spare_ = 0;
    std::size_t spareBits_ = 0;
  };

  struct Round {
    /// The first three rows of M, and the first three columns of its inverse, before this round.
    std::array<Block, 3> reads;
    std::array<Block, 3> writes;
    Matrix layer;
    Block constant;
  };

  std::vector<Round> rounds_;
  Matrix product_;
  /// Where the key's matrices start, which a client never needs.
  Generator generator_;
};

}  // namespace sotto::discovery
