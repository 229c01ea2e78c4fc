// FastPIR's wire words against exact arithmetic, and its answers against SEAL's own encoder and decryptor.
#include <seal/batchencoder.h>
#include <seal/decryptor.h>
#include <seal/keygenerator.h>
#include <seal/util/galois.h>
#include <seal/util/polyarithsmallmod.h>
#include <seal/util/uintarithsmallmod.h>

#include <cstring>
#include <numeric>

#include "shared/native/fastpir/wire.h"
#include "workers/src/fastpir/answerer.h"
#include "workers/test/support.h"

namespace sotto::fastpir {
namespace {

namespace util = seal::util;

using Buffer = std::vector<std::uint8_t>;
using Values = std::vector<std::uint64_t>;

TEST(FastPirWire, ScalesToWithinRounding) {
  Values values = randomValues<std::uint64_t>(10'000, 1);
  values.insert(values.end(), {0, 1, kModulus - 1, kModulus, (2 * kModulus) - 1, ~std::uint64_t{0}});
  for (const int bits : {kAnswerBodyBits, kAnswerMaskBits, kSelectorBits}) {
    const std::uint64_t words = std::uint64_t{1} << bits;
    for (const std::uint64_t random : values) {
      const std::uint64_t value = random % (2 * kModulus);
      const std::uint64_t back = fromWord(toWord(value, bits), bits);
      const std::uint64_t gap = (back + (2 * kModulus) - value) % kModulus;
      ASSERT_LE(std::min(gap, kModulus - gap), (kModulus / words / 2) + 2) << value;
      ASSERT_LT(fromWord(random % words, bits), kModulus);
      ASSERT_EQ(toWord(fromWord(random % words, bits), bits), random % words);
    }
  }
}

TEST(FastPirWire, SpreadsKeyCoefficientsOverAllWords) {
  Buffer bytes(kKeyBits / 8);
  for (const std::uint64_t random : randomValues<std::uint64_t>(10'000, 2)) {
    const Wide value = Wide{random} * random % kKeyModulus;
    writeKeyCoefficient(bytes, 0, value);
    const Wide back = readKeyCoefficient(bytes, 0);
    ASSERT_TRUE(std::max(back, value) - std::min(back, value) < (1U << 20) + (1U << 13));
  }
  writeKeyCoefficient(bytes, 0, kKeyModulus - (1U << 20));
  EXPECT_EQ(bytes, Buffer(bytes.size(), 0xff));
}

TEST(FastPirRing, RotatesAsSealDoes) {
  const Ring& ring = Ring::get();
  const util::GaloisTool& galois = *ring.context().key_context_data()->galois_tool();
  Values places(kDegree);
  Values moved(kDegree);
  std::iota(places.begin(), places.end(), 0);
  for (std::size_t level = 0; level < levelsOf(kMaxWidth); ++level) {
    galois.apply_galois_ntt(places.data(), galois.get_elt_from_step(-(1 << level)), moved.data());
    EXPECT_TRUE(std::ranges::equal(ring.rotation(level), moved)) << level;
  }
}

/// A client made from SEAL's classes. Its only noise is that of rounding to the wire's words.
class SealClient {
 public:
  [[nodiscard]] Buffer query(std::size_t row, std::size_t rows, std::size_t width) const {
    Buffer bytes(keyBytes(width) + selectorBytes(rows), 7);
    const Seed seed = std::span(bytes).first<kSeedBytes>();
    for (std::size_t level = 0; level < levelsOf(width); ++level) {
      writeKey(seed, level, std::span(bytes).subspan(kSeedBytes + (level * polynomialBytes(kKeyBits))));
    }
    for (std::size_t block = 0; block < blocksOf(rows); ++block) {
      Values slots(kDegree);
      slots[row % kCycle] = slots[kCycle + (row % kCycle)] = block == row / kCycle ? 1 : 0;
      seal::Plaintext plain;
      encoder_.encode(slots, plain);
      const Values hidden = maskTimesSecret(seed, MaskKind::Selector, block, kMain);
      for (std::size_t at = 0; at < kDegree; ++at) {
        const auto scaled = static_cast<std::uint64_t>(Wide{plain[at]} * kModulus / kPlainModulus);
        writeWord(std::span(bytes).subspan(keyBytes(width)), (block * kDegree) + at, kSelectorBits,
                  toWord(scaled + kModulus - hidden[at], kSelectorBits));
      }
    }
    return bytes;
  }

  [[nodiscard]] Values slotsOf(Bytes band) const {
    seal::Ciphertext ciphertext(ring_.context());
    ciphertext.resize(2);
    const Bytes mask = band.subspan(polynomialBytes(kAnswerBodyBits));
    for (std::size_t at = 0; at < kDegree; ++at) {
      ciphertext.data(kBody)[at] = fromWord(readWord(band, at, kAnswerBodyBits), kAnswerBodyBits);
      ciphertext.data(kMask)[at] = fromWord(readWord(mask, at, kAnswerMaskBits), kAnswerMaskBits);
    }
    seal::Plaintext plain;
    seal::Decryptor(ring_.context(), generator_.secret_key()).decrypt(ciphertext, plain);
    Values slots;
    encoder_.decode(plain, slots);
    return slots;
  }

 private:
  [[nodiscard]] const std::uint64_t* secret(std::size_t prime) const {
    return generator_.secret_key().data().data() + (prime * kDegree);
  }

  [[nodiscard]] Values maskTimesSecret(Seed seed, MaskKind kind, std::size_t index, std::size_t prime) const {
    Values values(kDegree);
    expandMask(seed, kind, index, values.data());
    util::dyadic_product_coeffmod(values.data(), secret(prime), kDegree, ring_.modulus(prime), values.data());
    util::inverse_ntt_negacyclic_harvey(values.data(), ring_.tables(prime));
    return values;
  }

  void writeKey(Seed seed, std::size_t level, std::span<std::uint8_t> out) const {
    const util::GaloisTool& galois = *ring_.context().key_context_data()->galois_tool();
    Values rotated(kDegree);
    galois.apply_galois_ntt(secret(kMain), galois.get_elt_from_step(-(1 << level)), rotated.data());
    util::inverse_ntt_negacyclic_harvey(rotated.data(), ring_.tables(kMain));
    const Values main = maskTimesSecret(seed, MaskKind::KeyMain, level, kMain);
    const Values special = maskTimesSecret(seed, MaskKind::KeySpecial, level, kSpecial);
    for (std::size_t at = 0; at < kDegree; ++at) {
      const Wide gap = Wide{main[at]} + (Wide{4} * kModulus) - special[at];
      const Wide multiple = ((gap * inverseOfSpecial().operand) + kModulus - rotated[at]) % kModulus;
      writeKeyCoefficient(out, at, kKeyModulus - special[at] - (multiple * kSpecialModulus));
    }
  }

  const Ring& ring_ = Ring::get();
  seal::KeyGenerator generator_{ring_.context()};
  seal::BatchEncoder encoder_{ring_.context()};
};

TEST(FastPirAnswer, DecryptsUnderSealToTheRowAndNothingElse) {
  constexpr std::uint64_t kSalt = 99;
  struct Case {
    std::size_t row, rows, queryRows, width;
  };
  Team team;
  team.resize(2);
  for (const auto [row, rows, queryRows, width] : {Case{0, 1, 1, 1}, Case{2047, 2048, 2048, 9},
                                                   Case{2048, 2049, 6145, 31}, Case{2040, 4097, 4097, 96}}) {
    const SealClient client;
    const Buffer table = randomValues<std::uint8_t>(rows * width, width);
    Plaintexts plaintexts;
    plaintexts.assign(table, width, kSalt, team);
    Buffer answer(answerBytes(width));
    Answerer(width).answer(plaintexts, ExpandedQuery(client.query(row, queryRows, width), queryRows, width),
                           answer);

    Values expected(kDegree);
    for (std::size_t cell = 0; cell < 2 * pairsOf(width); ++cell) {
      expected[(cell % 2 * kCycle) + ((row + (cell / 2)) % kCycle)] =
          readWord(Bytes(table).subspan(row * width, width), cell, kCellBits) ^ padOf(kSalt, row, cell);
    }
    EXPECT_EQ(readWord(answer, 0, 32), kSalt);
    EXPECT_EQ(client.slotsOf(Bytes(answer).subspan(kSaltBytes)), expected) << "width " << width;
  }
}

}  // namespace
}  // namespace sotto::fastpir
