// A score is the difference of the shares without its lowest bit, which absorbs all noise and rounding.
#include "shared/native/mail/circuits.h"

#include <array>
#include <optional>
#include <vector>

#include "shared/native/mail/parameters.h"
#include "shared/native/two_party/gadgets.h"

namespace sotto::mail {
namespace {

using two_party::Circuit;
using two_party::Wire;
using two_party::Word;

Word scoreOf(Circuit& circuit, const Word& providerShare, const Word& clientShare) {
  return two_party::slice(subtract(circuit, providerShare, clientShare), 1, kScoreBits);
}

Circuit makeSpamCircuit() {
  Circuit circuit;
  const Word providerShare = circuit.garblerInput(kShareBits);
  const Word clientShare = circuit.evaluatorInput(kShareBits);
  const Word score = scoreOf(circuit, providerShare, clientShare);
  circuit.output({lessThanSigned(circuit, two_party::constant(0, kScoreBits), score)});
  return circuit;
}

Circuit makeTopicCircuit(std::size_t candidates) {
  Circuit circuit;
  std::vector<Word> scores;
  for (std::size_t at = 0; at < candidates; ++at) {
    const Word providerShare = circuit.evaluatorInput(kShareBits);
    const Word clientShare = circuit.garblerInput(kShareBits);
    scores.push_back(scoreOf(circuit, providerShare, clientShare));
  }
  Word bestScore = scores.front();
  Word bestTopic = circuit.garblerInput(kTopicBits);
  for (std::size_t at = 1; at < candidates; ++at) {
    const Word topic = circuit.garblerInput(kTopicBits);
    const Wire better = lessThanSigned(circuit, bestScore, scores[at]);
    bestScore = select(circuit, better, scores[at], bestScore);
    bestTopic = select(circuit, better, topic, bestTopic);
  }
  circuit.output(bestTopic);
  return circuit;
}

}  // namespace

const Circuit& spamCircuit() {
  static const Circuit circuit = makeSpamCircuit();
  return circuit;
}

const Circuit& topicCircuit(std::size_t candidates) {
  two_party::requireRange("the number of candidates", candidates, 1, kMaxCandidates);
  static std::array<std::optional<Circuit>, kMaxCandidates> made;
  std::optional<Circuit>& circuit = made[candidates - 1];
  return circuit ? *circuit : circuit.emplace(makeTopicCircuit(candidates));
}

two_party::Bits shareBits(std::span<const std::uint32_t> shares) {
  two_party::Bits bits;
  for (const std::uint32_t share : shares) {
    two_party::appendNumber(bits, share, kShareBits);
  }
  return bits;
}

two_party::Bits candidateBits(std::span<const std::uint32_t> shares, std::span<const std::uint32_t> topics) {
  two_party::Bits bits = shareBits(shares);
  for (const std::uint32_t topic : topics) {
    two_party::appendNumber(bits, topic, kTopicBits);
  }
  return bits;
}

}  // namespace sotto::mail
