#include "shared/native/discovery/lowmc.h"

#include "shared/native/discovery/lowmc_cipher.h"
#include "shared/native/discovery/transfer_suite.h"
#include "shared/native/two_party/digest.h"
#include "shared/native/two_party/garbling.h"

namespace sotto::discovery {
namespace {

using two_party::Bits;

const LowMc& cipher() {
  static const LowMc instance;
  return instance;
}

const two_party::Circuit& circuit() {
  static const two_party::Circuit instance = cipher().circuit();
  return instance;
}

class Sender final : public TransferSender {
 public:
  explicit Sender(const Bits& key) : key_(key) {}

 private:
  Buffer answer(two_party::Sender& session, View request, std::size_t count) override {
    return garble(session, circuit(), key_, request, count);
  }

  const Bits& key_;
};

class Key final : public PrfKey {
 public:
  explicit Key(View seed)
      : key_(cipher().expandKey(
            two_party::Block::load(two_party::digest("sotto/1 discovery lowmc key", {seed}).data()))) {}

  [[nodiscard]] Buffer publicKey() const override { return {}; }

  void evaluate(std::span<const View> inputs, std::span<Value> values) const override {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const two_party::Block result = cipher().encrypt(key_, blockOf(inputs[i]));
      values[i] = valueOf(Suite::LowMc, inputs[i], two_party::memoryOf(result));
    }
  }

  [[nodiscard]] std::unique_ptr<PrfSender> sender() const override { return std::make_unique<Sender>(key_); }

 private:
  Bits key_;
};

class Receiver final : public TransferReceiver {
 public:
  explicit Receiver(View publicKey) : TransferReceiver(Suite::LowMc, publicKey) {}

 private:
  Buffer ask(two_party::Receiver& session, const Bits& bits) override {
    run_ = std::make_unique<two_party::Evaluation>(session, circuit(), bits, bits.size() / kInputBits);
    return run_->request();
  }

  Secret open(View reply, const Bits& /*bits*/) override { return two_party::packBits(run_->finish(reply)); }

  std::unique_ptr<two_party::Evaluation> run_;
};

}  // namespace

std::unique_ptr<PrfKey> makeLowMcKey(View seed) { return std::make_unique<Key>(seed); }

std::unique_ptr<PrfReceiver> makeLowMcReceiver(View publicKey) {
  return std::make_unique<Receiver>(publicKey);
}

}  // namespace sotto::discovery
