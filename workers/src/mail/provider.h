// The worker's requests for the mail filter. It keeps each connection's oblivious transfers, and no key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "workers/src/bytes.h"

namespace sotto::mail {

enum class Request : std::uint8_t {
  Encrypt = 32,
  PairSpam = 33,
  PairTopics = 34,
  Spam = 35,
  BeginTopic = 36,
  FinishTopic = 37,
  CloseSession = 38,
};

/// The most ciphertexts in one Encrypt request.
inline constexpr std::size_t kMaxEncrypted = 1024;

class Provider {
 public:
  Provider();
  ~Provider();

  static bool takes(std::uint8_t type) {
    return type >= static_cast<std::uint8_t>(Request::Encrypt) &&
           type <= static_cast<std::uint8_t>(Request::CloseSession);
  }

  /// `id` names a session, or for Encrypt the first ciphertext. Gives the body of Done, or throws a Refusal.
  std::vector<std::uint8_t> serve(std::uint8_t type, std::uint32_t id, Bytes body);

 private:
  class Session;

  std::unordered_map<std::uint32_t, std::unique_ptr<Session>> sessions_;
};

}  // namespace sotto::mail
