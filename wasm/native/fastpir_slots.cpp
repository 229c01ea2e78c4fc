// Arithmetic mod t fits easily in 64 bits, so it needs only multiplications and shifts.
#include "wasm/native/fastpir_slots.h"

#include <algorithm>
#include <cstddef>

#include "shared/native/fastpir/ring.h"
#include "wasm/native/constant_time.h"

namespace sotto::fastpir {
namespace {

/// value / t, rounded down, for value < 2^40.
constexpr std::uint64_t quotientOf(std::uint64_t value) {
  const std::uint64_t estimate = (value * ((std::uint64_t{1} << 42) / kPlainModulus)) >> 42;
  return estimate + ((kPlainModulus - 1 - (value - (estimate * kPlainModulus))) >> 63);
}

constexpr std::uint64_t reduce(std::uint64_t value) { return value - (quotientOf(value) * kPlainModulus); }

/// The negacyclic NTT mod t, in SEAL's order.
void transform(Polynomial values) {
  const auto* roots = Ring::get().plainTables().get_from_root_powers();
  std::size_t node = 1;
  for (std::size_t gap = kDegree / 2; gap > 0; gap /= 2) {
    for (std::size_t first = 0; first < kDegree; first += 2 * gap, ++node) {
      for (std::size_t at = first; at < first + gap; ++at) {
        // Values grow by t a stage, so the product stays below 12 t^2 < 2^40.
        const std::uint64_t turned = reduce(values[at + gap] * roots[node].operand);
        values[at + gap] = values[at] + kPlainModulus - turned;
        values[at] += turned;
      }
    }
  }
  std::ranges::transform(values, values.begin(), reduce);
}

}  // namespace

void encodeChoice(std::uint32_t position, Polynomial scaled) {
  // The two slots are the values at some root z and at 1/z, so coefficient k is (z^k + z^-k) / N. The slots
  // of the polynomial X are the roots themselves.
  const Ring& ring = Ring::get();
  std::ranges::fill(scaled, 0);
  scaled[1] = 1;
  transform(scaled);
  std::uint64_t trace = 0;
  for (std::uint32_t slot = 0; slot < kCycle; ++slot) {
    trace |= (scaled[ring.placeOfSlot(slot)] + scaled[ring.placeOfSlot(kCycle + slot)]) &
             equalityMask(slot, position);
  }

  const std::uint64_t inverseDegree = ring.plainTables().inv_degree_modulo().operand;
  std::uint64_t current = reduce(2 * inverseDegree);
  std::uint64_t next = reduce(trace * inverseDegree);
  for (std::uint64_t& coefficient : scaled) {
    coefficient = (current * (kModulus / kPlainModulus)) +
                  quotientOf((current * (kModulus % kPlainModulus)) + (kPlainModulus / 2));
    const std::uint64_t after = reduce((trace * next) + kPlainModulus - current);
    current = next;
    next = after;
  }
}

void decodeSlots(Polynomial plaintext, std::uint32_t position, Polynomial slots) {
  const Ring& ring = Ring::get();
  transform(plaintext);
  for (std::size_t slot = 0; slot < kDegree; ++slot) {
    slots[slot] = plaintext[ring.placeOfSlot(slot)];
  }
  // A barrel shifter: each bit of the position turns the cycles by its own step, or by nothing.
  const Polynomial before = plaintext;
  for (std::uint32_t step = 1; step < kCycle; step *= 2) {
    const std::uint64_t turn = equalityMask(position & step, step);
    std::ranges::copy(slots, before.begin());
    for (std::size_t slot = 0; slot < kDegree; ++slot) {
      const std::uint64_t turned = before[(slot / kCycle * kCycle) + ((slot + step) % kCycle)];
      slots[slot] ^= (before[slot] ^ turned) & turn;
    }
  }
}

}  // namespace sotto::fastpir
