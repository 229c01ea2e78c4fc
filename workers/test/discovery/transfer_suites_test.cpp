// The two suites that rest on oblivious transfer: their arithmetic, honest batches, and parties that cheat.
#include <gtest/gtest.h>
#include <openssl/bn.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "shared/native/discovery/lowmc_cipher.h"
#include "shared/native/discovery/p256.h"
#include "shared/native/discovery/transfer_suite.h"
#include "shared/native/two_party/digest.h"

namespace sotto::discovery {
namespace {

using Fault = PrfError::Fault;
using Wide = std::array<std::uint8_t, p256::kWideBytes>;
using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;

TEST(P256Scalar, AgreesWithOpenSsl) {
  BIGNUM* parsed = nullptr;
  BN_hex2bn(&parsed, "FFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551");
  const Number order(parsed, BN_free);
  const std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> context(BN_CTX_new(), BN_CTX_free);
  const auto numberOf = [](const Wide& wide) {
    return Number(BN_lebin2bn(wide.data(), p256::kWideBytes, nullptr), BN_free);
  };

  // Zero and the order, and then the edges beside them.
  std::vector<Wide> values(7);
  for (const std::size_t i : {1, 2, 3}) BN_bn2lebinpad(order.get(), values[i].data(), p256::kWideBytes);
  --values[2][0];
  ++values[3][0];
  values[4][0] = 1;
  std::fill_n(values[5].begin(), p256::kScalarBytes, 0xff);
  values[6].fill(0xff);
  for (std::size_t i = 0; i < 40; ++i) {
    std::copy_n(two_party::digest("test", {two_party::memoryOf(i)}).begin(), p256::kWideBytes,
                values.emplace_back().begin());
  }

  const p256::Scalar one = p256::Scalar::one();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const p256::Scalar scalar(values[i]);
    for (const Wide& other : values) {
      const Number product = numberOf(other);
      BN_mod_mul(product.get(), product.get(), numberOf(values[i]).get(), order.get(), context.get());
      p256::ScalarBytes expected;
      BN_bn2lebinpad(product.get(), expected.data(), p256::kScalarBytes);
      ASSERT_EQ((scalar * p256::Scalar(other)).bytes(), expected);
    }
    EXPECT_EQ(scalar.orIfZero(one).bytes(), (i < 2 ? one : scalar).bytes());
    EXPECT_EQ((scalar * scalar.inverse()).bytes(), (i < 2 ? p256::Scalar() : one).bytes());
  }
}

TEST(LowMc, GivesTheKnownAnswerOfKalesEtAlForTheir192Rounds) {
  const LowMc cipher(192);
  // Their bytes start with the highest bit of the first, so here each is reversed.
  const auto blockOfTheirs = [](const std::array<std::uint8_t, 16>& bytes) {
    two_party::Bits bits;
    for (std::size_t bit = 0; bit < 128; ++bit) bits.push_back((bytes[bit / 8] >> (7 - (bit % 8))) & 1);
    return two_party::Block::load(two_party::packBits(bits).data());
  };
  EXPECT_EQ(cipher.encrypt(cipher.expandKey(blockOfTheirs({0x80})), blockOfTheirs({0xab, 0xff})),
            blockOfTheirs({0x00, 0x4d, 0x0a, 0xe0, 0xec, 0x4a, 0xe0, 0xb6, 0xec, 0x17, 0xc8, 0xa4, 0xbe, 0x18,
                           0x3c, 0xa2}));
}

const PrfKey& keyOf(Suite suite) {
  constexpr std::array<std::uint8_t, kSeedBytes> kSeed{7};
  static const std::array keys{makeKey(Suite::NaorReingold, kSeed), makeKey(Suite::LowMc, kSeed)};
  return *keys[suite == Suite::LowMc ? 1 : 0];
}

std::vector<Value> plain(const PrfKey& key, const std::vector<Buffer>& inputs) {
  std::vector<Value> values(inputs.size());
  key.evaluate(std::vector<View>(inputs.begin(), inputs.end()), values);
  return values;
}

/// A connection's messages, both ways, are numbered from 0: two hellos, then a request and a reply a batch.
using Meddle = std::function<void(std::size_t number, Buffer& message)>;

struct Connection {
  explicit Connection(Suite suite) : sender(keyOf(suite).sender()), receiver(makeReceiver(suite, {})) {}

  std::vector<Value> batch(const std::vector<Buffer>& inputs, std::size_t paidFor,
                           const Meddle& meddle = {}) {
    const auto pass = [&](Buffer message) {
      if (meddle) meddle(sizes.size(), message);
      sizes.push_back(message.size());
      return message;
    };
    sender->begin(paidFor);
    std::optional<Buffer> message = receiver->begin(std::vector<View>(inputs.begin(), inputs.end()));
    while (message) {
      const PrfSender::Reply reply = sender->step(pass(*message));
      message = receiver->step(pass(reply.bytes));
      EXPECT_EQ(reply.last, !message);
    }
    return receiver->finish();
  }

  std::unique_ptr<PrfSender> sender;
  std::unique_ptr<PrfReceiver> receiver;
  std::vector<std::size_t> sizes;
};

std::optional<Fault> faultWhen(Suite suite, std::size_t number, const std::function<void(Buffer&)>& change) {
  try {
    Connection(suite).batch({{1}}, 1, [&](std::size_t at, Buffer& message) {
      if (at == number) change(message);
    });
    return std::nullopt;
  } catch (const PrfError& error) {
    return error.fault();
  }
}

constexpr std::array kSuites{Suite::NaorReingold, Suite::LowMc};

TEST(TransferSuites, GiveTheKeysValuesBatchAfterBatchInMessagesOfFixedSize) {
  for (const Suite suite : kSuites) {
    Connection connection(suite);
    const std::vector<Buffer> first{{}, {0}, Buffer(kMaxInputBytes, 'x')};
    const std::vector<Buffer> second{{1}, {1}, {2}};
    EXPECT_EQ(connection.batch(first, 3), plain(keyOf(suite), first));
    EXPECT_EQ(connection.batch(second, 3), plain(keyOf(suite), second));
    const std::size_t request = (3 * 2048) + 2096;
    const std::size_t reply = 3 * (suite == Suite::LowMc ? 19984 : 4161);
    EXPECT_EQ(connection.sizes, (std::vector<std::size_t>{33, 8193, request, reply, request, reply}));
    EXPECT_NE(plain(*makeKey(suite, std::array<std::uint8_t, kSeedBytes>{8}), first),
              plain(keyOf(suite), first));
  }
}

TEST(TransferSuites, RefuseACheatingReceiverAndInvalidPoints) {
  const auto spoilPoint = [](Buffer& message) { std::fill(message.end() - 32, message.end(), 0xff); };
  for (const Suite suite : kSuites) {
    EXPECT_EQ(faultWhen(suite, 0, spoilPoint), Fault::InvalidPoint);
    EXPECT_EQ(faultWhen(suite, 1, spoilPoint), Fault::InvalidPoint);
    EXPECT_EQ(faultWhen(suite, 2, [](Buffer& request) { request[100] ^= 1; }), Fault::Cheating);
    EXPECT_EQ(faultWhen(suite, 3, [](Buffer& reply) { reply.pop_back(); }), Fault::Malformed);
    EXPECT_THROW(Connection(suite).batch({{1}, {2}}, 1), PrfError);
    EXPECT_THROW(makeReceiver(suite, Buffer(32)), PrfError);
  }
  EXPECT_EQ(faultWhen(Suite::NaorReingold, 3, [](Buffer& reply) { reply.back() ^= 1; }), Fault::InvalidPoint);
}

TEST(TransferSuites, LetNoServerCauseAFailureThatDependsOnTheInput) {
  // The server spoils the scalar for choice 1 of the first bit, which only some inputs read.
  const std::vector<Buffer> inputs{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}};
  for (const std::uint8_t factor : {0x00, 0xff}) {
    two_party::Sender server;
    const auto receiver = makeReceiver(Suite::NaorReingold, {});
    server.connect(receiver->begin(std::vector<View>(inputs.begin(), inputs.end())));
    const auto pads = server.pads(receiver->step(server.hello()).value_or(Buffer()), 8 * kInputBits, 3);
    Buffer reply;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      for (std::size_t block = 0; block < 2; ++block) {
        for (const std::uint8_t byte : two_party::memoryOf(pads[1][(input * kInputBits * 3) + block])) {
          reply.push_back(byte ^ factor);
        }
      }
      reply.resize(reply.size() + ((kInputBits - 1) * p256::kScalarBytes));
      std::ranges::copy(p256::multiplyBase(p256::Scalar::one()), std::back_inserter(reply));
    }
    EXPECT_EQ(receiver->step(reply), std::nullopt);
  }
  EXPECT_TRUE(std::ranges::any_of(inputs, [](const Buffer& input) { return blockOf(input).bit(0) == 1; }));
  EXPECT_EQ(faultWhen(Suite::LowMc, 3, [](Buffer& reply) { std::ranges::fill(reply, 0xff); }), std::nullopt);
}

}  // namespace
}  // namespace sotto::discovery
