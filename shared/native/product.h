// The integer matrix product that answers queries, on the best instruction set that the machine has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "shared/native/packed.h"

namespace sotto {

/// About how many queries to pass at once: enough to pay for streaming the matrix through the cache, and few
/// enough that their sums stay there. It is a multiple of every kernel's tile.
inline constexpr std::size_t kQueriesPerBlock = 96;

/// How the queries' high limbs are multiplied. The results are the same, bit for bit.
enum class ProductMethod : std::uint8_t {
  Plain,
  /// Trades half of those multiplications for twice as many additions, so it needs adders to spare.
  Winograd,
};

/// The faster method on this processor, with the instruction set that addProduct runs on.
ProductMethod bestProductMethod();

/// sums += (each query from word `first` on) * matrix, mod 2^32.
///
/// `first` is a multiple of 4, and each query has at least matrix.rows() words from there. `sums` has one row
/// of matrix.paddedColumns() words for each query; the padding gets unspecified values.
void addProduct(std::span<const PackedQuery* const> queries, std::size_t first, const PackedMatrix& matrix,
                std::uint32_t* sums, ProductMethod method = bestProductMethod());

/// Highway's name for the instruction set that addProduct runs on.
const char* productInstructionSet();

}  // namespace sotto
