// All but the seeds and the model's values comes from a client, and is checked here or in the two-party
// library.
#include "workers/src/mail/provider.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "shared/native/mail/circuits.h"
#include "shared/native/two_party/garbling.h"
#include "workers/src/mail/model_key.h"
#include "workers/src/refusal.h"

namespace sotto::mail {
namespace {

using two_party::Message;

/// Takes a seed off the front of `body`.
ModelKey takeKey(Bytes& body) {
  Seed seed{};
  if (body.size() < seed.size()) {
    refuse("the request ends before its seed");
  }
  std::copy_n(body.begin(), seed.size(), seed.begin());
  body = body.subspan(seed.size());
  return ModelKey(seed);
}

/// The number of whole entries, which must be all that `body` holds.
std::size_t countOf(std::string_view name, Bytes body, std::size_t entryBytes, std::size_t most) {
  if (body.size() % entryBytes != 0) {
    refuse(body.size(), " bytes are not whole entries of ", entryBytes);
  }
  requireCount(name, body.size() / entryBytes, most);
  return body.size() / entryBytes;
}

Message encrypt(std::uint32_t first, Bytes body) {
  const ModelKey key = takeKey(body);
  const std::size_t count =
      countOf("the number of ciphertexts", body, kDegree * sizeof(std::int32_t), kMaxEncrypted);
  std::vector<std::int32_t> values(count * kDegree);
  std::memcpy(values.data(), body.data(), body.size());
  Message words(count * kPolynomialBytes);
  key.encrypt(first, values, words);
  return words;
}

template <typename Party>
Message pairUp(std::optional<Party>& party, Bytes hello) {
  if (party) {
    refuse("the base transfers have been made already");
  }
  Party& made = party.emplace();
  made.connect(hello);
  return made.hello();
}

template <typename Party>
Party& paired(std::optional<Party>& party) {
  if (!party) {
    refuse("the base transfers have not been made");
  }
  return *party;
}

}  // namespace

class Provider::Session {
 public:
  Message serve(Request request, Bytes body) {
    switch (request) {
      case Request::PairSpam:
        return pairUp(garbler_, body);
      case Request::PairTopics:
        return pairUp(evaluator_, body);
      case Request::Spam:
        return spam(body);
      case Request::BeginTopic:
        return beginTopic(body);
      default:
        return finishTopic(body);
    }
  }

 private:
  Message spam(Bytes body) {
    const ModelKey key = takeKey(body);
    if (body.size() < kSumBytes) {
      refuse("the request ends before its sum");
    }
    const std::array share{key.share(body.first<kSumBytes>())};
    return garble(paired(garbler_), spamCircuit(), shareBits(share), body.subspan(kSumBytes));
  }

  Message beginTopic(Bytes body) {
    const ModelKey key = takeKey(body);
    std::vector<std::uint32_t> shares(countOf("the number of candidates", body, kSumBytes, kMaxCandidates));
    for (std::size_t at = 0; at < shares.size(); ++at) {
      shares[at] = key.share(body.subspan(at * kSumBytes).first<kSumBytes>());
    }
    return topic_.emplace(paired(evaluator_), topicCircuit(shares.size()), shareBits(shares)).request();
  }

  Message finishTopic(Bytes garbled) {
    std::optional<two_party::Evaluation> run = std::exchange(topic_, std::nullopt);
    if (!run) {
      refuse("no topic run has begun");
    }
    const std::array topic{
        static_cast<std::uint32_t>(two_party::readNumber(run->finish(garbled), 0, kTopicBits))};
    const Bytes bytes = bytesOf(topic);
    return {bytes.begin(), bytes.end()};
  }

  std::optional<two_party::Sender> garbler_;
  std::optional<two_party::Receiver> evaluator_;
  std::optional<two_party::Evaluation> topic_;
};

Provider::Provider() = default;
Provider::~Provider() = default;

Message Provider::serve(std::uint8_t type, std::uint32_t id, Bytes body) {
  const auto request = static_cast<Request>(type);
  if (request == Request::Encrypt) {
    return encrypt(id, body);
  }
  if (request == Request::CloseSession) {
    sessions_.erase(id);
    return {};
  }
  std::unique_ptr<Session>& session = sessions_[id];
  if (!session) {
    session = std::make_unique<Session>();
  }
  try {
    return session->serve(request, body);
  } catch (const two_party::ProtocolError& error) {
    refuse(error.what());
  }
}

}  // namespace sotto::mail
