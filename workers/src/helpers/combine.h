// Random combinations of rows of 32-bit words: the part of Freivalds' check that the product kernel, whose
// matrix has 16 bits, can't do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace sotto {

/// The modulus is not prime, so an error of 2^31 passes any one row with probability 1/2.
inline constexpr std::size_t kCheckRows = 40;
inline constexpr std::size_t kCombineMultiple = 32;

/// One column of the secret matrix X.
using Factors = std::array<std::uint32_t, kCheckRows>;

/// For each k, row k of `sums` += the sum over i of factors[i][k] * (row i of `rows`), mod 2^32.
///
/// `rows` holds `length` words for each of `factors`, and `length` is a multiple of kCombineMultiple. The
/// rows of `sums` start `stride` words apart.
void addCombinations(std::span<const Factors> factors, const std::uint32_t* rows, std::size_t length,
                     std::uint32_t* sums, std::size_t stride);

}  // namespace sotto
