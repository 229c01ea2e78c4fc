// The client's half of matrix PIR, on Microsoft SEAL: one secret, the one query made under it, and decoding.
#pragma once

#include <seal/decryptor.h>
#include <seal/memorymanager.h>
#include <seal/secretkey.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace sotto {

/// Everything derived from the secret lives in SEAL pools that are zeroed when they are destroyed.
/// All byte spans are in wire format, and may be unaligned.
class MatrixSecret {
 public:
  /// Draws a fresh secret, and writes its key: kKeyWords words.
  explicit MatrixSecret(std::span<std::uint8_t> key);

  MatrixSecret(const MatrixSecret&) = delete;
  MatrixSecret(MatrixSecret&&) = delete;
  MatrixSecret& operator=(const MatrixSecret&) = delete;
  MatrixSecret& operator=(MatrixSecret&&) = delete;
  ~MatrixSecret() = default;

  /// Writes the selector for `row`, one word for each row of the table. No branch, address or length depends
  /// on `row`. Throws if called again, since two selectors under one secret reveal both rows.
  void aim(std::uint32_t row, std::span<std::uint8_t> selector);

  /// Decodes an answer into `record`, whose size is the table's width. Any bytes are a valid answer.
  void decode(std::span<const std::uint8_t> common, std::span<const std::uint8_t> own,
              std::span<std::uint8_t> record);

 private:
  /// Writes the first words of message + noise - publicValues * secret, rounded to 32 bits. `publicValues` is
  /// in NTT form.
  void encrypt(const std::uint64_t* publicValues, const std::uint64_t* message, std::span<std::uint8_t> out);

  seal::MemoryPoolHandle pool_;
  seal::SecretKey secret_;
  seal::Decryptor decryptor_;
  bool aimed_ = false;
};

}  // namespace sotto
