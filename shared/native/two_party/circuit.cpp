#include "shared/native/two_party/circuit.h"

namespace sotto::two_party {

Wire Circuit::newGate(Wire left, Wire right, bool isAnd) {
  requireRange("the number of wires", pending_.size() + 1, 0, kMaxWires);
  const auto out = static_cast<Wire>(pending_.size());
  pending_.emplace_back(Gate{left, right, out, isAnd});
  return out;
}

void Circuit::requireKnown(Wire wire) const {
  requireRange("a wire of this circuit", static_cast<std::size_t>(wire), 0, pending_.size() - 1);
}

Word Circuit::newInputs(Word& inputs, std::size_t width) {
  requireRange("an input's width", width, 0, kMaxWires - pending_.size());
  Word word(width);
  for (Wire& wire : word) {
    wire = inputs.emplace_back(static_cast<Wire>(pending_.size()));
    pending_.emplace_back();
  }
  return word;
}

/// Depth first, with a stack of its own, since circuits are deeper than wasm's.
void Circuit::schedule(Wire wire) {
  const auto gateOf = [&](Wire out) -> std::optional<Gate>& {
    return pending_[static_cast<std::size_t>(out)];
  };
  for (Word path{wire}; !path.empty();) {
    std::optional<Gate>& gate = gateOf(path.back());
    if (!gate) {
      path.pop_back();
    } else if (gateOf(gate->left)) {
      path.push_back(gate->left);
    } else if (gateOf(gate->right)) {
      path.push_back(gate->right);
    } else {
      andGates_ += gate->isAnd ? 1 : 0;
      gates_.push_back(*gate);
      gate.reset();
    }
  }
}

Word Circuit::garblerInput(std::size_t width) { return newInputs(garblerInputs_, width); }

Word Circuit::evaluatorInput(std::size_t width) { return newInputs(evaluatorInputs_, width); }

void Circuit::output(const Word& word) {
  for (const Wire wire : word) requireKnown(wire);
  for (const Wire wire : word) schedule(wire);
  outputs_.insert(outputs_.end(), word.begin(), word.end());
}

Wire Circuit::bitXor(Wire left, Wire right) {
  requireKnown(left);
  requireKnown(right);
  if (left == right) return Wire::Zero;
  if (left == Wire::Zero) return right;
  if (right == Wire::Zero) return left;
  return newGate(left, right, false);
}

Wire Circuit::bitAnd(Wire left, Wire right) {
  requireKnown(left);
  requireKnown(right);
  if (left == Wire::Zero || right == Wire::Zero) return Wire::Zero;
  if (left == Wire::One || left == right) return right;
  if (right == Wire::One) return left;
  return newGate(left, right, true);
}

Bits Circuit::compute(const Bits& garbler, const Bits& evaluator) const {
  requireRange("the number of the garbler's inputs", garbler.size(), garblerBits(), garblerBits());
  requireRange("the number of the evaluator's inputs", evaluator.size(), evaluatorBits(), evaluatorBits());
  Bits wires;
  Bits outputs;
  run<std::uint8_t>(
      wires, 1, garbler.data(), evaluator.data(),
      [](std::uint8_t left, std::uint8_t right) { return left & right; },
      [&](std::uint8_t bit) { outputs.push_back(bit & 1); });
  return outputs;
}

}  // namespace sotto::two_party
