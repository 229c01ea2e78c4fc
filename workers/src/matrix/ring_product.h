// Exact sums of products in Z_q[X] / (X^N + 1), where one factor of each is small, in SIMD.
//
// A polynomial is N doubles that hold integers, which stand for their residues mod q. A spectrum is
// kSpectrumValues doubles, whose meaning depends on the instruction set, so they must not leave the process.
// Both start on a cache line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "shared/native/parameters.h"

namespace sotto::ring {

inline constexpr std::size_t kSpectrumValues = 2 * kDegree;
/// The most products that one sum may hold and still be exact.
inline constexpr std::size_t kMostTerms = 64;

/// Makes the spectrum of a large factor, from its N residues.
void transform(const std::uint64_t* residues, double* spectrum);

/// Whether products start a sum, whatever that held before, or are added to it.
enum class Term : std::uint8_t { First, Later };

/// Whether a small factor f stands for f(X) or for f(1 / X).
enum class Reading : std::uint8_t { Plain, Mirrored };

struct Factors {
  /// N coefficients from -128 to 128.
  const std::int16_t* small;
  /// A spectrum.
  const double* large;
  /// N doubles, which are overwritten.
  double* scratch;
};

/// Puts the products of one or more pairs of factors into the spectrum `sum`. A few at once cost less each.
void addProducts(std::span<const Factors> pairs, Reading reading, double* sum, Term term);

/// Writes the polynomial that `sum` stands for, with values below 2^43 in magnitude. It overwrites `sum`.
void finish(double* sum, double* polynomial);

}  // namespace sotto::ring
