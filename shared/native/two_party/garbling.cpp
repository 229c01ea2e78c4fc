// The garbler keeps each wire's label for 0; that for 1 is it ⊕ Δ, where Δ is the extension's own secret. So
// the correlated transfers are the evaluator's input labels as they stand, and the garbler sends nothing for
// them that it could spoil for one choice alone.
//
// For a constant or an input of the garbler's, the evaluator's label is always zero, and the garbler takes
// value·Δ as the label for 0. The proof of half gates needs only the *other* label to be secret.
//
// A reply is the two rows of each AND gate, copy by copy, and then for each output the lowest bit of its
// label for 0.
#include "shared/native/two_party/garbling.h"

#include <algorithm>
#include <utility>

namespace sotto::two_party {
namespace {

constexpr std::size_t kGateBytes = 2 * kBlockBytes;

std::size_t transfersFor(const Circuit& circuit, std::size_t copies) {
  requireRange("the number of the evaluator's inputs", circuit.evaluatorBits(), 1, kMaxTransfers);
  const std::size_t copyBytes = (circuit.andGates() * kGateBytes) + (circuit.outputBits() / 8) + 1;
  requireRange("the number of copies", copies, 1,
               std::min(kMaxTransfers / circuit.evaluatorBits(), kMaxGarbledBytes / copyBytes));
  return copies * circuit.evaluatorBits();
}

/// Gives `copies` back, so that a constructor can check before it spends a batch.
std::size_t checkedCopies(const Circuit& circuit, const Bits& inputs, std::size_t copies) {
  const std::size_t expected = transfersFor(circuit, copies);
  requireRange("the number of the evaluator's inputs", inputs.size(), expected, expected);
  return copies;
}

}  // namespace

std::size_t requestBytes(const Circuit& circuit, std::size_t copies) {
  return requestBytes(transfersFor(circuit, copies));
}

std::size_t garbledBytes(const Circuit& circuit, std::size_t copies) {
  transfersFor(circuit, copies);
  return (copies * circuit.andGates() * kGateBytes) + (((copies * circuit.outputBits()) + 7) / 8);
}

Message garble(Sender& sender, const Circuit& circuit, const Bits& inputs, Bytes request,
               std::size_t copies) {
  requireRange("the number of the garbler's inputs", inputs.size(), circuit.garblerBits(),
               circuit.garblerBits());
  const Sender::Batch batch = sender.accept(request, transfersFor(circuit, copies));
  const Block offset = batch.offset;
  Blocks own;
  for (const std::uint8_t bit : inputs) own.push_back(offset.times(bit));

  Message reply(garbledBytes(circuit, copies));
  std::uint8_t* rows = reply.data();
  std::uint64_t tweak = 0;
  const auto conjoin = [&](Block left, Block right) {
    const auto [left0, left1, right0, right1] = batch.hash(
        std::array{left, left ^ offset, right, right ^ offset}, {tweak, tweak, tweak + 1, tweak + 1});
    const Block garblerRow = left0 ^ left1 ^ offset.times(right.bit(0));
    const Block evaluatorRow = right0 ^ right1 ^ left;
    garblerRow.store(rows);
    evaluatorRow.store(rows + kBlockBytes);
    rows += kGateBytes;
    tweak += 2;
    return left0 ^ garblerRow.times(left.bit(0)) ^ right0 ^ (evaluatorRow ^ left).times(right.bit(0));
  };

  Blocks wires;
  Bits decoding;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    circuit.run(wires, offset, own.data(), &batch.labels[copy * circuit.evaluatorBits()], conjoin,
                [&](Block label) { decoding.push_back(label.bit(0)); });
  }
  std::ranges::copy(packBits(decoding), rows);
  return reply;
}

Evaluation::Evaluation(Receiver& receiver, const Circuit& circuit, const Bits& inputs, std::size_t copies)
    : circuit_(&circuit), copies_(checkedCopies(circuit, inputs, copies)), batch_(receiver.choose(inputs)) {}

Bits Evaluation::finish(Bytes reply) {
  const Blocks labels = std::exchange(batch_.labels, {});
  if (labels.empty()) throw ProtocolError(Fault::Ended, "this evaluation has had its reply");
  requireLength("a garbled circuit", reply, garbledBytes(*circuit_, copies_));

  const std::uint8_t* rows = reply.data();
  std::uint64_t tweak = 0;
  const auto conjoin = [&](Block left, Block right) {
    const auto [leftHash, rightHash] = batch_.hash(std::array{left, right}, {tweak, tweak + 1});
    const Block garblerRow = Block::load(rows);
    const Block evaluatorRow = Block::load(rows + kBlockBytes);
    rows += kGateBytes;
    tweak += 2;
    return leftHash ^ garblerRow.times(left.bit(0)) ^ rightHash ^ (evaluatorRow ^ left).times(right.bit(0));
  };

  const Blocks garblers(circuit_->garblerBits());
  Blocks wires;
  Bits outputs;
  for (std::size_t copy = 0; copy < copies_; ++copy) {
    circuit_->run(wires, Block{}, garblers.data(), &labels[copy * circuit_->evaluatorBits()], conjoin,
                  [&](Block label) { outputs.push_back(label.bit(0)); });
  }
  for (std::size_t bit = 0; bit < outputs.size(); ++bit) outputs[bit] ^= (rows[bit / 8] >> (bit % 8)) & 1;
  return outputs;
}

}  // namespace sotto::two_party
