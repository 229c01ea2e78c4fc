// Arithmetic on a circuit's words. Operands must be equally wide. For n bits, each costs at most n AND gates.
#pragma once

#include <cstddef>
#include <cstdint>

#include "shared/native/two_party/circuit.h"

namespace sotto::two_party {

/// Free. `value` must fit.
Word constant(std::uint64_t value, std::size_t width);
/// Free: `width` bits from `first` on. Those beyond the word's end are zero, so this also widens.
Word slice(const Word& word, std::size_t first, std::size_t width);

/// Modulo 2^n. To keep the carry or the borrow, widen the operands by a bit.
Word add(Circuit& circuit, const Word& left, const Word& right);
Word subtract(Circuit& circuit, const Word& left, const Word& right);

Wire lessThan(Circuit& circuit, const Word& left, const Word& right);
/// For two's complement.
Wire lessThanSigned(Circuit& circuit, const Word& left, const Word& right);
Wire equal(Circuit& circuit, const Word& left, const Word& right);

/// `ifOne` where `choice` is 1, and otherwise `ifZero`.
Word select(Circuit& circuit, Wire choice, const Word& ifOne, const Word& ifZero);

}  // namespace sotto::two_party
