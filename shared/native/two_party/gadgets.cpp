// One AND gate a bit, as in Kolesnikov, Sadeghi and Schneider, "Improved garbled circuit building blocks".
#include "shared/native/two_party/gadgets.h"

namespace sotto::two_party {
namespace {

void requireSameWidth(const Word& left, const Word& right) {
  requireRange("an operand's width", left.size(), 1, kMaxWires);
  requireRange("the other operand's width", right.size(), left.size(), left.size());
}

/// The majority of the three: the carry out of their sum.
Wire carryOf(Circuit& circuit, Wire left, Wire right, Wire carry) {
  return circuit.bitXor(carry, circuit.bitAnd(circuit.bitXor(left, carry), circuit.bitXor(right, carry)));
}

Word ripple(Circuit& circuit, const Word& left, const Word& right, Wire subtracting) {
  requireSameWidth(left, right);
  Word result;
  Wire carry = Wire::Zero;
  for (std::size_t bit = 0; bit < left.size(); ++bit) {
    result.push_back(circuit.bitXor(circuit.bitXor(left[bit], right[bit]), carry));
    // A borrow is the carry of the sum in which the left bit is inverted.
    carry = carryOf(circuit, circuit.bitXor(left[bit], subtracting), right[bit], carry);
  }
  return result;
}

}  // namespace

Word constant(std::uint64_t value, std::size_t width) {
  if (width < 64 && value >> width != 0) throw std::invalid_argument("a constant must fit its width");
  Word word;
  for (; word.size() < width; value >>= 1) word.push_back((value & 1) == 1 ? Wire::One : Wire::Zero);
  return word;
}

Word slice(const Word& word, std::size_t first, std::size_t width) {
  Word part(width, Wire::Zero);
  for (std::size_t bit = 0; bit < width && first + bit < word.size(); ++bit) part[bit] = word[first + bit];
  return part;
}

Word add(Circuit& circuit, const Word& left, const Word& right) {
  return ripple(circuit, left, right, Wire::Zero);
}

Word subtract(Circuit& circuit, const Word& left, const Word& right) {
  return ripple(circuit, left, right, Wire::One);
}

Wire lessThan(Circuit& circuit, const Word& left, const Word& right) {
  requireSameWidth(left, right);
  Wire borrow = Wire::Zero;
  for (std::size_t bit = 0; bit < left.size(); ++bit) {
    borrow = carryOf(circuit, circuit.bitNot(left[bit]), right[bit], borrow);
  }
  return borrow;
}

Wire lessThanSigned(Circuit& circuit, const Word& left, const Word& right) {
  const Wire unsignedLess = lessThan(circuit, left, right);
  return circuit.bitXor(unsignedLess, circuit.bitXor(left.back(), right.back()));
}

Wire equal(Circuit& circuit, const Word& left, const Word& right) {
  requireSameWidth(left, right);
  Wire same = Wire::One;
  for (std::size_t bit = 0; bit < left.size(); ++bit) {
    same = circuit.bitAnd(same, circuit.bitNot(circuit.bitXor(left[bit], right[bit])));
  }
  return same;
}

Word select(Circuit& circuit, Wire choice, const Word& ifOne, const Word& ifZero) {
  requireSameWidth(ifOne, ifZero);
  Word result;
  for (std::size_t bit = 0; bit < ifOne.size(); ++bit) {
    const Wire change = circuit.bitAnd(choice, circuit.bitXor(ifOne[bit], ifZero[bit]));
    result.push_back(circuit.bitXor(ifZero[bit], change));
  }
  return result;
}

}  // namespace sotto::two_party
