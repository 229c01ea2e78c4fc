// The mail filter's arithmetic: it is SEAL's BFV, it is exact for the worst mail, and a provider that crafts
// its key or model learns nothing. Each attack is also run against a client that lacks the one defence.
#include <gtest/gtest.h>
#include <seal/decryptor.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <vector>

#include "shared/native/mail/circuits.h"
#include "shared/native/mail/masked_sum.h"
#include "workers/src/mail/model_key.h"
#include "workers/src/mail/provider.h"
#include "workers/src/refusal.h"

namespace sotto::mail {
namespace {

using Buffer = std::vector<std::uint8_t>;
using Sum = std::array<std::uint8_t, kSumBytes>;

constexpr Seed kSeed{1, 2, 3};

/// The public key, and then `values` in as many ciphertexts as they need.
Buffer encrypted(const ModelKey& key, std::vector<std::int32_t> values) {
  values.insert(values.begin(), kDegree, 0);
  values.resize(divideUp(values.size(), kDegree) * kDegree);
  Buffer words(values.size() * kWordBytes);
  key.encrypt(0, values, words);
  return words;
}

std::uint32_t sumOf(const Buffer& model, const Buffer& counts, Sum& sum, std::size_t offset = 0) {
  const Bytes words(model);
  return maskedSum({words.first<kPolynomialBytes>(), words.subspan(kPolynomialBytes), 1, offset}, counts,
                   sum);
}

std::int32_t scoreOf(std::uint32_t providerShare, std::uint32_t clientShare) {
  return static_cast<std::int32_t>((providerShare - clientShare) << (32 - kShareBits)) >> (32 - kScoreBits);
}

std::uint64_t constantOf(const Sum& sum) {
  std::uint64_t c0 = 0;
  std::memcpy(&c0, &sum[kPolynomialBytes], kConstantBytes);
  return c0;
}

TEST(MailFilter, SealDecryptsAModel) {
  seal::EncryptionParameters parameters(seal::scheme_type::bfv);
  parameters.set_poly_modulus_degree(kDegree);
  parameters.set_coeff_modulus(seal::CoeffModulus::BFVDefault(kDegree));
  parameters.set_plain_modulus(kPlainModulus);
  const seal::SEALContext context(parameters);

  const ModelKey key(kSeed);
  const Buffer model = encrypted(key, {-128, 127, 0, -1'000'000, 1'000'000});
  Polynomial values{};
  SmallPolynomial negated = key.reflectedSecret();
  for (std::int8_t& value : negated) {
    value = static_cast<std::int8_t>(-value);
  }
  reflectedValues(negated, values);
  reduce(values);
  seal::SecretKey secret;
  secret.data().resize(kDegree);
  std::ranges::copy(values, secret.data().data());
  secret.parms_id() = context.key_parms_id();

  seal::Ciphertext ciphertext(context);
  ciphertext.resize(2);
  uniformValues(1, values);
  toCoefficients(values);
  for (std::size_t at = 0; at < kDegree; ++at) {
    ciphertext.data(0)[at] = readWord(model.data(), kDegree + at) << kDroppedBits;
    ciphertext.data(1)[at] = values[at];
  }
  seal::Plaintext plain;
  seal::Decryptor(context, secret).decrypt(ciphertext, plain);
  EXPECT_EQ(std::vector(plain.data(), plain.data() + plain.coeff_count()),
            (std::vector<std::uint64_t>{kPlainModulus - 128, 127, 0, kPlainModulus - 1'000'000, 1'000'000}));
}

TEST(MailFilter, ScoresAreExactAtTheLimits) {
  const ModelKey key(kSeed);
  Buffer counts(kMaxMailFeatures, kMaxCount);
  counts.push_back(1);
  for (const auto& [weight, bias] : {std::pair{127, 1'000'000}, {-128, -1'000'000}, {0, 0}, {0, 1}}) {
    const std::size_t offset = 2047;
    std::vector<std::int32_t> values(offset, 99);
    values.insert(values.end(), kMaxMailFeatures, weight);
    values.insert(values.end(), {bias, 99});
    const Buffer model = encrypted(key, values);
    for (int round = 0; round < 10; ++round) {
      Sum sum{};
      const std::uint32_t share = sumOf(model, counts, sum, offset);
      EXPECT_EQ(scoreOf(key.share(sum), share),
                (static_cast<int>(kMaxMailFeatures * kMaxCount) * weight) + bias);
    }
  }
}

TEST(MailFilter, CircuitsCompareScoresWhateverTheMask) {
  std::mt19937 random(1);
  const auto shares = [&](const std::vector<std::int32_t>& scores) {
    std::array<std::vector<std::uint32_t>, 2> sides;
    for (const std::int32_t score : scores) {
      sides[1].push_back(random());
      sides[0].push_back(sides[1].back() + (2 * score) + (random() % 2));
    }
    return sides;
  };
  for (int round = 0; round < 20; ++round) {
    for (const std::int32_t score : {-4'145'728, -1, 0, 1, 4'121'152}) {
      const auto [provider, client] = shares({score});
      EXPECT_EQ(spamCircuit().compute(shareBits(provider), shareBits(client)).at(0), score > 0);
    }
    const auto [provider, client] = shares({-4'145'728, 7, 6, 7, -1});
    const auto inputs = candidateBits(client, std::vector<std::uint32_t>{1, 4095, 3, 4, 5});
    EXPECT_EQ(two_party::readNumber(topicCircuit(5).compute(inputs, shareBits(provider)), 0, kTopicBits),
              4095U);
  }
}

/// The counts of a mail, for a model of one ciphertext.
SmallPolynomial mailOf(std::uint32_t features) {
  SmallPolynomial counts{};
  for (std::size_t bit = 0; bit < 16; ++bit) {
    counts[bit] = static_cast<std::int8_t>((features >> bit) & 1);
  }
  return counts;
}

Polynomial productWith(const Polynomial& values, const SmallPolynomial& small) {
  Polynomial product{};
  reflectedValues(small, product);
  multiplyBy(product, values);
  toCoefficients(product);
  return product;
}

/// The attack on c1: work out what a guessed mail would make it, and see whether only noise is left.
bool confirms(const Sum& sum, std::uint32_t guess) {
  Polynomial uniform{};
  uniformValues(1, uniform);
  const Polynomial expected = productWith(uniform, mailOf(guess));
  std::size_t near = 0;
  for (std::size_t at = 0; at < kDegree; ++at) {
    const auto word = static_cast<std::int64_t>(readWord(sum.data(), at));
    near +=
        combine(word, kDroppedBits, (1 << 29) - static_cast<std::int64_t>(expected[at])) < 1 << 30 ? 1 : 0;
  }
  return near > 0;
}

TEST(MailFilter, ACraftedKeyDoesNotExposeTheFeatures) {
  constexpr std::uint32_t kMail = 0xbeef;
  const SmallPolynomial counts = mailOf(kMail);
  Sum sum{};
  for (const std::uint8_t fill : {0x00, 0xff}) {
    sumOf(Buffer(2 * kPolynomialBytes, fill), Buffer(counts.begin(), counts.end()), sum);
    EXPECT_FALSE(confirms(sum, kMail));
  }

  // A client that takes the whole public key from the provider, which sends zeros, adds only noise.
  Polynomial uniform{};
  Polynomial noise{};
  uniformValues(1, uniform);
  Polynomial c1 = productWith(uniform, counts);
  sampleNoise(randomSeed(), 0, noise);
  addTo(c1, noise);
  reduce(c1);
  for (std::size_t at = 0; at < kDegree; ++at) {
    writeWord(sum.data(), at, c1[at]);
  }
  EXPECT_TRUE(confirms(sum, kMail));
  EXPECT_FALSE(confirms(sum, kMail ^ 1));
}

TEST(MailFilter, ACraftedModelDoesNotExposeTheFeatures) {
  // Under a key of zeros, feature f "encrypts" 0 with a noise of 2^f words. So a sum's noise spells its mail.
  Buffer model(2 * kPolynomialBytes);
  for (std::size_t feature = 0; feature < 16; ++feature) {
    writeWord(model.data(), kDegree + feature, std::uint64_t{1} << (kDroppedBits + feature));
  }
  const auto read = [](std::uint64_t c0) {
    return ((c0 + kModulus - kCentre) % kModulus % kDelta) >> kDroppedBits;
  };
  std::mt19937 random(2);
  constexpr int kMails = 400;
  int exposed = 0;
  int exposedByLeaky = 0;
  std::array<int, kModulusBits> ones{};
  for (int round = 0; round < kMails; ++round) {
    const std::uint32_t mail = random() & 0xffff;
    const SmallPolynomial counts = mailOf(mail);
    Sum sum{};
    sumOf(model, Buffer(counts.begin(), counts.end()), sum);
    exposed += read(constantOf(sum)) == mail ? 1 : 0;
    for (int bit = 0; bit < kModulusBits; ++bit) {
      ones.at(bit) += static_cast<int>((constantOf(sum) >> bit) & 1);
    }
    // The paper's client masks the plaintext, which leaves the noise as it is.
    const auto plainMask = static_cast<std::int64_t>(kDelta * (random() % kPlainModulus));
    exposedByLeaky +=
        read(combine(mail, kDroppedBits, plainMask + static_cast<std::int64_t>(kCentre))) == mail ? 1 : 0;
  }
  // By chance one guess in 2^17 is right, and a bit's count has a standard deviation of 10.
  EXPECT_LE(exposed, 3);
  EXPECT_EQ(exposedByLeaky, kMails);
  EXPECT_GT(std::ranges::min(ones), (kMails / 2) - 70);
  EXPECT_LT(std::ranges::max(ones), (kMails / 2) + 70);
}

TEST(MailFilter, RefusesCoefficientsPastTheModulus) {
  const ModelKey key(kSeed);
  Sum sum{};
  writeWord(sum.data(), 5, kModulus - 1);
  EXPECT_NO_THROW(static_cast<void>(key.share(sum)));
  ++sum[5 * kWordBytes];
  EXPECT_THROW(static_cast<void>(key.share(sum)), Refusal);
  sum = {};
  std::memcpy(&sum[kPolynomialBytes], &kModulus, kConstantBytes);
  EXPECT_THROW(static_cast<void>(key.share(sum)), Refusal);
}

TEST(MailFilter, TheWorkerRefusesWhatIsMalformedOrOutOfTurn) {
  Provider provider;
  std::uint32_t session = 0;
  for (auto type = static_cast<std::uint8_t>(Request::Encrypt);
       type < static_cast<std::uint8_t>(Request::CloseSession); ++type) {
    for (const std::size_t bytes :
         {std::size_t{0}, std::size_t{32}, std::size_t{33}, 32 + kSumBytes, 32 + (21 * kSumBytes)}) {
      EXPECT_THROW(provider.serve(type, ++session, Buffer(bytes)), Refusal) << unsigned{type} << " " << bytes;
    }
  }
}

}  // namespace
}  // namespace sotto::mail
