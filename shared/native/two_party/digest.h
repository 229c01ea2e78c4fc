// The library's random oracle: SHA-512 of a label that names the use, and then the data.
#pragma once

#include <sodium/crypto_hash_sha512.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "shared/native/two_party/types.h"

namespace sotto::two_party {

using Digest = std::array<std::uint8_t, crypto_hash_sha512_BYTES>;

/// The parts are simply joined, so under one label all but the last must have fixed lengths.
inline Digest digest(std::string_view label, std::initializer_list<Bytes> parts) {
  crypto_hash_sha512_state state;
  crypto_hash_sha512_init(&state);
  const auto length = static_cast<std::uint8_t>(label.size());
  crypto_hash_sha512_update(&state, &length, 1);
  crypto_hash_sha512_update(&state, reinterpret_cast<const std::uint8_t*>(label.data()), length);
  for (const Bytes part : parts) {
    if (!part.empty()) crypto_hash_sha512_update(&state, part.data(), part.size());
  }
  Digest result;
  crypto_hash_sha512_final(&state, result.data());
  return result;
}

/// The memory of an integer, a block or an array of them.
template <typename Value>
Bytes memoryOf(const Value& value) {
  static_assert(std::has_unique_object_representations_v<Value>);
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

}  // namespace sotto::two_party
