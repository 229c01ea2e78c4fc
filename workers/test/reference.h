// Plain scalar versions of what the worker does in SIMD, written straight from docs/matrix-pir.md.
// They share no arithmetic with the code under test: products of polynomials use SEAL's scalar NTT.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sotto::reference {

/// N coefficients, each below q.
using Polynomial = std::vector<std::uint64_t>;

std::uint64_t residue(std::int64_t value);

/// round(value * 2^bits / q) mod 2^bits.
std::uint32_t rescale(std::uint64_t value, int bits);

Polynomial multiply(Polynomial left, Polynomial right);

/// Stored column by column.
using Matrix = std::vector<std::vector<std::int16_t>>;

struct Prepared {
  Matrix keyRows;
  std::vector<std::uint16_t> common;
};

Prepared prepare(const Matrix& table);

/// query * matrix mod 2^32. The query may have more words than the matrix has rows.
std::vector<std::uint32_t> product(const std::vector<std::uint32_t>& query, const Matrix& matrix);

}  // namespace sotto::reference
