// The verifiable OPRF against RFC 9497's vectors, its refusals, and the worker's requests around it.
#include "shared/native/discovery/voprf.h"

#include <gtest/gtest.h>
#include <sodium.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "workers/src/discovery/evaluator.h"
#include "workers/src/refusal.h"

namespace sotto::discovery {
namespace {

using Fault = PrfError::Fault;

constexpr std::array<std::uint8_t, kSeedBytes> kSeed{7};

/// The bytes of the first field of that name, in which commas part a batch's values.
std::vector<Buffer> listIn(const std::string& json, const std::string& name) {
  std::vector<Buffer> list(1);
  for (std::size_t at = json.find('"' + name + "\": \"") + name.size() + 5; json.at(at) != '"';) {
    if (json[at] == ',') {
      list.emplace_back();
      ++at;
    } else {
      list.back().push_back(static_cast<std::uint8_t>(std::stoi(json.substr(at, 2), nullptr, 16)));
      at += 2;
    }
  }
  return list;
}

template <typename List>
Buffer joined(const List& list) {
  Buffer all;
  for (const auto& piece : list) {
    std::ranges::copy(piece, std::back_inserter(all));
  }
  return all;
}

DrawScalar drawing(const std::vector<Buffer>& scalars) {
  return [scalars, next = std::size_t{0}]() mutable {
    Scalar scalar;
    std::ranges::copy(scalars.at(next++), scalar.begin());
    return scalar;
  };
}

template <typename Work>
std::optional<Fault> faultOf(const Work& work) {
  try {
    work();
  } catch (const PrfError& error) {
    return error.fault();
  }
  return std::nullopt;
}

Buffer answer(const PrfKey& key, View message) {
  const auto sender = key.sender();
  sender->begin(message.size() / kElementBytes);
  return sender->step(message).bytes;
}

TEST(Voprf, PassesTheVectorsOfRfc9497) {
  std::ifstream file(SOTTO_RFC9497_VECTORS);
  if (!file) {
    GTEST_SKIP() << "The CFRG's vectors are not at " << SOTTO_RFC9497_VECTORS;
  }
  const std::string all(std::istreambuf_iterator<char>(file), {});
  // The context string of the verifiable mode with ristretto255, as a part of the group's domain.
  const std::size_t start = all.find("4f50524656312d012d72697374726574746f");
  const std::string suite = all.substr(start, all.find("groupDST", start) - start);
  const Buffer seed = listIn(suite, "seed")[0];
  int vectors = 0;
  for (std::size_t at = 0; (at = suite.find("\"Batch\"", at + 1)) != std::string::npos; ++vectors) {
    const auto field = [&](const std::string& name) { return listIn(suite.substr(at), name); };
    const auto key =
        makeVoprfKey(View(seed).first<kSeedBytes>(), listIn(suite, "keyInfo")[0], drawing(field("r")));
    ASSERT_EQ(key->publicKey(), listIn(suite, "pkSm")[0]);

    const std::vector<Buffer> owned = field("Input");
    const std::vector<View> inputs(owned.begin(), owned.end());
    const auto receiver = makeVoprfReceiver(key->publicKey(), drawing(field("Blind")));
    const Buffer blinded = receiver->begin(inputs);
    EXPECT_EQ(blinded, joined(field("BlindedElement")));
    const Buffer reply = answer(*key, blinded);
    EXPECT_EQ(reply, joined(std::array{joined(field("EvaluationElement")), field("proof")[0]}));
    EXPECT_FALSE(receiver->step(reply));
    EXPECT_EQ(joined(receiver->finish()), joined(field("Output")));

    std::vector<Value> direct(inputs.size());
    key->evaluate(inputs, direct);
    EXPECT_EQ(joined(direct), joined(field("Output")));
  }
  EXPECT_EQ(vectors, 3);
}

TEST(Ristretto, SumsAsSeparateProductsDo) {
  std::vector<Scalar> scalars(1);
  crypto_core_ristretto255_scalar_negate(scalars[0].data(), Scalar{1}.data());
  std::vector<Point> points{multiplyBase(randomScalar())};
  Point expected = multiply(scalars[0], points[0]);
  for (const std::size_t count : {1, 2, 64, 128, 256, 512, 1024}) {
    while (points.size() < count) {
      scalars.push_back(randomScalar());
      points.push_back(add(points.back(), points[0]));
      expected = add(expected, multiply(scalars.back(), points.back()));
    }
    EXPECT_EQ(encode(publicSum(scalars, points)), encode(expected)) << count;
  }
}

TEST(Voprf, RefusesWhatIsNoPoint) {
  const auto key = makeKey(Suite::Voprf, kSeed);
  Buffer topBit = key->publicKey();
  topBit.back() |= 128;
  Buffer negative(kElementBytes);
  negative[0] = 1;
  for (const Buffer& bad : {Buffer(kElementBytes), Buffer(kElementBytes, 0x7f), negative, topBit}) {
    EXPECT_EQ(faultOf([&] { answer(*key, joined(std::array{key->publicKey(), bad})); }), Fault::InvalidPoint);
    EXPECT_EQ(faultOf([&] { makeReceiver(Suite::Voprf, bad); }), Fault::InvalidPoint);
  }
}

TEST(Voprf, RefusesAnotherKeyForOneElementAndAnyChangeToTheProof) {
  const auto key = makeKey(Suite::Voprf, kSeed);
  const auto other = makeKey(Suite::Voprf, std::array<std::uint8_t, kSeedBytes>{8});
  const auto faultAfter = [&](const auto& change) {
    const auto receiver = makeReceiver(Suite::Voprf, key->publicKey());
    const Buffer blinded = receiver->begin(std::array{viewOf("a"), viewOf("b")});
    Buffer reply = answer(*key, blinded);
    change(reply, blinded);
    return faultOf([&] { receiver->step(reply); });
  };
  EXPECT_EQ(faultAfter([](Buffer&, View) {}), std::nullopt);
  EXPECT_EQ(faultAfter([&](Buffer& reply, View blinded) { reply = answer(*other, blinded); }),
            Fault::BadProof);
  EXPECT_EQ(faultAfter([&](Buffer& reply, View blinded) {
              std::copy_n(answer(*other, blinded).begin(), kElementBytes, reply.begin());
            }),
            Fault::BadProof);
  for (const std::size_t byte : {64, 95, 96, 127}) {
    EXPECT_EQ(faultAfter([&](Buffer& reply, View) { reply[byte] ^= 0x80; }), Fault::BadProof) << byte;
  }
  EXPECT_EQ(faultAfter([](Buffer& reply, View) { reply.pop_back(); }), Fault::Malformed);
}

TEST(Evaluator, AnswersOnlyWhatWasPaidFor) {
  Evaluator evaluator;
  const auto serve = [&](Request type, View body) {
    return evaluator.serve(static_cast<std::uint8_t>(type), 1, body);
  };
  const Buffer oneUnderKey1{1, 0, 0, 0, 1, 0, 0, 0};
  EXPECT_THROW(serve(Request::Begin, oneUnderKey1), Refusal);
  EXPECT_THROW(serve(Request::OpenKey, Buffer(36)), Refusal);
  const Buffer point = serve(Request::OpenKey, joined(std::array{Buffer{1, 0, 0, 0}, Buffer(kSeedBytes)}));
  EXPECT_THROW(serve(Request::Evaluate, Buffer{2, 0}), Refusal);
  EXPECT_THROW(serve(Request::Evaluate, Buffer(kMaxBatch + 1)), Refusal);
  EXPECT_THROW(serve(Request::Step, point), Refusal);

  serve(Request::Begin, oneUnderKey1);
  EXPECT_THROW(serve(Request::Begin, oneUnderKey1), Refusal);
  EXPECT_EQ(serve(Request::Step, point).size(), 1 + kElementBytes + 64);
  EXPECT_THROW(serve(Request::Step, point), Refusal);

  serve(Request::Begin, oneUnderKey1);
  EXPECT_EQ(serve(Request::Step, joined(std::array{point, point}))[0],
            1 + static_cast<int>(Fault::Malformed));
  EXPECT_THROW(serve(Request::Step, point), Refusal);
}

}  // namespace
}  // namespace sotto::discovery
