// Value i of a polynomial in SEAL's NTT form is the polynomial at psi^(2 * reverse(i) + 1), where psi is the
// least primitive 2N-th root of unity. Slot r of the two cycles is its value at psi^(3^r) and psi^-(3^r).
#include "shared/native/fastpir/ring.h"

#include <seal/util/common.h>
#include <seal/util/fips202.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string_view>

#include "shared/native/fastpir/wire.h"

namespace sotto::fastpir {
namespace {

constexpr std::string_view kLabel = "sotto/fastpir/v1/mask";

seal::SEALContext makeContext() {
  seal::EncryptionParameters parameters(seal::scheme_type::bfv);
  parameters.set_poly_modulus_degree(kDegree);
  parameters.set_coeff_modulus({seal::Modulus(kModulus), seal::Modulus(kSpecialModulus)});
  parameters.set_plain_modulus(kPlainModulus);
  seal::SEALContext context(parameters, false, seal::sec_level_type::tc128);
  if (!context.parameters_set()) {
    throw std::logic_error(context.parameter_error_message());
  }
  return context;
}

std::uint16_t placeOfPower(std::uint32_t power) {
  return static_cast<std::uint16_t>(seal::util::reverse_bits(power / 2, std::countr_zero(kDegree)));
}

}  // namespace

const Ring& Ring::get() {
  static const Ring ring;
  return ring;
}

Ring::Ring()
    : context_(makeContext()),
      tables_(context_.key_context_data()->small_ntt_tables()),
      plainTables_(context_.key_context_data()->plain_ntt_tables()),
      places_(kDegree) {
  constexpr std::uint32_t kOrder = 2 * kDegree;
  std::uint32_t power = 1;
  for (std::size_t slot = 0; slot < kCycle; ++slot, power = 3 * power % kOrder) {
    places_[slot] = placeOfPower(power);
    places_[kCycle + slot] = placeOfPower(kOrder - power);
  }
  for (std::size_t step = 1; step < kCycle; step *= 2) {
    auto& sources = rotations_.emplace_back(kDegree);
    for (std::size_t slot = 0; slot < kDegree; ++slot) {
      sources[places_[(slot / kCycle * kCycle) + ((slot + step) % kCycle)]] = places_[slot];
    }
  }
}

void expandMask(Seed seed, MaskKind kind, std::size_t index, std::uint64_t* values) {
  std::array<std::uint8_t, kLabel.size() + kSeedBytes + 7> input{};
  std::ranges::copy(seed, std::ranges::copy(kLabel, input.begin()).out);
  const auto tail = std::span(input).last<7>();
  tail[0] = static_cast<std::uint8_t>(kind);
  writeWord(tail.subspan<1, 2>(), 0, 16, index);

  const std::uint64_t modulus = kind == MaskKind::KeySpecial ? kSpecialModulus : kModulus;
  const std::span out(values, kDegree);
  // An attempt fails about once in 2^24.
  for (std::uint32_t attempt = 0;; ++attempt) {
    writeWord(tail.last<4>(), 0, 32, attempt);
    shake256(reinterpret_cast<std::uint8_t*>(values), out.size_bytes(), input.data(), input.size());
    for (std::uint64_t& value : out) {
      value &= std::bit_ceil(modulus) - 1;
    }
    if (std::ranges::max(out) < modulus) {
      return;
    }
  }
}

}  // namespace sotto::fastpir
