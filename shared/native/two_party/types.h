// What the two-party library's functions take, return and throw. docs/two-party.md describes the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sotto::two_party {

/// Zeroes memory in a way that the compiler can't leave out.
void wipe(void* start, std::size_t bytes);

template <typename T>
struct WipingAllocator {
  using value_type = T;

  WipingAllocator() = default;
  template <typename Other>
  explicit WipingAllocator(const WipingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }
  void deallocate(T* start, std::size_t count) {
    wipe(start, count * sizeof(T));
    std::allocator<T>().deallocate(start, count);
  }
  bool operator==(const WipingAllocator&) const = default;
};

/// A vector that is zeroed when it is freed.
template <typename T>
using Secrets = std::vector<T, WipingAllocator<T>>;

using Bytes = std::span<const std::uint8_t>;
/// What one party sends the other. Its length follows from public figures alone.
using Message = std::vector<std::uint8_t>;
/// One bit in each element, as 0 or 1. Numbers start with their lowest bit.
using Bits = Secrets<std::uint8_t>;

/// Appends the lowest `width` bits of `value`. `width` is at most 64.
void appendNumber(Bits& bits, std::uint64_t value, std::size_t width);
/// The number in `width` bits from `first` on. `width` is at most 64.
std::uint64_t readNumber(const Bits& bits, std::size_t first, std::size_t width);
/// Appends eight bits for each byte.
void appendBytes(Bits& bits, Bytes bytes);
/// The reverse of appendBytes. The last byte is filled up with zeros.
Secrets<std::uint8_t> packBits(const Bits& bits);

enum class Fault : std::uint8_t {
  WrongLength,
  WrongVersion,
  InvalidPoint,
  /// A request failed the consistency check: it was forged, damaged, repeated or out of order.
  Inconsistent,
  /// The object has had its one use, or has met one of the faults above.
  Ended,
};

/// Something that the other party did wrong. Whether one is thrown never depends on the receiver's choices or
/// on either party's inputs to a circuit, so it is safe to report. A caller's own mistakes are
/// std::invalid_argument instead.
class ProtocolError : public std::runtime_error {
 public:
  ProtocolError(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

/// Throws WrongLength unless `message`, which is called `name`, has `expected` bytes.
void requireLength(std::string_view name, Bytes message, std::size_t expected);

/// Throws std::invalid_argument unless `value`, which is called `name`, is from `least` to `most`.
void requireRange(std::string_view name, std::size_t value, std::size_t least, std::size_t most);

}  // namespace sotto::two_party
