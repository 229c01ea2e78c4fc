// The worker's requests for contact discovery: it keeps epochs' PRF keys, and a sender for each connection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "shared/native/discovery/prf.h"

namespace sotto::discovery {

enum class Request : std::uint8_t {
  OpenKey = 64,
  CloseKey = 65,
  Evaluate = 66,
  Begin = 67,
  Step = 68,
  CloseSession = 69,
};

class Evaluator {
 public:
  static bool takes(std::uint8_t type) {
    return type >= static_cast<std::uint8_t>(Request::OpenKey) &&
           type <= static_cast<std::uint8_t>(Request::CloseSession);
  }

  /// `id` names a key or a session. Gives the body of Done, or throws a Refusal.
  Buffer serve(std::uint8_t type, std::uint32_t id, View body);

 private:
  struct Session {
    /// Before the sender, which refers to it and so must go first.
    std::shared_ptr<const PrfKey> key;
    std::unique_ptr<PrfSender> sender;
    /// None unless a batch has been paid for and is unfinished.
    std::size_t exchangesLeft = 0;
  };

  Buffer openKey(std::uint32_t id, View body);
  Buffer evaluate(std::uint32_t id, View body) const;
  void begin(std::uint32_t id, View body);
  Buffer step(std::uint32_t id, View message);
  const std::shared_ptr<const PrfKey>& keyNamed(std::uint32_t id) const;

  std::unordered_map<std::uint32_t, std::shared_ptr<const PrfKey>> keys_;
  std::unordered_map<std::uint32_t, Session> sessions_;
};

}  // namespace sotto::discovery
