// FastPIR's answer to one query: the plaintext products, and the tree of rotations that packs them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shared/native/fastpir/parameters.h"
#include "workers/src/fastpir/operands.h"

namespace sotto::fastpir {

/// Holds the scratch memory of one thread.
class Answerer {
 public:
  /// For tables of this width.
  explicit Answerer(std::size_t width) : nodes_(levelsOf(width) + 1) {}

  /// Writes answerBytes(width) bytes. `query` has at least as many blocks as `table`.
  void answer(const Plaintexts& table, const ExpandedQuery& query, std::span<std::uint8_t> out);

 private:
  using Values = std::array<std::uint64_t, kDegree>;

  /// A polynomial in NTT form that stands for main - special / P mod q, with `special` taken between -P/2
  /// and P/2. Key switching gives this form, and sums and rotations keep it. So the division by P, which
  /// needs transforms, can wait until the coefficients are wanted.
  struct Undivided {
    Values main;
    Values special;
  };

  /// The ciphertext at a node of the tree.
  struct Node {
    Undivided body;
    Undivided mask;
    /// How many pairs it holds. With one, no key has been switched, and the special parts are zero.
    std::size_t pairs;
  };

  static void multiply(const Plaintexts& table, const ExpandedQuery& query, std::size_t pair, Node& leaf);
  /// Leaves the coefficients mod q in `polynomial.main`.
  static void toCoefficients(Undivided& polynomial, bool hasSpecial);
  /// Adds `right`, rotated past the pairs of `left`, which are a power of two in number. Overwrites `right`.
  void join(const ExpandedQuery& query, Node& left, Node& right);

  /// The roots of the subtrees that await a sibling, largest first.
  std::vector<Node> nodes_;
  Values digit_{};
};

}  // namespace sotto::fastpir
