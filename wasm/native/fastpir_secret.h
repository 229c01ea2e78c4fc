// The client's half of FastPIR, on Microsoft SEAL.
#pragma once

#include <seal/util/pointer.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "shared/native/fastpir/ring.h"
#include "wasm/native/secret.h"

namespace sotto::fastpir {

class FastPirSecret final : public Secret {
 public:
  /// Draws a fresh secret and a fresh seed. Writes the seed, and then as many Galois keys as `key` holds.
  explicit FastPirSecret(std::span<std::uint8_t> key);

  void decode(std::span<const std::uint8_t> common, std::span<const std::uint8_t> own,
              std::span<std::uint8_t> record) override;

 private:
  void select(std::uint32_t row, std::span<std::uint8_t> selector) override;
  void writeGaloisKey(std::size_t level, std::span<std::uint8_t> out) const;
  /// Multiplies N values in NTT form by the secret, in place.
  void timesSecret(std::uint64_t* values, std::size_t prime) const;
  [[nodiscard]] Seed seed() const { return Seed(seed_.get(), kSeedBytes); }

  seal::util::Pointer<std::uint8_t> seed_;
  /// Decoding needs the row. It is kept in the pool, so that it is zeroed too.
  seal::util::Pointer<std::uint32_t> row_;
};

}  // namespace sotto::fastpir
