// Oblivious transfer in bulk: the extension of Ishai, Kilian, Nissim and Petrank, with the consistency check
// of Keller, Orsini and Scholl (see consistency.h). Neither party learns more by cheating.
//
// A session starts with one hello each way, in either order. From then on a batch of transfers is one
// message, from the receiver to the sender. Batches must arrive in the order in which they were made, each
// once. A session can be neither copied nor saved: winding one back would give away its secrets.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "shared/native/two_party/aes.h"
#include "shared/native/two_party/base_transfer.h"

namespace sotto::two_party {

/// The first byte of each hello. It covers every message of the session, garbled circuits too.
inline constexpr std::uint8_t kVersion = 1;
inline constexpr std::size_t kSenderHelloBytes = 1 + kPicksBytes;
inline constexpr std::size_t kReceiverHelloBytes = 1 + kOfferBytes;
/// The most transfers in one batch.
inline constexpr std::size_t kMaxTransfers = std::size_t{1} << 20;
/// The most blocks in one pad.
inline constexpr std::size_t kMaxPadBlocks = 4;

/// 16 bytes a transfer, in steps of 8 transfers, and 2,096 for the check.
constexpr std::size_t requestBytes(std::size_t transfers) {
  return (kBaseTransfers * (kBlockBytes + ((transfers + 7) / 8))) + (3 * kBlockBytes);
}

class Circuit;
class Evaluation;

/// Can be moved but not copied.
struct Unique {
  Unique() = default;
  Unique(Unique&&) = default;
  Unique& operator=(Unique&&) = default;
};

/// The sender's side of a session, which is also the garbler's. Any ProtocolError ends the session for good:
/// a receiver that could try again would learn the sender's secret, a bit from each check.
class Sender : Unique {
 public:
  /// Draws the session's secrets. It takes public-key work, as connect does.
  Sender();

  [[nodiscard]] const Message& hello() const { return hello_; }
  /// Takes the receiver's hello, once.
  void connect(Bytes receiverHello);

  /// Random transfers: checks the next request, and returns each transfer's pad for choice 0 and for
  /// choice 1. A pad is `padBlocks` blocks in a row. To send messages of one's own, XOR them with these.
  std::array<Blocks, 2> pads(Bytes request, std::size_t transfers, std::size_t padBlocks);

 private:
  friend Message garble(Sender& sender, const Circuit& circuit, const Bits& inputs, Bytes request,
                        std::size_t copies);

  /// Correlated transfers: for choice c, the receiver holds the label ⊕ c·offset.
  struct Batch {
    Blocks labels;
    Block offset;
    TweakedHash hash;
  };
  Batch accept(Bytes request, std::size_t transfers);

  /// One block, Δ. Its lowest bit is 1, so that a wire's two labels differ there.
  Blocks offset_;
  std::optional<BasePicker> base_;
  Message hello_;
  Block session_;
  /// One for each column. Empty unless the session is open.
  Secrets<Aes> streams_;
  std::uint64_t batches_ = 0;
};

/// The receiver's side of a session, which is also the evaluator's. After connect, nothing that the sender
/// says reaches it, and so nothing can make it fail.
class Receiver : Unique {
 public:
  Receiver();

  [[nodiscard]] const Message& hello() const { return hello_; }
  /// Takes the sender's hello, once.
  void connect(Bytes senderHello);

  struct Chosen {
    /// For Sender::pads.
    Message request;
    Blocks pads;
  };
  /// Random transfers: one for each choice. Whatever is then unmasked with a pad must be accepted as it is,
  /// since refusing it would show the sender which pad was chosen.
  Chosen pads(const Bits& choices, std::size_t padBlocks);

 private:
  friend class Evaluation;

  struct Batch {
    Message request;
    Blocks labels;
    TweakedHash hash;
  };
  Batch choose(const Bits& choices);

  std::optional<BaseOfferer> base_;
  Message hello_;
  Block session_;
  /// Two for each column. Empty unless the session is open.
  Secrets<Aes> streams_;
  std::uint64_t batches_ = 0;
};

}  // namespace sotto::two_party
