// What the exported functions need of a PIR scheme's client: one secret, its one query, and decoding.
#pragma once

#include <seal/context.h>
#include <seal/keygenerator.h>
#include <seal/memorymanager.h>
#include <seal/secretkey.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

namespace sotto {

/// Everything derived from the secret lives in SEAL pools that are zeroed when they are destroyed.
/// All byte spans are in wire format, and may be unaligned.
class Secret {
 public:
  Secret(const Secret&) = delete;
  Secret(Secret&&) = delete;
  Secret& operator=(const Secret&) = delete;
  Secret& operator=(Secret&&) = delete;
  virtual ~Secret() = default;

  /// Writes the selector for `row`. No branch, address or length depends on `row`. Throws if called again,
  /// since two selectors under one secret reveal both rows.
  void aim(std::uint32_t row, std::span<std::uint8_t> selector) {
    if (aimed_) {
      throw std::logic_error("this secret has made a selector already");
    }
    aimed_ = true;
    select(row, selector);
  }

  /// Decodes an answer into `record`, whose size is the table's width. Any bytes are a valid answer.
  virtual void decode(std::span<const std::uint8_t> common, std::span<const std::uint8_t> own,
                      std::span<std::uint8_t> record) = 0;

 protected:
  /// Draws a fresh secret.
  explicit Secret(const seal::SEALContext& context)
      : pool_(seal::MemoryManager::GetPool(seal::mm_prof_opt::mm_force_new, /*clear_on_destruction=*/true)) {
    // SEAL's copy assignment, unlike a plain copy, is sure to use a pool that is zeroed.
    const seal::KeyGenerator generator(context);
    key_ = generator.secret_key();
  }

  [[nodiscard]] const seal::MemoryPoolHandle& pool() const { return pool_; }
  /// SEAL keeps it in NTT form.
  [[nodiscard]] const seal::SecretKey& secretKey() const { return key_; }

 private:
  virtual void select(std::uint32_t row, std::span<std::uint8_t> selector) = 0;

  seal::MemoryPoolHandle pool_;
  seal::SecretKey key_;
  bool aimed_ = false;
};

}  // namespace sotto
