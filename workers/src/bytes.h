// Views of memory as the bytes that go over the pipes.
#pragma once

#include <cstdint>
#include <iterator>
#include <span>

namespace sotto {

using Bytes = std::span<const std::uint8_t>;

/// The memory of a contiguous container, which for integers is their little-endian form.
template <typename Container>
Bytes bytesOf(const Container& values) {
  const void* start = std::data(values);
  return {static_cast<const std::uint8_t*>(start), std::size(values) * sizeof(*std::data(values))};
}

}  // namespace sotto
