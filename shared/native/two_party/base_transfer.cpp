#include "shared/native/two_party/base_transfer.h"

#include <sodium/crypto_core_ristretto255.h>
#include <sodium/crypto_scalarmult_ristretto255.h>

#include "shared/native/two_party/digest.h"

namespace sotto::two_party {
namespace {

constexpr std::size_t kScalarBytes = crypto_core_ristretto255_SCALARBYTES;
using Point = std::array<std::uint8_t, kPointBytes>;
/// A transfer's index, and one of its two sides.
using Place = std::array<std::uint8_t, 2>;

Place placeOf(std::size_t index, std::size_t side) {
  return {static_cast<std::uint8_t>(index), static_cast<std::uint8_t>(side)};
}

/// libsodium returns -1 for an encoding that is no point, and for a product that is the identity.
void requireValid(int status) {
  if (status != 0) throw ProtocolError(Fault::InvalidPoint, "the other party's hello holds an invalid point");
}

Point hashToPoint(Place place, Bytes other) {
  Point point;
  crypto_core_ristretto255_from_hash(point.data(), digest("sotto two-party 1 point", {place, other}).data());
  return point;
}

Block agree(const std::uint8_t* scalar, const std::uint8_t* point, Block session, Place place) {
  Point shared;
  requireValid(crypto_scalarmult_ristretto255(shared.data(), scalar, point));
  return Block::load(digest("sotto two-party 1 key", {memoryOf(session), place, shared}).data());
}

}  // namespace

BaseOfferer::BaseOfferer() : scalar_(kScalarBytes) {
  crypto_core_ristretto255_scalar_random(scalar_.data());
  requireValid(crypto_scalarmult_ristretto255_base(offer_.data(), scalar_.data()));
}

std::array<Blocks, 2> BaseOfferer::keys(Bytes picks, Block session) const {
  requireLength("the base transfers' picks", picks, kPicksBytes);
  std::array<Blocks, 2> keys{Blocks(kBaseTransfers), Blocks(kBaseTransfers)};
  for (std::size_t index = 0; index < kBaseTransfers; ++index) {
    const auto pick = [&](std::size_t side) {
      return picks.subspan(((2 * index) + side) * kPointBytes, kPointBytes);
    };
    for (std::size_t side = 0; side < 2; ++side) {
      // Each side's point depends on a hash of the other's, so the picker can know the logarithm of only one.
      const Place place = placeOf(index, side);
      Point point = hashToPoint(place, pick(1 - side));
      requireValid(crypto_core_ristretto255_add(point.data(), point.data(), pick(side).data()));
      keys[side][index] = agree(scalar_.data(), point.data(), session, place);
    }
  }
  return keys;
}

BasePicker::BasePicker(Block choices) : scalars_(kBaseTransfers * kScalarBytes), picks_(kPicksBytes) {
  appendBytes(choices_, memoryOf(choices));
  for (std::size_t index = 0; index < kBaseTransfers; ++index) {
    std::uint8_t* scalar = &scalars_[index * kScalarBytes];
    Point chosen;
    Point other;
    crypto_core_ristretto255_scalar_random(scalar);
    crypto_core_ristretto255_random(other.data());
    requireValid(crypto_scalarmult_ristretto255_base(chosen.data(), scalar));
    const Point hashed = hashToPoint(placeOf(index, choices_[index]), other);
    requireValid(crypto_core_ristretto255_sub(chosen.data(), chosen.data(), hashed.data()));

    std::uint8_t* pair = &picks_[2 * index * kPointBytes];
    for (std::size_t at = 0; at < kPointBytes; at += kBlockBytes) {
      const Block first = Block::load(&chosen[at]);
      const Block second = Block::load(&other[at]);
      const Block swap = (first ^ second).times(choices_[index]);
      (first ^ swap).store(pair + at);
      (second ^ swap).store(pair + kPointBytes + at);
    }
  }
}

Blocks BasePicker::keys(Bytes offer, Block session) const {
  requireLength("the base transfers' offer", offer, kOfferBytes);
  Blocks keys(kBaseTransfers);
  for (std::size_t index = 0; index < kBaseTransfers; ++index) {
    keys[index] =
        agree(&scalars_[index * kScalarBytes], offer.data(), session, placeOf(index, choices_[index]));
  }
  return keys;
}

}  // namespace sotto::two_party
