#include "shared/native/discovery/transfer_suite.h"

#include <array>
#include <stdexcept>
#include <utility>

#include "shared/native/two_party/digest.h"

namespace sotto::discovery {
namespace {

PrfError::Fault translate(two_party::Fault fault) {
  if (fault == two_party::Fault::Inconsistent) return PrfError::Fault::Cheating;
  return fault == two_party::Fault::InvalidPoint ? PrfError::Fault::InvalidPoint : PrfError::Fault::Malformed;
}

template <typename Work>
auto withPrfErrors(const Work& work) {
  try {
    return work();
  } catch (const two_party::ProtocolError& error) {
    throw PrfError(translate(error.fault()), error.what());
  }
}

}  // namespace

two_party::Block blockOf(View input) {
  return two_party::Block::load(two_party::digest("sotto/1 discovery input", {input}).data());
}

Value valueOf(Suite suite, View input, View result) {
  return two_party::digest("sotto/1 discovery value", {two_party::memoryOf(suite), result, input});
}

PrfSender::Reply TransferSender::step(View message) {
  return withPrfErrors([&]() -> Reply {
    // The count is spent, so that one payment never buys two answers.
    if (connected_) return {answer(session_, message, std::exchange(count_, 0)), true};
    session_.connect(message);
    connected_ = true;
    return {session_.hello(), false};
  });
}

TransferReceiver::TransferReceiver(Suite suite, View publicKey) : suite_(suite) {
  if (!publicKey.empty()) throw PrfError(PrfError::Fault::Malformed, "this suite has no public key");
}

Buffer TransferReceiver::begin(std::span<const View> inputs) {
  two_party::requireRange("a batch's size", inputs.size(), 1, kMaxBatch);
  if (!inputs_.empty()) throw std::logic_error("the last batch is not finished");
  for (const View input : inputs) {
    inputs_.emplace_back(input.begin(), input.end());
    two_party::appendBytes(bits_, two_party::memoryOf(blockOf(input)));
  }
  return connected_ ? ask(session_, bits_) : session_.hello();
}

std::optional<Buffer> TransferReceiver::step(View reply) {
  if (inputs_.empty() || !results_.empty()) throw std::logic_error("no reply is due");
  return withPrfErrors([&]() -> std::optional<Buffer> {
    if (connected_) {
      results_ = open(reply, bits_);
      return std::nullopt;
    }
    session_.connect(reply);
    connected_ = true;
    return ask(session_, bits_);
  });
}

std::vector<Value> TransferReceiver::finish() {
  if (results_.empty()) throw std::logic_error("the batch has not had its last reply");
  const std::vector<Secret> inputs = std::exchange(inputs_, {});
  const Secret results = std::exchange(results_, {});
  bits_ = two_party::Bits();
  const std::size_t resultBytes = results.size() / inputs.size();
  std::vector<Value> values(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    values[i] = valueOf(suite_, inputs[i], View(results).subspan(i * resultBytes, resultBytes));
  }
  return values;
}

}  // namespace sotto::discovery
