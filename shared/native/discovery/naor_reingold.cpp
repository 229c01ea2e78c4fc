// r_j is the pad for choice 0, so only r_j·a_j is sent, under the pad for choice 1. For each input, the reply
// is those 128 masked scalars and then the point.
#include "shared/native/discovery/naor_reingold.h"

#include <sodium/randombytes.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "shared/native/discovery/p256.h"
#include "shared/native/discovery/transfer_suite.h"
#include "shared/native/two_party/digest.h"

namespace sotto::discovery {
namespace {

using p256::Scalar;
using two_party::Block;
using two_party::Blocks;
using two_party::kBlockBytes;
using Scalars = two_party::Secrets<Scalar>;

constexpr std::size_t kPadBlocks = p256::kWideBytes / kBlockBytes;
constexpr std::size_t kAnswerBytes = (kInputBits * p256::kScalarBytes) + p256::kPointBytes;
using Pad = std::array<Block, kPadBlocks>;

Scalar scalarOf(const Pad& pad) { return Scalar(two_party::memoryOf(pad).first<p256::kWideBytes>()); }

Pad padAt(const Blocks& pads, std::size_t transfer) {
  Pad pad;
  std::copy_n(&pads[transfer * kPadBlocks], kPadBlocks, pad.begin());
  return pad;
}

class Sender final : public TransferSender {
 public:
  explicit Sender(const Scalars& key) : key_(key) {}

 private:
  Buffer answer(two_party::Sender& session, View request, std::size_t count) override {
    const std::array<Blocks, 2> pads = session.pads(request, count * kInputBits, kPadBlocks);
    Buffer reply(count * kAnswerBytes);
    std::uint8_t* out = reply.data();
    for (std::size_t input = 0; input < count; ++input) {
      Scalar blinding = Scalar::one();
      for (std::size_t bit = 0; bit < kInputBits; ++bit, out += p256::kScalarBytes) {
        const std::size_t transfer = (input * kInputBits) + bit;
        const Scalar factor = scalarOf(padAt(pads[0], transfer));
        blinding = blinding * factor;
        const auto keyed = std::bit_cast<std::array<Block, 2>>((factor * key_[1 + bit]).bytes());
        const Pad mask = padAt(pads[1], transfer);
        (keyed[0] ^ mask[0]).store(out);
        (keyed[1] ^ mask[1]).store(out + kBlockBytes);
      }
      out = std::ranges::copy(p256::multiplyBase(key_[0] * blinding.inverse()), out).out;
    }
    return reply;
  }

  const Scalars& key_;
};

class Key final : public PrfKey {
 public:
  explicit Key(View seed) : products_(kBlockBytes * 256) {
    for (std::uint32_t index = 0; index <= kInputBits; ++index) {
      const Value hash =
          two_party::digest("sotto/1 discovery naor-reingold key", {two_party::memoryOf(index), seed});
      key_.emplace_back(std::span(hash).first<p256::kWideBytes>());
    }
    for (std::size_t place = 0; place < kBlockBytes; ++place) {
      Scalar* row = &products_[place * 256];
      row[0] = Scalar::one();
      for (unsigned byte = 1; byte < 256; ++byte) {
        row[byte] = row[byte & (byte - 1)] * key_[1 + (place * 8) + std::countr_zero(byte)];
      }
    }
  }

  [[nodiscard]] Buffer publicKey() const override { return {}; }

  void evaluate(std::span<const View> inputs, std::span<Value> values) const override {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto bytes = std::bit_cast<std::array<std::uint8_t, kBlockBytes>>(blockOf(inputs[i]));
      Scalar exponent = key_[0];
      for (std::size_t place = 0; place < kBlockBytes; ++place) {
        exponent = exponent * products_[(place * 256) + bytes[place]];
      }
      values[i] = valueOf(Suite::NaorReingold, inputs[i], p256::multiplyBase(exponent));
    }
  }

  [[nodiscard]] std::unique_ptr<PrfSender> sender() const override { return std::make_unique<Sender>(key_); }

 private:
  /// a_0 to a_128.
  Scalars key_;
  /// For each byte of an input and each of its values, the product of the a_j that its bits name.
  Scalars products_;
};

class Receiver final : public TransferReceiver {
 public:
  explicit Receiver(View publicKey) : TransferReceiver(Suite::NaorReingold, publicKey) {}

 private:
  Buffer ask(two_party::Receiver& session, const two_party::Bits& bits) override {
    auto chosen = session.pads(bits, kPadBlocks);
    pads_ = std::move(chosen.pads);
    return std::move(chosen.request);
  }

  Secret open(View reply, const two_party::Bits& bits) override {
    const Blocks pads = std::exchange(pads_, {});
    const std::size_t count = bits.size() / kInputBits;
    two_party::requireLength("a batch's reply", reply, count * kAnswerBytes);
    Secret results;
    const std::uint8_t* in = reply.data();
    for (std::size_t input = 0; input < count; ++input, in += p256::kPointBytes) {
      Scalar exponent = Scalar::one();
      for (std::size_t bit = 0; bit < kInputBits; ++bit, in += p256::kScalarBytes) {
        const std::size_t transfer = (input * kInputBits) + bit;
        const std::uint8_t choice = bits[transfer];
        // For choice 1 this is the unmasked scalar. It is reduced and not checked, as only that choice reads
        // it.
        Pad factor = padAt(pads, transfer);
        factor[0] ^= Block::load(in).times(choice);
        factor[1] ^= Block::load(in + kBlockBytes).times(choice);
        factor[2] ^= factor[2].times(choice);
        exponent = exponent * scalarOf(factor);
      }
      // A server can send a factor of zero, to see whether the client then stumbles.
      Pad noise;
      randombytes_buf(noise.data(), sizeof noise);
      p256::Point point;
      std::copy_n(in, point.size(), point.begin());
      const std::optional<p256::Point> result = p256::multiply(exponent.orIfZero(scalarOf(noise)), point);
      if (!result)
        throw PrfError(PrfError::Fault::InvalidPoint, "the reply holds a point that is not on P-256");
      results.insert(results.end(), result->begin(), result->end());
    }
    return results;
  }

  Blocks pads_;
};

}  // namespace

std::unique_ptr<PrfKey> makeNaorReingoldKey(View seed) { return std::make_unique<Key>(seed); }

std::unique_ptr<PrfReceiver> makeNaorReingoldReceiver(View publicKey) {
  return std::make_unique<Receiver>(publicKey);
}

}  // namespace sotto::discovery
