// A request is the 128 columns of U = T ⊕ T' ⊕ choices, the hash of the choices, and a digest of the hashes
// of T's columns. The sender's matrix is Q = T ⊕ choices·Δ only if every column used the same choices, and
// the hash is linear, so the sender can work that digest out from Q. The challenge is a digest of U
// (Fiat-Shamir).
#include "shared/native/two_party/transfer.h"

#include <sodium/crypto_verify_32.h>
#include <sodium/randombytes.h>

#include <cstring>
#include <utility>

#include "shared/native/two_party/consistency.h"
#include "shared/native/two_party/digest.h"

namespace sotto::two_party {
namespace {

constexpr std::size_t kProofBytes = crypto_verify_32_BYTES;

struct Shape {
  explicit Shape(std::size_t transfers) {
    requireRange("the number of transfers", transfers, 1, kMaxTransfers);
    columnBytes = (kMaskRows + transfers + 7) / 8;
    columnBlocks = (columnBytes + kBlockBytes - 1) / kBlockBytes;
    matrixBytes = kBaseTransfers * columnBytes;
  }

  std::size_t columnBytes;
  std::size_t columnBlocks;
  std::size_t matrixBytes;
};

/// Transposes 128 x 128 bits by swapping ever smaller quarters.
void transposeSquare(Block* square) {
  for (std::size_t row = 0; row < 64; ++row) std::swap(square[row].high, square[row + 64].low);
  std::uint64_t mask = 0xffffffff;
  for (std::size_t step = 32; step > 0; step /= 2, mask ^= mask << step) {
    for (std::size_t row = 0; row < kBlockBits; row = (row + step + 1) & ~step) {
      Block& upper = square[row];
      Block& lower = square[row + step];
      const Block moved{((upper.low >> step) ^ lower.low) & mask, ((upper.high >> step) ^ lower.high) & mask};
      upper ^= Block{moved.low << step, moved.high << step};
      lower ^= moved;
    }
  }
}

/// The rows of the matrix whose columns `write` makes, one by one.
template <typename Write>
Blocks rowsOf(const Shape& shape, const Write& write) {
  Blocks rows(shape.columnBlocks * kBlockBits);
  Blocks column(shape.columnBlocks);
  for (std::size_t index = 0; index < kBaseTransfers; ++index) {
    write(index, column);
    for (std::size_t j = 0; j < column.size(); ++j) rows[(j * kBlockBits) + index] = column[j];
  }
  for (std::size_t first = 0; first < rows.size(); first += kBlockBits) transposeSquare(&rows[first]);
  rows.resize(shape.columnBytes * 8);
  return rows;
}

Blocks withoutMask(Blocks rows, std::size_t transfers) {
  rows.erase(rows.begin(), rows.begin() + kMaskRows);
  rows.resize(transfers);
  return rows;
}

Message helloOf(Bytes body) {
  Message hello(1 + body.size(), kVersion);
  std::memcpy(&hello[1], body.data(), body.size());
  return hello;
}

Bytes bodyOf(Bytes hello, std::size_t expectedBytes) {
  if (!hello.empty() && hello[0] != kVersion) {
    throw ProtocolError(Fault::WrongVersion, "the other party speaks version " + std::to_string(hello[0]) +
                                                 " of the two-party protocol, not " +
                                                 std::to_string(kVersion));
  }
  requireLength("the other party's hello", hello, expectedBytes);
  return hello.subspan(1);
}

/// Takes the base transfers' secrets out of a session, so that they serve once whatever happens next.
template <typename Base>
Base takeBase(std::optional<Base>& base, const Message& hello) {
  // A session that was moved from has no hello.
  if (!base || hello.empty()) throw ProtocolError(Fault::Ended, "the two-party session has had its hello");
  Base taken = std::move(*base);
  base.reset();
  return taken;
}

void requireOpen(const Secrets<Aes>& streams) {
  if (streams.empty()) throw ProtocolError(Fault::Ended, "the two-party session has ended, or never began");
}

Block sessionOf(Bytes senderHello, Bytes receiverHello) {
  return Block::load(digest("sotto two-party 1 session", {senderHello, receiverHello}).data());
}

Block challengeOf(Block session, std::uint64_t batch, std::uint64_t transfers, Bytes matrix) {
  return Block::load(
      digest("sotto two-party 1 challenge", {memoryOf(session), memoryOf(batch), memoryOf(transfers), matrix})
          .data());
}

Digest proofOf(Block challenge, const std::array<Block, kBlockBits>& hashes) {
  return digest("sotto two-party 1 proof", {memoryOf(challenge), memoryOf(hashes)});
}

}  // namespace

Sender::Sender() : offset_(1) {
  randombytes_buf(offset_.data(), kBlockBytes);
  offset_[0].low |= 1;
  hello_ = helloOf(base_.emplace(offset_[0]).picks());
}

void Sender::connect(Bytes receiverHello) {
  const BasePicker base = takeBase(base_, hello_);
  const Bytes offer = bodyOf(receiverHello, kReceiverHelloBytes);
  session_ = sessionOf(hello_, receiverHello);
  const Blocks keys = base.keys(offer, session_);
  streams_ = Secrets<Aes>(keys.begin(), keys.end());
}

Sender::Batch Sender::accept(Bytes request, std::size_t transfers) {
  const Shape shape(transfers);
  requireOpen(streams_);
  // They are put back only if the request passes.
  Secrets<Aes> streams = std::exchange(streams_, {});
  requireLength("a request for transfers", request, requestBytes(transfers));
  const Block offset = offset_[0];
  const std::uint64_t batch = batches_++;

  std::vector<Block> received(shape.columnBlocks);
  Blocks rows = rowsOf(shape, [&](std::size_t index, Blocks& column) {
    std::memcpy(static_cast<void*>(received.data()), &request[index * shape.columnBytes], shape.columnBytes);
    streams[index].stream(batch, column);
    for (std::size_t j = 0; j < column.size(); ++j) column[j] ^= received[j].times(offset.bit(index));
  });

  const Block challenge = challengeOf(session_, batch, transfers, request.first(shape.matrixBytes));
  const Block choicesHash = Block::load(&request[shape.matrixBytes]);
  std::array<Block, kBlockBits> hashes = hashColumns<Block>(rows, challenge);
  for (std::size_t k = 0; k < kBlockBits; ++k) hashes[k] ^= offset.times(choicesHash.bit(k));
  if (crypto_verify_32(proofOf(challenge, hashes).data(), request.last(kProofBytes).data()) != 0) {
    throw ProtocolError(Fault::Inconsistent, "the request for transfers failed the consistency check");
  }
  streams_ = std::move(streams);
  return {withoutMask(std::move(rows), transfers), offset, TweakedHash(Aes(session_), batch)};
}

std::array<Blocks, 2> Sender::pads(Bytes request, std::size_t transfers, std::size_t padBlocks) {
  requireRange("a pad's blocks", padBlocks, 1, kMaxPadBlocks);
  const Batch batch = accept(request, transfers);
  return {batch.hash.expand(batch.labels, {}, padBlocks),
          batch.hash.expand(batch.labels, batch.offset, padBlocks)};
}

Receiver::Receiver() { hello_ = helloOf(base_.emplace().offer()); }

void Receiver::connect(Bytes senderHello) {
  const BaseOfferer base = takeBase(base_, hello_);
  const Bytes picks = bodyOf(senderHello, kSenderHelloBytes);
  session_ = sessionOf(senderHello, hello_);
  const std::array<Blocks, 2> keys = base.keys(picks, session_);
  streams_.reserve(2 * kBaseTransfers);
  for (std::size_t index = 0; index < kBaseTransfers; ++index) {
    for (const Blocks& side : keys) streams_.emplace_back(side[index]);
  }
}

Receiver::Batch Receiver::choose(const Bits& choices) {
  const Shape shape(choices.size());
  requireOpen(streams_);
  const std::uint64_t batch = batches_++;

  Secrets<std::uint8_t> packed(shape.columnBlocks * kBlockBytes);
  randombytes_buf(packed.data(), kMaskRows / 8);
  std::ranges::copy(packBits(choices), &packed[kMaskRows / 8]);

  Message request(requestBytes(choices.size()));
  Blocks sent(shape.columnBlocks);
  Blocks rows = rowsOf(shape, [&](std::size_t index, Blocks& column) {
    streams_[2 * index].stream(batch, column);
    streams_[(2 * index) + 1].stream(batch, sent);
    for (std::size_t j = 0; j < sent.size(); ++j)
      sent[j] ^= column[j] ^ Block::load(&packed[j * kBlockBytes]);
    std::memcpy(&request[index * shape.columnBytes], sent.data(), shape.columnBytes);
  });

  const Block challenge =
      challengeOf(session_, batch, choices.size(), Bytes(request).first(shape.matrixBytes));
  Bits allChoices;
  appendBytes(allChoices, Bytes(packed).first(shape.columnBytes));
  const auto choicesHash = hashColumns<std::uint8_t>(allChoices, challenge);
  std::ranges::copy(packBits(Bits(choicesHash.begin(), choicesHash.end())), &request[shape.matrixBytes]);
  const Digest proof = proofOf(challenge, hashColumns<Block>(rows, challenge));
  std::memcpy(&request[request.size() - kProofBytes], proof.data(), kProofBytes);
  return {std::move(request), withoutMask(std::move(rows), choices.size()),
          TweakedHash(Aes(session_), batch)};
}

Receiver::Chosen Receiver::pads(const Bits& choices, std::size_t padBlocks) {
  requireRange("a pad's blocks", padBlocks, 1, kMaxPadBlocks);
  Batch batch = choose(choices);
  return {std::move(batch.request), batch.hash.expand(batch.labels, {}, padBlocks)};
}

}  // namespace sotto::two_party
