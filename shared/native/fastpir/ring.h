// SEAL's set-up for FastPIR's parameters, and the conventions that clients and workers must share.
#pragma once

#include <seal/context.h>
#include <seal/modulus.h>
#include <seal/util/ntt.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shared/native/fastpir/parameters.h"

namespace sotto::fastpir {

/// The two primes, by their place in SEAL's list.
inline constexpr std::size_t kMain = 0;
inline constexpr std::size_t kSpecial = 1;
inline constexpr std::size_t kPrimes = 2;

/// It holds nothing secret and never changes, so threads may share it.
class Ring {
 public:
  /// SEAL's objects can't be globals, as they need its memory pool to exist first.
  static const Ring& get();

  [[nodiscard]] const seal::SEALContext& context() const { return context_; }
  [[nodiscard]] const seal::util::NTTTables& tables(std::size_t prime) const { return tables_[prime]; }
  [[nodiscard]] const seal::Modulus& modulus(std::size_t prime) const { return tables(prime).modulus(); }
  [[nodiscard]] const seal::util::NTTTables& plainTables() const { return *plainTables_; }

  /// Where a slot is among a plaintext's values in NTT form. The second cycle starts at slot N/2.
  [[nodiscard]] std::size_t placeOfSlot(std::size_t slot) const { return places_[slot]; }

  /// The automorphism that moves every slot 2^level places up its cycle. In NTT form it only moves values:
  /// this gives where each comes from.
  [[nodiscard]] std::span<const std::uint16_t> rotation(std::size_t level) const { return rotations_[level]; }

 private:
  Ring();

  seal::SEALContext context_;
  const seal::util::NTTTables* tables_;
  const seal::util::NTTTables* plainTables_;
  std::vector<std::uint16_t> places_;
  std::vector<std::vector<std::uint16_t>> rotations_;
};

using Seed = std::span<const std::uint8_t, kSeedBytes>;

enum class MaskKind : std::uint8_t { Selector = 0, KeyMain = 1, KeySpecial = 2 };

constexpr MaskKind keyMaskKind(std::size_t prime) {
  return prime == kMain ? MaskKind::KeyMain : MaskKind::KeySpecial;
}

/// Writes the uniform half of a ciphertext or key: N values in NTT form. `index` is a block or a level.
void expandMask(Seed seed, MaskKind kind, std::size_t index, std::uint64_t* values);

}  // namespace sotto::fastpir
