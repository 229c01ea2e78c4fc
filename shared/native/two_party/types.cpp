#include "shared/native/two_party/types.h"

#include <sodium/utils.h>

namespace sotto::two_party {

void wipe(void* start, std::size_t bytes) { sodium_memzero(start, bytes); }

void appendNumber(Bits& bits, std::uint64_t value, std::size_t width) {
  requireRange("a number's width", width, 0, 64);
  for (std::size_t bit = 0; bit < width; ++bit) bits.push_back((value >> bit) & 1);
}

std::uint64_t readNumber(const Bits& bits, std::size_t first, std::size_t width) {
  requireRange("a number's width", width, 0, 64);
  std::uint64_t value = 0;
  for (std::size_t bit = 0; bit < width; ++bit) value |= std::uint64_t{bits.at(first + bit)} << bit;
  return value;
}

void appendBytes(Bits& bits, Bytes bytes) {
  for (const std::uint8_t byte : bytes) appendNumber(bits, byte, 8);
}

Secrets<std::uint8_t> packBits(const Bits& bits) {
  Secrets<std::uint8_t> bytes((bits.size() + 7) / 8);
  for (std::size_t bit = 0; bit < bits.size(); ++bit) bytes[bit / 8] |= (bits[bit] & 1) << (bit % 8);
  return bytes;
}

void requireLength(std::string_view name, Bytes message, std::size_t expected) {
  if (message.size() == expected) return;
  throw ProtocolError(Fault::WrongLength, std::string(name) + " must have " + std::to_string(expected) +
                                              " bytes, not " + std::to_string(message.size()));
}

void requireRange(std::string_view name, std::size_t value, std::size_t least, std::size_t most) {
  if (value >= least && value <= most) return;
  const std::string range =
      least == most ? std::to_string(least) : "from " + std::to_string(least) + " to " + std::to_string(most);
  throw std::invalid_argument(std::string(name) + " must be " + range + ", not " + std::to_string(value));
}

}  // namespace sotto::two_party
