// The same ciphertext as SEAL's Evaluator would give, up to rounding, from SEAL's transforms.
// The Evaluator reduces every product, and rotates BFV ciphertexts only in coefficient form. Here a sum of
// products is reduced once, and everything stays in NTT form, so a rotation takes two or four transforms.
#include "workers/src/fastpir/answerer.h"

#include <seal/util/ntt.h>
#include <seal/util/uintarithsmallmod.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "shared/native/fastpir/ring.h"
#include "shared/native/fastpir/wire.h"

namespace sotto::fastpir {
namespace {

namespace util = seal::util;

static_assert(Wide{kModulus} * blocksOf(kMaxRows) < Wide{1} << 64, "A sum of products must be reducible");

/// Arithmetic mod one prime, by Montgomery's method.
class Reducer {
 public:
  explicit constexpr Reducer(std::uint64_t prime) : prime_(prime), inverse_(prime) {
    // Each of Newton's steps doubles the number of right bits, from three.
    for (int step = 0; step < 5; ++step) {
      inverse_ *= 2 - (prime * inverse_);
    }
  }

  /// value / 2^64 mod the prime, for value < 2^64 * prime.
  [[nodiscard]] constexpr std::uint64_t reduce(Wide value) const {
    const std::uint64_t quotient = static_cast<std::uint64_t>(value) * inverse_;
    return raise(static_cast<std::uint64_t>(value >> 64) -
                 static_cast<std::uint64_t>((Wide{quotient} * prime_) >> 64));
  }

  [[nodiscard]] constexpr std::uint64_t add(std::uint64_t left, std::uint64_t right) const {
    return raise(left + right - prime_);
  }

 private:
  /// Adds the prime to a negative value. A branch here would be mispredicted half the time.
  [[nodiscard]] constexpr std::uint64_t raise(std::uint64_t value) const {
    return value + (prime_ & (0 - (value >> 63)));
  }

  std::uint64_t prime_;
  /// Mod 2^64.
  std::uint64_t inverse_;
};

constexpr std::array kReducers{Reducer(kModulus), Reducer(kSpecialModulus)};

void writeCoefficients(std::span<const std::uint64_t> values, int bits, std::span<std::uint8_t> out) {
  for (std::size_t at = 0; at < kDegree; ++at) {
    writeWord(out, at, bits, toWord(values[at], bits));
  }
}

}  // namespace

void Answerer::answer(const Plaintexts& table, const ExpandedQuery& query, std::span<std::uint8_t> out) {
  const std::uint64_t salt = table.salt();
  std::memcpy(out.data(), &salt, kSaltBytes);
  for (std::size_t first = 0; first < table.pairs(); first += kCycle) {
    const std::size_t end = std::min(table.pairs(), first + kCycle);
    std::size_t held = 0;
    for (std::size_t pair = first; pair < end; ++pair) {
      multiply(table, query, pair, nodes_[held++]);
      while (held > 1 && (nodes_[held - 2].pairs == nodes_[held - 1].pairs || pair + 1 == end)) {
        join(query, nodes_[held - 2], nodes_[held - 1]);
        --held;
      }
    }

    Node& root = nodes_.front();
    toCoefficients(root.body, root.pairs > 1);
    toCoefficients(root.mask, root.pairs > 1);
    const auto band = out.subspan(kSaltBytes + (first / kCycle * kBandBytes), kBandBytes);
    writeCoefficients(root.body.main, kAnswerBodyBits, band.first(polynomialBytes(kAnswerBodyBits)));
    writeCoefficients(root.mask.main, kAnswerMaskBits, band.last(polynomialBytes(kAnswerMaskBits)));
  }
}

void Answerer::multiply(const Plaintexts& table, const ExpandedQuery& query, std::size_t pair, Node& leaf) {
  const std::size_t length = table.blocks() * kStrip;
  std::uint64_t* bodies = leaf.body.main.data();
  std::uint64_t* masks = leaf.mask.main.data();
  for (std::size_t first = 0; first < kDegree; first += kStrip) {
    const std::uint64_t* plain = table.strips(pair, first);
    const std::uint64_t* cipher = query.strips(first);
    for (std::size_t lane = 0; lane < kStrip; ++lane) {
      Wide body = 0;
      Wide mask = 0;
      for (std::size_t at = 0; at < length; at += kStrip) {
        body += Wide{plain[at + lane]} * cipher[(kHalves * at) + (kBody * kStrip) + lane];
        mask += Wide{plain[at + lane]} * cipher[(kHalves * at) + (kMask * kStrip) + lane];
      }
      bodies[first + lane] = kReducers[kMain].reduce(body);
      masks[first + lane] = kReducers[kMain].reduce(mask);
    }
  }
  leaf.body.special.fill(0);
  leaf.mask.special.fill(0);
  leaf.pairs = 1;
}

void Answerer::toCoefficients(Undivided& polynomial, bool hasSpecial) {
  const Ring& ring = Ring::get();
  util::inverse_ntt_negacyclic_harvey(polynomial.main.data(), ring.tables(kMain));
  if (!hasSpecial) {
    return;
  }
  util::inverse_ntt_negacyclic_harvey(polynomial.special.data(), ring.tables(kSpecial));
  const seal::Modulus modulus = ring.modulus(kMain);
  const util::MultiplyUIntModOperand inverse = inverseOfSpecial();
  const auto divide = [&](std::uint64_t main, std::uint64_t special) {
    // P / 2 is a little over q, so 2q is what makes a negative value positive.
    const std::uint64_t remainder = recenter(special, kSpecialModulus, 2 * kModulus);
    return util::sub_uint_mod(main, util::multiply_uint_mod(remainder, inverse, modulus), modulus);
  };
  std::ranges::transform(polynomial.main, polynomial.special, polynomial.main.begin(), divide);
}

void Answerer::join(const ExpandedQuery& query, Node& left, Node& right) {
  // Key switching multiplies the key by the mask, taken as small integers, mod both primes.
  const Ring& ring = Ring::get();
  const bool hasSpecial = right.pairs > 1;
  if (!hasSpecial) {
    digit_ = right.mask.main;
  }
  toCoefficients(right.mask, hasSpecial);
  if (hasSpecial) {
    digit_ = right.mask.main;
    util::ntt_negacyclic_harvey_lazy(digit_.data(), ring.tables(kMain));
  }
  std::ranges::transform(right.mask.main, right.mask.special.begin(),
                         [](std::uint64_t value) { return recenter(value, kModulus, kSpecialModulus); });
  util::ntt_negacyclic_harvey_lazy(right.mask.special.data(), ring.tables(kSpecial));

  const auto level = static_cast<std::size_t>(std::countr_zero(left.pairs));
  const auto sources = ring.rotation(level);
  const auto addRotated = [&](std::size_t prime, const std::uint64_t* digit, const std::uint64_t* body,
                              std::uint64_t* bodySum, std::uint64_t* maskSum) {
    const Reducer reducer = kReducers.at(prime);
    const std::uint64_t* bodyKey = query.key(level, kBody, prime);
    const std::uint64_t* maskKey = query.key(level, kMask, prime);
    for (std::size_t at = 0; at < kDegree; ++at) {
      const Wide factor = digit[sources[at]];
      bodySum[at] =
          reducer.add(reducer.add(bodySum[at], body[sources[at]]), reducer.reduce(factor * bodyKey[at]));
      maskSum[at] = reducer.add(maskSum[at], reducer.reduce(factor * maskKey[at]));
    }
  };
  addRotated(kMain, digit_.data(), right.body.main.data(), left.body.main.data(), left.mask.main.data());
  addRotated(kSpecial, right.mask.special.data(), right.body.special.data(), left.body.special.data(),
             left.mask.special.data());
  left.pairs += right.pairs;
}

}  // namespace sotto::fastpir
