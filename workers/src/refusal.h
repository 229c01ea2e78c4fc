// How the worker turns down a bad request: with a message for the coordinator, and no change of state.
#pragma once

#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace sotto {

class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a Refusal whose message is the pieces, joined.
template <typename... Pieces>
[[noreturn]] void refuse(Pieces... pieces) {
  std::ostringstream message;
  (message << ... << pieces);
  throw Refusal(message.str());
}

inline void requireCount(std::string_view name, std::size_t value, std::size_t most) {
  if (value < 1 || value > most) {
    refuse(name, " must be from 1 to ", most, ", not ", value);
  }
}

}  // namespace sotto
