// The client's half of matrix PIR, on Microsoft SEAL: one secret, the one query made under it, and decoding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "wasm/native/secret.h"

namespace sotto {

class MatrixSecret final : public Secret {
 public:
  /// Draws a fresh secret, and writes its key: kKeyWords words.
  explicit MatrixSecret(std::span<std::uint8_t> key);

  void decode(std::span<const std::uint8_t> common, std::span<const std::uint8_t> own,
              std::span<std::uint8_t> record) override;

 private:
  /// Writes one word for each row of the table.
  void select(std::uint32_t row, std::span<std::uint8_t> selector) override;
  /// Writes the first words of message + noise - publicValues * secret, dithered to 32 bits. `publicValues`
  /// is in NTT form.
  void encrypt(const std::uint64_t* publicValues, const std::uint64_t* message, std::span<std::uint8_t> out);
};

}  // namespace sotto
