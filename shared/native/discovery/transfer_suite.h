// What the two suites of Kales et al. share: each hashes an input to 128 bits, and makes one oblivious
// transfer for each bit. A connection's first batch starts with an exchange of hellos. After that a batch is
// one request for transfers, and the suite's reply.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shared/native/discovery/prf.h"
#include "shared/native/two_party/transfer.h"

namespace sotto::discovery {

inline constexpr std::size_t kInputBits = two_party::kBlockBits;

/// What the suite's own function is applied to.
two_party::Block blockOf(View input);
/// The value for an input, given that function's result.
Value valueOf(Suite suite, View input, View result);

class TransferSender : public PrfSender {
 public:
  void begin(std::size_t count) final { count_ = count; }
  Reply step(View message) final;

 private:
  virtual Buffer answer(two_party::Sender& session, View request, std::size_t count) = 0;

  two_party::Sender session_;
  bool connected_ = false;
  std::size_t count_ = 0;
};

class TransferReceiver : public PrfReceiver {
 public:
  /// Throws a PrfError unless `publicKey` is empty: these suites prove nothing.
  TransferReceiver(Suite suite, View publicKey);

  Buffer begin(std::span<const View> inputs) final;
  std::optional<Buffer> step(View reply) final;
  std::vector<Value> finish() final;

 protected:
  using Secret = two_party::Secrets<std::uint8_t>;

 private:
  virtual Buffer ask(two_party::Receiver& session, const two_party::Bits& bits) = 0;
  /// A result of one size for each input, joined. Whether it throws must not depend on `bits`.
  virtual Secret open(View reply, const two_party::Bits& bits) = 0;

  Suite suite_;
  two_party::Receiver session_;
  bool connected_ = false;
  std::vector<Secret> inputs_;
  two_party::Bits bits_;
  Secret results_;
};

}  // namespace sotto::discovery
