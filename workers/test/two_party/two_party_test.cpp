// The two-party library: its primitives against definitions, honest runs, and parties that cheat.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "shared/native/two_party/consistency.h"
#include "shared/native/two_party/digest.h"
#include "shared/native/two_party/gadgets.h"
#include "shared/native/two_party/garbling.h"
#include "workers/test/support.h"

namespace sotto::two_party {
namespace {

struct Session {
  Session() {
    sender.connect(receiver.hello());
    receiver.connect(sender.hello());
  }

  Sender sender;
  Receiver receiver;
};

template <typename Work>
std::optional<Fault> faultOf(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const ProtocolError& error) {
    return error.fault();
  }
}

Bits randomBits(std::size_t count, std::uint64_t seed) {
  Bits bits;
  for (const std::uint8_t byte : randomValues<std::uint8_t>(count, seed)) bits.push_back(byte & 1);
  return bits;
}

Blocks randomBlocks(std::size_t count, std::uint64_t seed) {
  const auto words = randomValues<std::uint64_t>(2 * count, seed);
  Blocks blocks;
  for (std::size_t i = 0; i < count; ++i) blocks.push_back({words[2 * i], words[(2 * i) + 1]});
  return blocks;
}

Bits bitsOf(std::uint64_t value, std::size_t width) {
  Bits bits;
  appendNumber(bits, value, width);
  return bits;
}

Block encrypted(const Aes& aes, Block block) {
  aes.encrypt({&block, 1});
  return block;
}

TEST(TwoPartyAes, GivesTheExampleOfFips197OnEveryInstructionSet) {
  onEveryTarget([] {
    const Aes aes({0x0706050403020100, 0x0f0e0d0c0b0a0908});
    Blocks blocks(5, {0x7766554433221100, 0xffeeddccbbaa9988});
    aes.encrypt(blocks);
    EXPECT_TRUE(blocks == Blocks(5, {0x30047b6ad8e0c469, 0x5ac5b47080b7cdd8}));
  });
}

TEST(TwoPartyAes, HashesAsDefined) {
  const Aes aes({1, 2});
  const Blocks labels = randomBlocks(3, 1);
  const Block offset{5, 6};
  const TweakedHash hash(aes, 9);
  const Blocks expanded = hash.expand(labels, offset, 2);
  for (std::uint64_t index = 0; index < 6; ++index) {
    const Block label = labels[index / 2] ^ offset;
    const Block expected = encrypted(aes, encrypted(aes, label) ^ Block{index, 9}) ^ encrypted(aes, label);
    EXPECT_EQ(expanded[index], expected);
    EXPECT_EQ(hash(std::array{label}, {index})[0], expected);
  }
}

Block fieldProduct(Block left, Block right) {
  Block product;
  for (std::size_t power = 0; power < kBlockBits; ++power) {
    product ^= left.times(right.bit(power));
    left = Block{left.low << 1, (left.high << 1) | (left.low >> 63)} ^ Block { 0x87, 0 }.times(left.bit(127));
  }
  return product;
}

TEST(TwoPartyCheck, HashesEachColumnInTheField) {
  const Blocks rows = randomBlocks(300, 2);
  const Block challenge{3, 4};
  const auto hashes = hashColumns<Block>(rows, challenge);
  for (std::size_t column = 0; column < kBlockBits; ++column) {
    std::array<Block, 3> elements{};
    Block actual;
    const auto set = [](Block& block, std::size_t at, std::uint64_t bit) {
      (at < 64 ? block.low : block.high) |= bit << (at % 64);
    };
    for (std::size_t row = 0; row < rows.size(); ++row)
      set(elements[row / 128], row % 128, rows[row].bit(column));
    for (std::size_t row = 0; row < kBlockBits; ++row) set(actual, row, hashes[row].bit(column));
    EXPECT_EQ(actual, elements[0] ^ fieldProduct(elements[1], encrypted(Aes(challenge), {1, 0})) ^
                          fieldProduct(elements[2], encrypted(Aes(challenge), {2, 0})));
  }
}

TEST(TwoPartyTransfer, GivesTheChosenPadAndNeverRepeatsOne) {
  Session session;
  std::set<std::uint64_t> seen;
  for (const std::size_t count : {1, 7, 8, 9, 127, 128, 128, 129, 1000}) {
    const Bits choices = randomBits(count, count);
    const auto chosen = session.receiver.pads(choices, 2);
    ASSERT_EQ(chosen.request.size(), requestBytes(count));
    const auto pads = session.sender.pads(chosen.request, count, 2);
    ASSERT_EQ(chosen.pads.size(), 2 * count);
    for (std::size_t i = 0; i < chosen.pads.size(); ++i) {
      ASSERT_EQ(chosen.pads[i], pads[choices[i / 2]][i]);
      // Had the pads kept their correlation, the last would be the same every time.
      for (const Block pad : {pads[0][i], pads[1][i], pads[0][i] ^ pads[1][i]}) {
        ASSERT_TRUE(seen.insert(pad.low).second);
      }
    }
  }
}

TEST(TwoPartyTransfer, MasksTheHashOfTheChoices) {
  Session session;
  // Without the random rows, choices that are all zero would hash to zero.
  const Message request = session.receiver.pads(Bits(64), 1).request;
  EXPECT_NE(Block::load(&request[request.size() - (3 * kBlockBytes)]), Block{});
}

TEST(TwoPartyHello, IsRefusedIfMalformedAndThenCannotBeTriedAgain) {
  const auto check = []<typename Party>(Party party, const Message& good, const Message& bad, Fault fault) {
    EXPECT_EQ(faultOf([&] { party.connect(bad); }), fault);
    EXPECT_EQ(faultOf([&] { party.connect(good); }), Fault::Ended);
  };
  const auto filled = [](Message hello, std::uint8_t byte) {
    std::fill(hello.end() - kPointBytes, hello.end(), byte);
    return hello;
  };
  const Message fromReceiver = Receiver().hello();
  const Message fromSender = Sender().hello();
  check(Sender(), fromReceiver, {}, Fault::WrongLength);
  check(Sender(), fromReceiver, {kVersion + 1}, Fault::WrongVersion);
  check(Sender(), fromReceiver, filled(fromReceiver, 0xff), Fault::InvalidPoint);
  check(Sender(), fromReceiver, filled(fromReceiver, 0), Fault::InvalidPoint);
  check(Receiver(), fromSender, fromReceiver, Fault::WrongLength);
  check(Receiver(), fromSender, filled(fromSender, 0xff), Fault::InvalidPoint);
  EXPECT_EQ(faultOf([] { Receiver().pads({1}, 1); }), Fault::Ended);
}

/// A receiver of eight transfers, written from docs/two-party.md, so it also pins the wire format. It chooses
/// 0 throughout, except that its first choice is 1 in the columns that `lies` names, and answers the check as
/// if it had not lied. Returns the request, and its pad of the second transfer.
std::pair<Message, Block> lyingRequest(Sender& sender, Block lies) {
  const BaseOfferer base;
  Message hello(kReceiverHelloBytes, 1);
  std::ranges::copy(base.offer(), hello.begin() + 1);
  sender.connect(hello);
  const Block session = Block::load(digest("sotto two-party 1 session", {sender.hello(), hello}).data());
  const auto keys = base.keys(Bytes(sender.hello()).subspan(1), session);

  Message request;
  Blocks rows(136);
  for (std::size_t column = 0; column < kBlockBits; ++column) {
    Bits sent;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto streamBit = [&](std::size_t side) {
        return encrypted(Aes(keys[side][column]), {row / 128, 0}).bit(row % 128);
      };
      const std::uint64_t kept = streamBit(0);
      (column < 64 ? rows[row].low : rows[row].high) |= kept << (column % 64);
      sent.push_back(kept ^ streamBit(1) ^ (row == kMaskRows ? lies.bit(column) : 0));
    }
    std::ranges::copy(packBits(sent), std::back_inserter(request));
  }
  const std::array<std::uint64_t, 2> batchAndCount{0, 8};
  const Block challenge = Block::load(
      digest("sotto two-party 1 challenge", {memoryOf(session), memoryOf(batchAndCount), request}).data());
  const Digest proof =
      digest("sotto two-party 1 proof", {memoryOf(challenge), memoryOf(hashColumns<Block>(rows, challenge))});
  request.resize(request.size() + kBlockBytes);
  std::copy_n(proof.begin(), 32, std::back_inserter(request));
  return {request, TweakedHash(Aes(session), 0)(std::array{rows[kMaskRows + 1]}, {1})[0]};
}

TEST(TwoPartyCheatingReceiver, PassesOnlyWhileItDoesNotLie) {
  Sender trusting;
  const auto [honest, pad] = lyingRequest(trusting, {});
  EXPECT_EQ(trusting.pads(honest, 8, 1)[0][1], pad);

  // A lie in a column goes unseen only where the secret's bit is 0: here with a chance of 2^-64.
  Sender sender;
  const Message request = lyingRequest(sender, {0, ~std::uint64_t{0}}).first;
  EXPECT_EQ(faultOf([&] { sender.pads(request, 8, 1); }), Fault::Inconsistent);
}

TEST(TwoPartyCheatingReceiver, EndsTheSessionWithAnyChangeToARequest) {
  const std::size_t size = requestBytes(8);
  // The matrix's ends, the choices' hash, the proof, and last a request that is a byte short.
  for (const std::size_t at : {std::size_t{0}, size - 49, size - 48, size - 1, size}) {
    Session session;
    const Message good = session.receiver.pads(randomBits(8, 3), 1).request;
    Message bad = good;
    if (at < size) bad[at] ^= 1;
    if (at == size) bad.pop_back();
    EXPECT_EQ(faultOf([&] { session.sender.pads(bad, 8, 1); }),
              at < size ? Fault::Inconsistent : Fault::WrongLength);
    EXPECT_EQ(faultOf([&] { session.sender.pads(good, 8, 1); }), Fault::Ended);
    EXPECT_EQ(faultOf([&] { session.sender.connect(session.receiver.hello()); }), Fault::Ended);
  }
}

TEST(TwoPartyCheatingReceiver, CannotRepeatOrSkipARequest) {
  for (const bool repeat : {true, false}) {
    Session session;
    const Message first = session.receiver.pads({1}, 1).request;
    const Message second = session.receiver.pads({1}, 1).request;
    if (repeat) session.sender.pads(first, 1, 1);
    EXPECT_EQ(faultOf([&] { session.sender.pads(repeat ? first : second, 1, 1); }), Fault::Inconsistent);
  }
}

/// Every gadget, on a number from each party.
Circuit arithmetic(std::size_t width) {
  Circuit circuit;
  const Word left = circuit.garblerInput(width);
  const Word right = circuit.evaluatorInput(width);
  circuit.output(add(circuit, left, right));
  circuit.output(subtract(circuit, left, right));
  circuit.output(select(circuit, lessThan(circuit, left, right), right, left));
  circuit.output(add(circuit, slice(right, 1, width), constant(5, width)));
  circuit.output({lessThanSigned(circuit, left, right), equal(circuit, left, right),
                  circuit.bitOr(left[0], right[0]), left[1], Wire::One, Wire::Zero});
  return circuit;
}

TEST(TwoPartyGarbling, ComputesEveryGadgetOnEveryPairOfFourBitNumbers) {
  const Circuit circuit = arithmetic(4);
  Session session;
  for (unsigned left = 0; left < 16; ++left) {
    Bits inputs;
    Bits expected;
    for (unsigned right = 0; right < 16; ++right) {
      appendNumber(inputs, right, 4);
      Bits one;
      for (const unsigned value : {left + right, left - right, std::max(left, right), (right / 2) + 5}) {
        appendNumber(one, value, 4);
      }
      for (const bool bit :
           {(left ^ 8) < (right ^ 8), left == right, (left | right) % 2 == 1, (left & 2) != 0, true, false}) {
        one.push_back(bit ? 1 : 0);
      }
      ASSERT_EQ(circuit.compute(bitsOf(left, 4), bitsOf(right, 4)), one);
      std::ranges::copy(one, std::back_inserter(expected));
    }
    Evaluation run(session.receiver, circuit, inputs, 16);
    ASSERT_EQ(run.finish(garble(session.sender, circuit, bitsOf(left, 4), run.request(), 16)), expected);
  }
}

TEST(TwoPartyGarbling, CostsOneGateABitAndNothingForUnusedOnes) {
  Circuit circuit;
  const Word difference = subtract(circuit, circuit.garblerInput(32), circuit.evaluatorInput(32));
  equal(circuit, difference, constant(7, 32));
  circuit.output({difference.back()});
  EXPECT_EQ(garbledBytes(circuit), (31 * 32) + 1);
  EXPECT_EQ(requestBytes(circuit), (32 * 16) + 2096);
}

TEST(TwoPartyGarbling, DoesNotDependOnTheOrderInWhichGatesWereMade) {
  const auto build = [](bool reversed) {
    Circuit circuit;
    const Word left = circuit.garblerInput(32);
    const Word right = circuit.evaluatorInput(32);
    const Word early = (reversed ? subtract : add)(circuit, left, right);
    const Word late = (reversed ? add : subtract)(circuit, left, right);
    circuit.output(reversed ? add(circuit, late, early) : add(circuit, early, late));
    return circuit;
  };
  Session session;
  const Circuit circuit = build(false);
  Evaluation run(session.receiver, circuit, bitsOf(987654321, 32));
  const Bits outputs = run.finish(garble(session.sender, build(true), bitsOf(123456789, 32), run.request()));
  EXPECT_EQ(readNumber(outputs, 0, 32), 2 * 123456789U);
}

TEST(TwoPartyGarbling, NeverRepeatsARowAndTakesRepliesInAnyOrder) {
  // Both gates hash the same labels, and only the tweak keeps their rows apart.
  Circuit circuit;
  const Word own = circuit.garblerInput(2);
  const Word other = circuit.evaluatorInput(1);
  circuit.output({circuit.bitAnd(own[0], own[1]), circuit.bitAnd(own[0], own[1]), other[0]});
  Session session;
  std::array runs{Evaluation(session.receiver, circuit, {0, 1}, 2),
                  Evaluation(session.receiver, circuit, {1, 1}, 2)};
  std::set<std::uint64_t> seen;
  std::vector<Message> replies;
  for (const Evaluation& run : runs) {
    const Message& reply = replies.emplace_back(garble(session.sender, circuit, {1, 1}, run.request(), 2));
    for (std::size_t row = 0; row < 8; ++row) seen.insert(Block::load(&reply[row * kBlockBytes]).low);
  }
  EXPECT_EQ(seen.size(), 16U);
  EXPECT_EQ(runs[1].finish(replies[1]), (Bits{1, 1, 1, 1, 1, 1}));
  EXPECT_EQ(runs[0].finish(replies[0]), (Bits{1, 1, 0, 1, 1, 1}));
  EXPECT_EQ(faultOf([&] { runs[0].finish(replies[0]); }), Fault::Ended);
}

TEST(TwoPartyCheatingGarbler, CanSpoilTheOutputsButNeverCausesAFailure) {
  const Circuit circuit = arithmetic(4);
  const Bits own = bitsOf(9, 4);
  Session session;
  std::size_t spoiled = 0;
  // A row is used for only one value of its wire, so a check on the result would show that value.
  for (std::size_t at = 0; at < garbledBytes(circuit); at += kBlockBytes) {
    for (const unsigned input : {0, 15}) {
      Evaluation run(session.receiver, circuit, bitsOf(input, 4));
      Message reply = garble(session.sender, circuit, own, run.request());
      reply[at] ^= 1;
      const Bits outputs = run.finish(reply);
      ASSERT_EQ(outputs.size(), circuit.outputBits());
      if (outputs != circuit.compute(own, bitsOf(input, 4))) ++spoiled;
    }
  }
  EXPECT_GT(spoiled, 0U);

  Evaluation run(session.receiver, circuit, own);
  EXPECT_EQ(faultOf([&] { run.finish(Message(garbledBytes(circuit) + 1)); }), Fault::WrongLength);
}

TEST(TwoPartyLimits, RefuseACallersMistakeAndLeaveTheSessionOpen) {
  Session session;
  Circuit circuit = arithmetic(4);
  EXPECT_THROW(session.receiver.pads({}, 1), std::invalid_argument);
  EXPECT_THROW(session.receiver.pads(Bits(kMaxTransfers + 1), 1), std::invalid_argument);
  EXPECT_THROW(session.sender.pads({}, 1, kMaxPadBlocks + 1), std::invalid_argument);
  EXPECT_THROW(garbledBytes(circuit, kMaxGarbledBytes / (32 * circuit.andGates())), std::invalid_argument);
  EXPECT_THROW(circuit.garblerInput(kMaxWires), std::invalid_argument);
  EXPECT_THROW(circuit.output({static_cast<Wire>(100000)}), std::invalid_argument);
  EXPECT_THROW(add(circuit, constant(1, 2), constant(1, 3)), std::invalid_argument);
  EXPECT_THROW(constant(4, 2), std::invalid_argument);
  EXPECT_THROW(Evaluation(session.receiver, circuit, Bits(5)), std::invalid_argument);
  EXPECT_THROW(garble(session.sender, circuit, Bits(5), {}), std::invalid_argument);
  EXPECT_EQ(faultOf([&] { session.sender.pads(session.receiver.pads({1}, 1).request, 1, 1); }), std::nullopt);
}

}  // namespace
}  // namespace sotto::two_party
