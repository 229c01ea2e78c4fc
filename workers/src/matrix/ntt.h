// The negacyclic number-theoretic transform mod q, in SIMD.
//
// A polynomial is N doubles that start on a cache line and hold integers, which stand for their residues
// mod q. The order of the transformed values depends on the instruction set, so they must not leave the
// process.
#pragma once

#include <cstdint>

namespace sotto::ntt {

/// In place. Takes values up to q in magnitude, and gives values up to 12q.
void forward(double* polynomial);

/// In place. Undoes `forward` except for a factor of N. Takes values up to 4q, and gives values up to 4Nq.
void inverse(double* values);

/// sum += forward(coefficients) * factor, value by value, for coefficients from -128 to 128. `factor` is up
/// to q, and each term added is below q. `scratch` is overwritten.
void addProduct(const std::int16_t* coefficients, const double* factor, double* scratch, double* sum);

/// Multiplies by `factor` mod q, and so brings values of up to 2^50 below q.
void scale(double* polynomial, std::uint64_t factor);

}  // namespace sotto::ntt
