// Garbled circuits: half gates with free XOR (Zahur, Rosulek and Evans, "Two halves make a whole", 2015).
//
// A run is two messages on an open session: the evaluator's request, and the garbler's reply.
//
//   Evaluation run(receiver, circuit, mine);      // send run.request()
//   Message reply = garble(sender, circuit, theirs, request);
//   Bits outputs = run.finish(reply);
//
// A cheating evaluator learns the outputs for one input of its choice, and no more. A cheating garbler learns
// nothing, but can make the outputs any function of the evaluator's inputs. So the evaluator is offered no
// way to find a reply wrong, nor to show its labels: either would let the garbler test those inputs.
#pragma once

#include <cstddef>

#include "shared/native/two_party/circuit.h"
#include "shared/native/two_party/transfer.h"

namespace sotto::two_party {

/// The largest reply.
inline constexpr std::size_t kMaxGarbledBytes = std::size_t{64} << 20;

/// The size of the evaluator's request for `copies` runs of a circuit at once.
std::size_t requestBytes(const Circuit& circuit, std::size_t copies = 1);
/// The size of the reply: 32 bytes an AND gate and a bit an output. The garbler's inputs cost nothing.
std::size_t garbledBytes(const Circuit& circuit, std::size_t copies = 1);

/// Checks the session's next request, and garbles the circuit afresh for each copy, with the same `inputs`.
Message garble(Sender& sender, const Circuit& circuit, const Bits& inputs, Bytes request,
               std::size_t copies = 1);

/// The evaluator's side of one run. Several may be waiting for their replies at once.
class Evaluation : Unique {
 public:
  /// `inputs` are those of one copy after another. `circuit` must outlive this; `receiver` need not.
  Evaluation(Receiver& receiver, const Circuit& circuit, const Bits& inputs, std::size_t copies = 1);
  Evaluation(Receiver& receiver, Circuit&& circuit, const Bits& inputs, std::size_t copies = 1) = delete;

  [[nodiscard]] const Message& request() const { return batch_.request; }

  /// The outputs of one copy after another. Works once. Every reply of the right length gives some outputs,
  /// in the same time. The caller must in turn accept every value, and keep it from the garbler.
  Bits finish(Bytes reply);

 private:
  const Circuit* circuit_;
  std::size_t copies_;
  Receiver::Batch batch_;
};

}  // namespace sotto::two_party
