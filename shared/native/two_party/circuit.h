// Boolean circuits of XOR and AND gates. Both parties build the same one, from public figures alone.
// Only AND gates cost anything to send, and a gate with a constant input is folded away.
//
// Gates run in the order in which the outputs need them, not that in which they were made. So it doesn't
// matter that the two targets' compilers evaluate a call's arguments in opposite orders, and unused gates are
// dropped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shared/native/two_party/types.h"

namespace sotto::two_party {

/// The most wires in a circuit: its inputs and gates together.
inline constexpr std::size_t kMaxWires = std::size_t{1} << 22;

enum class Wire : std::uint32_t { Zero = 0, One = 1 };
/// An unsigned number, lowest bit first. gadgets.h has its arithmetic.
using Word = std::vector<Wire>;

class Circuit {
 public:
  /// Each party's input bits are those of its words, in the order of these calls.
  Word garblerInput(std::size_t width);
  Word evaluatorInput(std::size_t width);
  /// The evaluator learns these bits, in the order of the calls. The garbler learns nothing.
  void output(const Word& word);

  Wire bitXor(Wire left, Wire right);
  Wire bitAnd(Wire left, Wire right);
  Wire bitOr(Wire left, Wire right) { return bitXor(left, bitAnd(bitNot(left), right)); }
  Wire bitNot(Wire wire) { return bitXor(wire, Wire::One); }

  [[nodiscard]] std::size_t garblerBits() const { return garblerInputs_.size(); }
  [[nodiscard]] std::size_t evaluatorBits() const { return evaluatorInputs_.size(); }
  [[nodiscard]] std::size_t outputBits() const { return outputs_.size(); }
  /// Those that the outputs so far depend on.
  [[nodiscard]] std::size_t andGates() const { return andGates_; }

  /// The outputs, computed in the clear.
  [[nodiscard]] Bits compute(const Bits& garbler, const Bits& evaluator) const;

  /// Runs the circuit on values of any kind that has ^, of which Value{} is the constant 0 and `one` the
  /// constant 1. `conjoin` is called for each AND gate, and `emit` for each output. `wires` is room to work
  /// in.
  template <typename Value, typename Conjoin, typename Emit>
  void run(Secrets<Value>& wires, Value one, const Value* garbler, const Value* evaluator, Conjoin conjoin,
           Emit emit) const {
    wires.resize(pending_.size());
    const auto at = [values = wires.data()](Wire wire) -> Value& {
      return values[static_cast<std::uint32_t>(wire)];
    };
    at(Wire::Zero) = Value{};
    at(Wire::One) = one;
    for (const Wire wire : garblerInputs_) at(wire) = *garbler++;
    for (const Wire wire : evaluatorInputs_) at(wire) = *evaluator++;
    for (const Gate& gate : gates_) {
      at(gate.out) = gate.isAnd ? conjoin(at(gate.left), at(gate.right)) : at(gate.left) ^ at(gate.right);
    }
    for (const Wire wire : outputs_) emit(at(wire));
  }

 private:
  struct Gate {
    Wire left;
    Wire right;
    Wire out;
    bool isAnd;
  };

  Wire newGate(Wire left, Wire right, bool isAnd);
  void schedule(Wire wire);
  Word newInputs(Word& inputs, std::size_t width);
  void requireKnown(Wire wire) const;

  /// For each wire, its gate, unless it needs none or that is already in `gates_`.
  std::vector<std::optional<Gate>> pending_{2};
  std::size_t andGates_ = 0;
  std::vector<Gate> gates_;
  Word garblerInputs_;
  Word evaluatorInputs_;
  Word outputs_;
};

}  // namespace sotto::two_party
