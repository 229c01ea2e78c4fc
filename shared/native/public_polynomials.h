// The polynomials that every client encrypts against. They come from SHAKE-256 and a fixed label, so that
// nobody chooses them: a server that did could read the queries.
#pragma once

#include <cstdint>
#include <vector>

namespace sotto {

enum class PolynomialKind : std::uint8_t {
  /// a_k, for block k of a selector.
  Block = 0,
  /// alpha_l, for digit l of a key.
  Key = 1,
};

/// The N coefficients, each below q, starting with the constant one.
std::vector<std::uint64_t> publicPolynomial(PolynomialKind kind, std::uint32_t index);

}  // namespace sotto
