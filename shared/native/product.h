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

/// sums += queries * matrix, mod 2^32.
///
/// Each query comes from PackedQuery::from and has at least matrix.rows() words left. `sums` has one row of
/// matrix.paddedColumns() words for each query; the padding gets unspecified values.
void addProduct(std::span<const std::int32_t* const> queries, const PackedMatrix& matrix,
                std::uint32_t* sums);

/// Highway's name for the instruction set that addProduct runs on.
const char* productInstructionSet();

}  // namespace sotto
