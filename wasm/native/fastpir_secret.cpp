// Query and decode. A ciphertext is a body and a mask, and decrypts to body + mask * secret. SEAL does the
// sampling and the ring arithmetic, on values that don't depend on the row; its serialisation is never used.
#include "wasm/native/fastpir_secret.h"

#include <seal/randomgen.h>
#include <seal/util/polyarithsmallmod.h>
#include <seal/util/polycore.h>
#include <seal/util/rlwe.h>
#include <seal/util/uintarithsmallmod.h>

#include <algorithm>
#include <cstring>

#include "shared/native/fastpir/wire.h"
#include "wasm/native/constant_time.h"
#include "wasm/native/fastpir_slots.h"

namespace sotto::fastpir {
namespace {

namespace util = seal::util;

/// Writes one fresh noise polynomial, mod each prime of `level`.
void drawNoise(const seal::SEALContext::ContextData& level, std::uint64_t* noise) {
  util::SEAL_NOISE_SAMPLER(level.parms().random_generator()->create(), level.parms(), noise);
}

/// value * t / q, rounded, for value < 2q. It is from 0 to t.
std::uint64_t toPlain(std::uint64_t value) {
  constexpr int kBits = 40;
  return (((toWord(value, kBits) * kPlainModulus) >> (kBits - 1)) + 1) >> 1;
}

}  // namespace

FastPirSecret::FastPirSecret(std::span<std::uint8_t> key)
    : Secret(Ring::get().context()),
      seed_(util::allocate<std::uint8_t>(kSeedBytes, pool())),
      row_(util::allocate<std::uint32_t>(1, pool(), 0U)) {
  seal::random_bytes(reinterpret_cast<seal::seal_byte*>(seed_.get()), kSeedBytes);
  std::ranges::copy(seed(), key.begin());
  constexpr std::size_t kBytes = polynomialBytes(kKeyBits);
  for (std::size_t level = 0; level < (key.size() - kSeedBytes) / kBytes; ++level) {
    writeGaloisKey(level, key.subspan(kSeedBytes + (level * kBytes), kBytes));
  }
}

void FastPirSecret::timesSecret(std::uint64_t* values, std::size_t prime) const {
  util::dyadic_product_coeffmod(values, secretKey().data().data() + (prime * kDegree), kDegree,
                                Ring::get().modulus(prime), values);
}

void FastPirSecret::writeGaloisKey(std::size_t level, std::span<std::uint8_t> out) const {
  // The body is noise - mask * secret + P * rotated secret, mod qP. The last term is 0 mod P.
  const Ring& ring = Ring::get();
  const auto body = util::allocate_poly(kDegree, kPrimes, pool());
  const auto hidden = util::allocate_poly(kDegree, 1, pool());
  drawNoise(*ring.context().key_context_data(), body.get());
  for (const std::size_t prime : {kMain, kSpecial}) {
    const seal::Modulus& modulus = ring.modulus(prime);
    expandMask(seed(), keyMaskKind(prime), level, hidden.get());
    timesSecret(hidden.get(), prime);
    if (prime == kMain) {
      const auto sources = ring.rotation(level);
      util::MultiplyUIntModOperand factor{};
      factor.set(kModulus - (kSpecialModulus % kModulus), modulus);
      for (std::size_t at = 0; at < kDegree; ++at) {
        hidden.get()[at] =
            util::multiply_add_uint_mod(secretKey().data()[sources[at]], factor, hidden[at], modulus);
      }
    }
    util::inverse_ntt_negacyclic_harvey(hidden.get(), ring.tables(prime));
    std::uint64_t* residues = body.get() + (prime * kDegree);
    util::sub_poly_coeffmod(residues, hidden.get(), kDegree, modulus, residues);
  }

  // Garner's formula joins the two residues.
  const seal::Modulus& special = ring.modulus(kSpecial);
  const std::uint64_t inverse = util::exponentiate_uint_mod(kModulus, kSpecialModulus - 2, special);
  for (std::size_t at = 0; at < kDegree; ++at) {
    const std::uint64_t gap = util::sub_uint_mod(body[kDegree + at], body[at], special);
    writeKeyCoefficient(out, at,
                        body[at] + (Wide{util::multiply_uint_mod(gap, inverse, special)} * kModulus));
  }
}

void FastPirSecret::select(std::uint32_t row, std::span<std::uint8_t> selector) {
  const Ring& ring = Ring::get();
  *row_.get() = row;
  const auto choice = util::allocate_poly(kDegree, 1, pool());
  const auto body = util::allocate_poly(kDegree, 1, pool());
  const auto hidden = util::allocate_poly(kDegree, 1, pool());
  encodeChoice(row % kCycle, Polynomial(choice.get(), kDegree));

  constexpr std::size_t kBytes = polynomialBytes(kSelectorBits);
  for (std::uint32_t block = 0; block < selector.size() / kBytes; ++block) {
    expandMask(seed(), MaskKind::Selector, block, hidden.get());
    timesSecret(hidden.get(), kMain);
    util::inverse_ntt_negacyclic_harvey(hidden.get(), ring.tables(kMain));
    drawNoise(*ring.context().first_context_data(), body.get());
    util::sub_poly_coeffmod(body.get(), hidden.get(), kDegree, ring.modulus(kMain), body.get());

    const std::uint64_t wanted = equalityMask(block, row / kCycle);
    const auto out = selector.subspan(block * kBytes, kBytes);
    for (std::size_t at = 0; at < kDegree; ++at) {
      // SEAL's modular addition may branch, so the message goes in unreduced; scaling drops a surplus q.
      writeWord(out, at, kSelectorBits, toWord(body[at] + (choice[at] & wanted), kSelectorBits));
    }
  }
}

void FastPirSecret::decode(std::span<const std::uint8_t> /*common*/, std::span<const std::uint8_t> own,
                           std::span<std::uint8_t> record) {
  const Ring& ring = Ring::get();
  const std::uint32_t row = *row_.get();
  const auto plainMemory = util::allocate_poly(kDegree, 1, pool());
  const auto slotMemory = util::allocate_poly(kDegree, 1, pool());
  const Polynomial plain(plainMemory.get(), kDegree);
  const Polynomial slots(slotMemory.get(), kDegree);
  std::uint64_t salt = 0;
  std::memcpy(&salt, own.data(), kSaltBytes);

  for (std::size_t band = 0; band < bandsOf(record.size()); ++band) {
    const auto ciphertext = own.subspan(kSaltBytes + (band * kBandBytes), kBandBytes);
    const auto body = ciphertext.first(polynomialBytes(kAnswerBodyBits));
    const auto mask = ciphertext.last(polynomialBytes(kAnswerMaskBits));
    for (std::size_t at = 0; at < kDegree; ++at) {
      plain[at] = fromWord(readWord(mask, at, kAnswerMaskBits), kAnswerMaskBits);
    }
    util::ntt_negacyclic_harvey(plain.data(), ring.tables(kMain));
    timesSecret(plain.data(), kMain);
    util::inverse_ntt_negacyclic_harvey(plain.data(), ring.tables(kMain));
    // From here on the values reveal the row.
    for (std::size_t at = 0; at < kDegree; ++at) {
      plain[at] = toPlain(plain[at] + fromWord(readWord(body, at, kAnswerBodyBits), kAnswerBodyBits));
    }
    decodeSlots(plain, row % kCycle, slots);

    const std::size_t end = std::min(2 * pairsOf(record.size()), (band + 1) * kDegree);
    for (std::size_t cell = band * kDegree; cell < end; ++cell) {
      const std::uint64_t padded = slots[(cell % 2 * kCycle) + (cell / 2 % kCycle)];
      writeWord(record, cell, kCellBits, padded ^ padOf(salt, row, cell));
    }
  }
}

}  // namespace sotto::fastpir
