// The steps of Prepare that work on a polynomial's coefficients, in SIMD. Every pointer is to N values, and
// doubles hold integers as in ring_product.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sotto::coefficients {

/// out(X) = in(1 / X). The two must not overlap.
void mirror(const std::int16_t* in, std::int16_t* out);

/// Multiplies by `factor` mod q, and so brings values below 2^50 to below q.
void scale(double* polynomial, std::uint64_t factor);

/// (low, difference) = (low + X^power * high, low - X^power * high), for power < N, with no reduction.
void split(double* low, const double* high, std::size_t power, double* difference);

/// (low, high) = (low + high, X^power * (low - high)), for power < N. It is the transpose of `split`.
void merge(std::int16_t* low, std::int16_t* high, std::size_t power);

/// The low `bits` bits of out become round((left + right) * 2^bits / q), for bits <= 21 and sums below 2^51.
void rescaleSum(const double* left, const double* right, int bits, std::uint32_t* out);

/// Cuts the low 21 bits of in(X^5) into digits from -64 to 63, and writes digit l at digits + l * N.
void decomposeTau(const std::uint32_t* in, std::int16_t* digits);

}  // namespace sotto::coefficients
