// Sections 2.2 and 3.3.2 of RFC 9497, whose names are in the comments.
#include "shared/native/discovery/voprf.h"

#include <sodium.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

namespace sotto::discovery {
namespace {

using Fault = PrfError::Fault;

constexpr std::string_view kGroupDomain = "HashToGroup-OPRFV1-\x01-ristretto255-SHA512";
constexpr std::string_view kScalarDomain = "HashToScalar-OPRFV1-\x01-ristretto255-SHA512";
constexpr std::string_view kKeyDomain = "DeriveKeyPairOPRFV1-\x01-ristretto255-SHA512";
constexpr std::string_view kSeedDomain = "Seed-OPRFV1-\x01-ristretto255-SHA512";
constexpr std::size_t kProofBytes = 2 * sizeof(Scalar);

constexpr std::array<std::uint8_t, 2> twoBytes(std::size_t value) {
  return {static_cast<std::uint8_t>(value >> 8), static_cast<std::uint8_t>(value)};
}

constexpr auto kElementLength = twoBytes(kElementBytes);

View elementAt(View elements, std::size_t index) {
  return elements.subspan(index * kElementBytes, kElementBytes);
}

void append(Buffer& buffer, View bytes) { buffer.insert(buffer.end(), bytes.begin(), bytes.end()); }

Point checkedPoint(View bytes) {
  const std::optional<Point> point = decode(bytes);
  if (!point) {
    throw PrfError(Fault::InvalidPoint, "an element is not a valid point of ristretto255");
  }
  return *point;
}

std::vector<Point> checkedPoints(View elements) {
  std::vector<Point> points(elements.size() / kElementBytes);
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[i] = checkedPoint(elementAt(elements, i));
  }
  return points;
}

/// The d_i of ComputeComposites. They follow from what both sides have seen, so they are public.
std::vector<Scalar> weightsOf(const Element& publicKey, View blinded, View evaluated) {
  const Value seed = sha512({kElementLength, publicKey, twoBytes(kSeedDomain.size()), viewOf(kSeedDomain)});
  std::vector<Scalar> weights(blinded.size() / kElementBytes);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] =
        hashToScalar({twoBytes(seed.size()), seed, twoBytes(i), kElementLength, elementAt(blinded, i),
                      kElementLength, elementAt(evaluated, i), viewOf("Composite")},
                     viewOf(kScalarDomain));
  }
  return weights;
}

Scalar challengeOf(const Element& publicKey, const Point& m, const Point& z, const Point& t2,
                   const Point& t3) {
  return hashToScalar({kElementLength, publicKey, kElementLength, encode(m), kElementLength, encode(z),
                       kElementLength, encode(t2), kElementLength, encode(t3), viewOf("Challenge")},
                      viewOf(kScalarDomain));
}

Value finalize(View input, const Point& unblinded) {
  return sha512({twoBytes(input.size()), input, kElementLength, encode(unblinded), viewOf("Finalize")});
}

class Key final : public PrfKey {
 public:
  Key(View seed, View info, DrawScalar draw) : draw_(std::move(draw)) {
    for (std::array<std::uint8_t, 1> counter{}; sodium_is_zero(secret_.data(), secret_.size()) != 0;
         ++counter[0]) {
      secret_ = hashToScalar({seed, twoBytes(info.size()), info, counter}, viewOf(kKeyDomain));
    }
    public_ = encode(multiplyBase(secret_));
  }
  ~Key() override { sodium_memzero(secret_.data(), secret_.size()); }

  [[nodiscard]] Buffer publicKey() const override { return {public_.begin(), public_.end()}; }

  void evaluate(std::span<const View> inputs, std::span<Value> values) const override {
    std::ranges::transform(inputs, values.begin(), [this](View input) {
      return finalize(input, multiply(secret_, hashToGroup({input}, viewOf(kGroupDomain))));
    });
  }

  [[nodiscard]] std::unique_ptr<PrfSender> sender() const override;

  /// BlindEvaluateBatch, with ComputeCompositesFast.
  [[nodiscard]] Buffer blindEvaluate(View blinded) const {
    const std::vector<Point> points = checkedPoints(blinded);
    Buffer reply;
    reply.reserve(blinded.size() + kProofBytes);
    for (const Point& point : points) {
      append(reply, encode(multiply(secret_, point)));
    }
    const Point m = publicSum(weightsOf(public_, blinded, reply), points);
    Scalar nonce = draw_();
    const Scalar c = challengeOf(public_, m, multiply(secret_, m), multiplyBase(nonce), multiply(nonce, m));
    Scalar s;
    crypto_core_ristretto255_scalar_negate(s.data(), c.data());
    sc25519_muladd(s.data(), s.data(), secret_.data(), nonce.data());
    sodium_memzero(nonce.data(), nonce.size());
    append(reply, c);
    append(reply, s);
    return reply;
  }

 private:
  DrawScalar draw_;
  Scalar secret_{};
  Element public_{};
};

class Sender final : public PrfSender {
 public:
  explicit Sender(const Key& key) : key_(key) {}

  void begin(std::size_t count) override { count_ = count; }

  Reply step(View message) override {
    if (message.size() != count_ * kElementBytes) {
      throw PrfError(Fault::Malformed, "the batch has another number of elements than was paid for");
    }
    return {.bytes = key_.blindEvaluate(message), .last = true};
  }

 private:
  const Key& key_;
  std::size_t count_ = 0;
};

std::unique_ptr<PrfSender> Key::sender() const { return std::make_unique<Sender>(*this); }

class Receiver final : public PrfReceiver {
 public:
  Receiver(View publicKey, DrawScalar draw) : draw_(std::move(draw)), publicKey_(checkedPoint(publicKey)) {}
  ~Receiver() override { erase(); }

  Buffer begin(std::span<const View> inputs) override {
    erase();
    blinds_.reserve(inputs.size());
    for (const View input : inputs) {
      inputs_.emplace_back(input.begin(), input.end());
      blinds_.push_back(draw_());
      blindedPoints_.push_back(multiply(blinds_.back(), hashToGroup({input}, viewOf(kGroupDomain))));
      append(blinded_, encode(blindedPoints_.back()));
    }
    return blinded_;
  }

  std::optional<Buffer> step(View reply) override {
    if (reply.size() != blinded_.size() + kProofBytes) {
      throw PrfError(Fault::Malformed, "the reply has another number of elements than the batch");
    }
    const View evaluated = reply.first(blinded_.size());
    const std::vector<Point> points = checkedPoints(evaluated);
    verify(evaluated, points, reply.last(kProofBytes));
    invertAll(blinds_);
    for (std::size_t i = 0; i < points.size(); ++i) {
      values_.push_back(finalize(inputs_[i], multiply(blinds_[i], points[i])));
    }
    return std::nullopt;
  }

  std::vector<Value> finish() override {
    std::vector<Value> values = std::exchange(values_, {});
    erase();
    return values;
  }

 private:
  /// VerifyProof.
  void verify(View evaluated, std::span<const Point> points, View proof) const {
    Scalar c;
    Scalar s;
    std::ranges::copy(proof.first(c.size()), c.begin());
    std::ranges::copy(proof.last(s.size()), s.begin());
    if (sc25519_is_canonical(c.data()) != 0 && sc25519_is_canonical(s.data()) != 0) {
      const Element key = encode(publicKey_);
      const std::vector<Scalar> weights = weightsOf(key, blinded_, evaluated);
      const Point m = publicSum(weights, blindedPoints_);
      const Point z = publicSum(weights, points);
      const Point t2 = add(multiplyBase(s), multiply(c, publicKey_));
      const Point t3 = add(multiply(s, m), multiply(c, z));
      if (challengeOf(key, m, z, t2, t3) == c) {
        return;
      }
    }
    throw PrfError(Fault::BadProof, "the proof does not show that the epoch's key was used");
  }

  void erase() {
    for (Buffer& input : inputs_) {
      sodium_memzero(input.data(), input.size());
    }
    sodium_memzero(blinds_.data(), blinds_.size() * sizeof(Scalar));
    inputs_.clear();
    blinds_.clear();
    blindedPoints_.clear();
    blinded_.clear();
    values_.clear();
  }

  DrawScalar draw_;
  Point publicKey_;
  std::vector<Buffer> inputs_;
  std::vector<Scalar> blinds_;
  std::vector<Point> blindedPoints_;
  Buffer blinded_;
  std::vector<Value> values_;
};

}  // namespace

std::unique_ptr<PrfKey> makeVoprfKey(std::span<const std::uint8_t, kSeedBytes> seed, View info,
                                     DrawScalar draw) {
  return std::make_unique<Key>(seed, info, std::move(draw));
}

std::unique_ptr<PrfReceiver> makeVoprfReceiver(View publicKey, DrawScalar draw) {
  return std::make_unique<Receiver>(publicKey, std::move(draw));
}

}  // namespace sotto::discovery
