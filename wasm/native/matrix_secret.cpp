// Query and decode. SEAL does all sampling and ring arithmetic; its serialisation is never used.
#include "wasm/native/matrix_secret.h"

#include <seal/context.h>
#include <seal/randomgen.h>
#include <seal/util/ntt.h>
#include <seal/util/polyarithsmallmod.h>
#include <seal/util/polycore.h>
#include <seal/util/rlwe.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "shared/native/parameters.h"
#include "shared/native/public_polynomials.h"
#include "wasm/native/constant_time.h"

namespace sotto {
namespace {

namespace util = seal::util;

constexpr std::size_t kWordBytes = sizeof(std::uint32_t);

/// SEAL's set-up for our parameters, and the public polynomials. It holds nothing secret.
class Ring {
 public:
  /// SEAL's objects can't be globals, as they need its memory pool to exist first.
  static Ring& get() {
    static Ring ring;
    return ring;
  }

  [[nodiscard]] const seal::SEALContext& context() const { return context_; }
  [[nodiscard]] const seal::EncryptionParameters& parameters() const { return data().parms(); }
  [[nodiscard]] const seal::Modulus& modulus() const { return parameters().coeff_modulus().front(); }
  [[nodiscard]] const util::NTTTables& tables() const { return *data().small_ntt_tables(); }
  [[nodiscard]] const util::GaloisTool& galois() const { return *data().galois_tool(); }

  /// A public polynomial in NTT form. It is expanded on first use, and then kept.
  const std::uint64_t* publicValues(PolynomialKind kind, std::size_t index) {
    auto& known = kind == PolynomialKind::Key ? keyValues_ : blockValues_;
    while (known.size() <= index) {
      known.push_back(publicPolynomial(kind, static_cast<std::uint32_t>(known.size())));
      util::ntt_negacyclic_harvey(known.back().data(), tables());
    }
    return known[index].data();
  }

 private:
  Ring() : context_(makeParameters(), false, seal::sec_level_type::tc192) {
    if (!context_.parameters_set()) {
      throw std::logic_error(context_.parameter_error_message());
    }
  }

  static seal::EncryptionParameters makeParameters() {
    seal::EncryptionParameters parameters(seal::scheme_type::bfv);
    parameters.set_poly_modulus_degree(kDegree);
    parameters.set_coeff_modulus({seal::Modulus(kModulus)});
    parameters.set_plain_modulus(kPlainModulus);
    return parameters;
  }

  [[nodiscard]] const seal::SEALContext::ContextData& data() const { return *context_.key_context_data(); }

  seal::SEALContext context_;
  std::vector<std::vector<std::uint64_t>> blockValues_;
  std::vector<std::vector<std::uint64_t>> keyValues_;
};

/// The value mod q nearest below what the 16-bit word at `index` stands for.
std::uint64_t lift(std::span<const std::uint8_t> words, std::size_t index) {
  std::uint16_t word = 0;
  std::memcpy(&word, &words[index * sizeof word], sizeof word);
  return (word * kModulus) >> kAnswerWordBits;
}

}  // namespace

MatrixSecret::MatrixSecret(std::span<std::uint8_t> key) : Secret(Ring::get().context()) {
  Ring& ring = Ring::get();
  const auto message = util::allocate_poly(kDegree, 1, pool());
  const auto moved = util::allocate_poly(kDegree, 1, pool());
  std::copy_n(secretKey().data().data(), kDegree, message.get());
  util::inverse_ntt_negacyclic_harvey(message.get(), ring.tables());
  ring.galois().apply_galois(message.get(), kTauPower, ring.modulus(), moved.get());
  for (std::size_t digit = 0; digit < kDigits; ++digit) {
    util::multiply_poly_scalar_coeffmod(moved.get(), kDegree, gadget(digit), ring.modulus(), message.get());
    encrypt(ring.publicValues(PolynomialKind::Key, digit), message.get(),
            key.subspan(digit * kDegree * kWordBytes, kDegree * kWordBytes));
  }
}

void MatrixSecret::select(std::uint32_t row, std::span<std::uint8_t> selector) {
  const std::size_t rows = selector.size() / kWordBytes;
  const auto message = util::allocate_poly(kDegree, 1, pool());
  for (std::size_t first = 0; first < rows; first += kDegree) {
    for (std::size_t at = 0; at < kDegree; ++at) {
      message.get()[at] =
          (kModulus / kPlainModulus) & equalityMask(static_cast<std::uint32_t>(first + at), row);
    }
    encrypt(Ring::get().publicValues(PolynomialKind::Block, first / kDegree), message.get(),
            selector.subspan(first * kWordBytes, std::min(kDegree, rows - first) * kWordBytes));
  }
}

void MatrixSecret::encrypt(const std::uint64_t* publicValues, const std::uint64_t* message,
                           std::span<std::uint8_t> out) {
  const Ring& ring = Ring::get();
  const auto mask = util::allocate_poly(kDegree, 1, pool());
  const auto sum = util::allocate_poly(kDegree, 1, pool());
  util::dyadic_product_coeffmod(publicValues, secretKey().data().data(), kDegree, ring.modulus(), mask.get());
  util::inverse_ntt_negacyclic_harvey(mask.get(), ring.tables());
  const auto generator = ring.parameters().random_generator()->create();
  util::SEAL_NOISE_SAMPLER(generator, ring.parameters(), sum.get());
  const auto dither = util::allocate<std::uint32_t>(kDegree, pool());
  generator->generate(out.size(), reinterpret_cast<seal::seal_byte*>(dither.get()));
  util::sub_poly_coeffmod(sum.get(), mask.get(), kDegree, ring.modulus(), sum.get());
  for (std::size_t at = 0; at < out.size() / kWordBytes; ++at) {
    // SEAL's modular addition may branch, so the message goes in unreduced; rescaling drops a surplus q.
    const std::uint32_t word = queryWord(sum[at] + message[at], dither[at]);
    std::memcpy(&out[at * kWordBytes], &word, kWordBytes);
  }
}

void MatrixSecret::decode(std::span<const std::uint8_t> common, std::span<const std::uint8_t> own,
                          std::span<std::uint8_t> record) {
  // SEAL's Decryptor would do the same, but its rounding branches on the decrypted values.
  const Ring& ring = Ring::get();
  const auto mask = util::allocate_poly(kDegree, 1, pool());
  for (std::size_t index = 0; index < Band::count(record.size()); ++index) {
    for (std::size_t at = 0; at < kDegree; ++at) {
      mask.get()[at] = lift(common, (index * kDegree) + at);
    }
    util::ntt_negacyclic_harvey(mask.get(), ring.tables());
    util::dyadic_product_coeffmod(mask.get(), secretKey().data().data(), kDegree, ring.modulus(), mask.get());
    util::inverse_ntt_negacyclic_harvey(mask.get(), ring.tables());
    // From here on the values reveal the row.
    const Band band = Band::at(index, record.size());
    for (std::size_t column = 0; column < band.columns; ++column) {
      const std::uint64_t sum = lift(own, band.firstColumn + column) + mask[column * band.spacing()];
      record[band.firstColumn + column] = static_cast<std::uint8_t>(rescale(sum, kPlainBits));
    }
  }
}

}  // namespace sotto
