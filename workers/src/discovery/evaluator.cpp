// A session whose receiver has cheated, or whose step has failed in any other way, is never used again.
#include "workers/src/discovery/evaluator.h"

#include <array>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

#include "shared/native/discovery/step_result.h"
#include "workers/src/bytes.h"
#include "workers/src/refusal.h"

namespace sotto::discovery {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint32_t);

void requireBytes(View body, std::size_t expected) {
  if (body.size() != expected) {
    refuse("the request has ", body.size(), " bytes after its first number, not ", expected);
  }
}

std::uint32_t wordAt(View body, std::size_t index) {
  std::uint32_t word = 0;
  std::memcpy(&word, body.subspan(index * kWordBytes).data(), kWordBytes);
  return word;
}

}  // namespace

Buffer Evaluator::serve(std::uint8_t type, std::uint32_t id, View body) {
  try {
    switch (static_cast<Request>(type)) {
      case Request::OpenKey:
        return openKey(id, body);
      case Request::Evaluate:
        return evaluate(id, body);
      case Request::Step:
        return step(id, body);
      case Request::Begin:
        begin(id, body);
        break;
      case Request::CloseKey:
        keys_.erase(id);
        break;
      case Request::CloseSession:
        sessions_.erase(id);
        break;
    }
  } catch (const std::invalid_argument& error) {
    refuse(error.what());
  }
  return {};
}

Buffer Evaluator::openKey(std::uint32_t id, View body) {
  requireBytes(body, kWordBytes + kSeedBytes);
  std::shared_ptr<const PrfKey> key = makeKey(static_cast<Suite>(wordAt(body, 0)), body.last<kSeedBytes>());
  Buffer publicKey = key->publicKey();
  keys_.insert_or_assign(id, std::move(key));
  return publicKey;
}

Buffer Evaluator::evaluate(std::uint32_t id, View body) const {
  const std::vector<View> inputs = splitInputs(body);
  std::vector<Value> values(inputs.size());
  keyNamed(id)->evaluate(inputs, values);
  const Bytes bytes = bytesOf(values);
  return {bytes.begin(), bytes.end()};
}

void Evaluator::begin(std::uint32_t id, View body) {
  requireBytes(body, 2 * kWordBytes);
  const std::shared_ptr<const PrfKey>& key = keyNamed(wordAt(body, 0));
  const std::size_t count = wordAt(body, 1);
  requireCount("a batch's size", count, kMaxBatch);
  const auto known = sessions_.find(id);
  if (known != sessions_.end() && (known->second.key != key || known->second.exchangesLeft > 0)) {
    refuse("session ", id, " has another key, or is in the middle of a batch");
  }
  Session session = known == sessions_.end() ? Session{.key = key, .sender = key->sender()}
                                             : std::move(sessions_.extract(known).mapped());
  session.sender->begin(count);
  session.exchangesLeft = kMaxExchanges;
  sessions_.emplace(id, std::move(session));
}

Buffer Evaluator::step(std::uint32_t id, View message) {
  auto held = sessions_.extract(id);
  if (held.empty() || held.mapped().exchangesLeft == 0) {
    refuse("session ", id, " has no batch in hand");
  }
  Session& session = held.mapped();
  try {
    const PrfSender::Reply reply = session.sender->step(message);
    session.exchangesLeft = reply.last ? 0 : session.exchangesLeft - 1;
    Buffer result = stepResult(reply.last, reply.bytes);
    sessions_.insert(std::move(held));
    return result;
  } catch (const PrfError& error) {
    return stepResult(error);
  }
}

const std::shared_ptr<const PrfKey>& Evaluator::keyNamed(std::uint32_t id) const {
  const auto found = keys_.find(id);
  if (found == keys_.end()) {
    refuse("key ", id, " is not open");
  }
  return found->second;
}

}  // namespace sotto::discovery
