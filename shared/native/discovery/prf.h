// The one interface behind which the oblivious PRFs of contact discovery stand. It does no IO.
//
// A connection has one sender (in the worker) and one receiver (in wasm), which may keep state, such as base
// transfers, from batch to batch. A batch is a few exchanges, each a message from the receiver and the reply.
// The receiver's messages may have up to 1 MiB.
// A party that has thrown is destroyed, and never called again.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

namespace sotto::discovery {

/// The codes of PRF_SUITES in shared/src/discovery/prf.ts.
enum class Suite : std::uint32_t { Voprf = 1, NaorReingold = 2, LowMc = 3 };

inline constexpr std::size_t kSeedBytes = 32;
inline constexpr std::size_t kMaxInputBytes = 255;
inline constexpr std::size_t kMaxBatch = 1024;
inline constexpr std::size_t kMaxExchanges = 8;

using View = std::span<const std::uint8_t>;
using Buffer = std::vector<std::uint8_t>;
/// A suite's last step is SHA-512 of the input and its own result, so values are uniform in all suites.
using Value = std::array<std::uint8_t, 64>;

/// The other side sent something that no honest party would. The text holds nothing of either's secrets.
class PrfError : public std::runtime_error {
 public:
  /// The codes of PRF_FAULTS in shared/src/discovery/prf.ts.
  enum class Fault : std::uint8_t { Malformed = 1, InvalidPoint = 2, BadProof = 3, Cheating = 4 };

  PrfError(Fault fault, const char* text) : std::runtime_error(text), fault_(fault) {}
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

/// The server's side of one connection.
class PrfSender {
 public:
  struct Reply {
    Buffer bytes;
    /// It is the batch's last.
    bool last;
  };

  virtual ~PrfSender() = default;
  /// Starts a batch. The account has paid for `count` values, from 1 to kMaxBatch, and must learn no more.
  virtual void begin(std::size_t count) = 0;
  /// Called only between `begin` and the last reply. `message` is untrusted.
  virtual Reply step(View message) = 0;
};

/// An epoch's key. It outlives its senders.
class PrfKey {
 public:
  virtual ~PrfKey() = default;
  /// What clients pin for the epoch: at most 255 bytes, and none for a suite that proves nothing.
  [[nodiscard]] virtual Buffer publicKey() const = 0;
  /// The PRF in the clear, for registered identifiers. Several threads may call it at once.
  virtual void evaluate(std::span<const View> inputs, std::span<Value> values) const = 0;
  [[nodiscard]] virtual std::unique_ptr<PrfSender> sender() const = 0;
};

/// The client's side of one connection. Sizes and failures may depend on the inputs' number, and nothing else
/// of them.
class PrfReceiver {
 public:
  virtual ~PrfReceiver() = default;
  /// Starts a batch, and gives its first message. It copies what it needs of the inputs.
  virtual Buffer begin(std::span<const View> inputs) = 0;
  /// Takes an untrusted reply. Gives the next message, or nothing after the last reply.
  virtual std::optional<Buffer> step(View reply) = 0;
  /// Once `step` has given nothing: a value for each input.
  virtual std::vector<Value> finish() = 0;
};

/// Both throw std::invalid_argument for an unknown suite. The same seed always gives the same key.
std::unique_ptr<PrfKey> makeKey(Suite suite, std::span<const std::uint8_t, kSeedBytes> seed);
std::unique_ptr<PrfReceiver> makeReceiver(Suite suite, View publicKey);

/// Each input is a byte of length, and then its bytes. Throws std::invalid_argument for more than kMaxBatch.
std::vector<View> splitInputs(View joined);

}  // namespace sotto::discovery
