// The client of the mail filter, for JavaScript. Each call returns 0 for failure, which never depends on the
// mail. Those that make a message leave it for sotto_mail_take to copy.
#include <emscripten/emscripten.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>
#include <stdexcept>
#include <utility>

#include "shared/native/mail/circuits.h"
#include "shared/native/mail/masked_sum.h"
#include "shared/native/two_party/garbling.h"
#include "wasm/native/guarded.h"

namespace sotto::mail {

/// One connection's side of both circuits.
struct Party {
  std::optional<two_party::Receiver> evaluator;
  std::optional<two_party::Sender> garbler;
  std::optional<two_party::Evaluation> verdict;
  /// Of the sums made since the last circuit.
  two_party::Secrets<std::uint32_t> shares;
  two_party::Message message;
};

namespace {

template <typename Value>
Value& made(std::optional<Value>& value) {
  if (!value) {
    throw std::logic_error("a step of the mail filter came out of turn");
  }
  return *value;
}

}  // namespace

extern "C" {

/// The caller must pass the result to sotto_mail_close, once.
EMSCRIPTEN_KEEPALIVE Party* sotto_mail_open() { return new (std::nothrow) Party; }

EMSCRIPTEN_KEEPALIVE void sotto_mail_close(Party* party) { delete party; }

/// The message starts the base transfers, for topics or else for spam.
EMSCRIPTEN_KEEPALIVE int sotto_mail_hello(Party* party, bool topics) {
  return guarded([&] {
    party->message = topics ? party->garbler.emplace().hello() : party->evaluator.emplace().hello();
  });
}

EMSCRIPTEN_KEEPALIVE int sotto_mail_connect(Party* party, bool topics, const std::uint8_t* hello,
                                            std::size_t bytes) {
  return guarded([&] {
    if (topics) {
      made(party->garbler).connect({hello, bytes});
    } else {
      made(party->evaluator).connect({hello, bytes});
    }
  });
}

/// Writes a masked sum, and keeps its share for the next circuit.
EMSCRIPTEN_KEEPALIVE int sotto_mail_sum(Party* party, const std::uint8_t* publicKey,
                                        const std::uint8_t* ciphertexts, std::size_t bytes,
                                        std::uint32_t first, std::size_t offset, const std::uint8_t* counts,
                                        std::size_t rows, std::uint8_t* out) {
  return guarded([&] {
    const Column column{
        .publicKey = std::span<const std::uint8_t, kPolynomialBytes>(publicKey, kPolynomialBytes),
        .ciphertexts = {ciphertexts, bytes},
        .first = first,
        .offset = offset};
    party->shares.push_back(
        maskedSum(column, {counts, rows}, std::span<std::uint8_t, kSumBytes>(out, kSumBytes)));
  });
}

/// After one sum. The message asks for the spam circuit.
EMSCRIPTEN_KEEPALIVE int sotto_mail_ask(Party* party) {
  return guarded([&] {
    const two_party::Bits inputs = shareBits(party->shares);
    party->shares.clear();
    party->message = party->verdict.emplace(made(party->evaluator), spamCircuit(), inputs).request();
  });
}

/// Writes 1 for spam, or else 0. Any bytes of the right length give one of the two.
EMSCRIPTEN_KEEPALIVE int sotto_mail_verdict(Party* party, const std::uint8_t* garbled, std::size_t bytes,
                                            std::uint8_t* out) {
  return guarded([&] { *out = made(party->verdict).finish({garbled, bytes}).front(); });
}

/// After `count` sums, with the topic that each stands for as a little-endian word. The message is the
/// circuit.
EMSCRIPTEN_KEEPALIVE int sotto_mail_garble(Party* party, const std::uint8_t* topics, std::size_t count,
                                           const std::uint8_t* request, std::size_t bytes) {
  return guarded([&] {
    const two_party::Circuit& circuit = topicCircuit(count);
    two_party::Secrets<std::uint32_t> aligned(count);
    std::memcpy(aligned.data(), topics, count * sizeof(std::uint32_t));
    const two_party::Bits inputs = candidateBits(party->shares, aligned);
    party->shares.clear();
    party->message = garble(made(party->garbler), circuit, inputs, {request, bytes});
  });
}

EMSCRIPTEN_KEEPALIVE std::size_t sotto_mail_message_bytes(const Party* party) {
  return party->message.size();
}

EMSCRIPTEN_KEEPALIVE int sotto_mail_take(Party* party, std::uint8_t* out) {
  std::ranges::copy(std::exchange(party->message, {}), out);
  return 1;
}
}

}  // namespace sotto::mail
