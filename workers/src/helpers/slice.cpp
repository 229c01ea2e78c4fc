// Freivalds' check mod 2^32, as docs/helpers.md gives it.
#include "workers/src/helpers/slice.h"

#include <seal/randomgen.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "shared/native/product.h"
#include "workers/src/refusal.h"

namespace sotto {
namespace {

/// Rows are combined in batches of this shape, whose runs are long enough to be prefetched.
constexpr std::size_t kBatchRows = 32;
constexpr std::size_t kBatchWords = 1024;

/// Adds the query's words in `range` to `out`, or subtracts them, undoing their split into limbs.
template <typename Operation>
void applyWords(const PackedQuery* query, const Range& range, Operation operation,
                std::uint32_t* __restrict out) {
  if (query == nullptr || query->words() <= range.first) {
    return;
  }
  const std::size_t pairs = divideUp(std::min(range.end, query->words()) - range.first, 2);
  const std::int32_t* __restrict limbs = query->from(range.first);
  const auto widen = [](std::uint32_t limb) { return (limb ^ 0x8000U) - 0x8000U; };
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const auto lows = static_cast<std::uint32_t>(limbs[2 * pair]);
    const auto highs = static_cast<std::uint32_t>(limbs[(2 * pair) + 1]);
    out[2 * pair] = operation(out[2 * pair], widen(lows & 0xffffU) + (highs << 16));
    out[(2 * pair) + 1] = operation(out[(2 * pair) + 1], widen(lows >> 16) + (highs & 0xffff0000U));
  }
}

std::size_t padded(std::size_t words) { return divideUp(words, kCombineMultiple) * kCombineMultiple; }

}  // namespace

Slice::Slice(const Range& range, std::size_t seats) : range_(range), stride_(padded(range.size())) {
  requireCount("a slice's number of seats", seats, kMaxSeats);
  requireCount("a slice's number of rows", range.size(), kMaxRows);
  requireCount("the end of a slice's rows", range.end, kKeyWords + kMaxRows);
  if (range.first % kRowMultiple != 0 || range.end % kRowMultiple != 0) {
    refuse("a slice's rows must start and end at multiples of ", kRowMultiple, ", not ", range.first, " and ",
           range.end);
  }
  seats_.resize(seats);
  secret_.resize(seats);
  combined_.resize(kCheckRows * stride_);
  void* secret = secret_.data();
  seal::UniformRandomGeneratorFactory::DefaultFactory()->create()->generate(
      seats * sizeof(Factors), static_cast<seal::seal_byte*>(secret));
}

void Slice::reseat(std::span<const Change> changes) {
  std::vector<Factors> factors;
  for (std::size_t least = 0; const auto& [seat, query] : changes) {
    if (seat < least || seat >= seats_.size()) {
      refuse("seats must rise and stay below ", seats_.size(), ", but one is ", seat);
    }
    least = seat + 1;
    factors.push_back(secret_[seat]);
  }
  AlignedVector<std::uint32_t> differences(std::min(kBatchRows, changes.size()) *
                                           std::min(kBatchWords, stride_));
  for (std::size_t done = 0; done < changes.size(); done += kBatchRows) {
    const auto batch = changes.subspan(done, std::min(kBatchRows, changes.size() - done));
    for (std::size_t word = 0; word < stride_; word += kBatchWords) {
      const std::size_t length = std::min(kBatchWords, stride_ - word);
      const Range part{.first = range_.first + word,
                       .end = std::min(range_.end, range_.first + word + length)};
      std::fill_n(differences.begin(), batch.size() * length, 0);
      for (std::uint32_t* row = differences.data(); const auto& [seat, query] : batch) {
        applyWords(query.get(), part, std::plus(), row);
        applyWords(seats_[seat].get(), part, std::minus(), row);
        row += length;
      }
      addCombinations(std::span(factors).subspan(done, batch.size()), differences.data(), length,
                      &combined_[word], stride_);
    }
  }
  for (const auto& [seat, query] : changes) {
    seats_[seat] = query;
  }
}

bool Slice::accepts(Bytes result, Operand& operand) const {
  const std::size_t columns = operand.columns();
  const std::size_t stride = padded(operand.paddedColumns());
  std::vector<Factors> factors;
  for (std::size_t seat = 0; seat < seats_.size(); ++seat) {
    if (seats_[seat]) {
      factors.push_back(secret_[seat]);
    }
  }
  const std::size_t rowBytes = columns * sizeof(std::uint32_t);
  if (result.size() != factors.size() * rowBytes) {
    return false;
  }

  AlignedVector<std::uint32_t> claimed(kCheckRows * stride);
  AlignedVector<std::uint32_t> rows(std::min(kBatchRows, factors.size()) * stride);
  for (std::size_t done = 0; done < factors.size(); done += kBatchRows) {
    const std::size_t count = std::min(kBatchRows, factors.size() - done);
    for (std::size_t row = 0; row < count; ++row) {
      std::memcpy(&rows[row * stride], &result[(done + row) * rowBytes], rowBytes);
    }
    addCombinations(std::span(factors).subspan(done, count), rows.data(), stride, claimed.data(), stride);
  }

  // The rows of X * Q are just more queries.
  std::vector<PackedQuery> packed;
  std::vector<const PackedQuery*> queries;
  packed.reserve(kCheckRows);
  queries.reserve(kCheckRows);
  for (std::size_t row = 0; row < kCheckRows; ++row) {
    queries.push_back(
        &packed.emplace_back(bytesOf(std::span(combined_).subspan(row * stride_, range_.size()))));
  }
  AlignedVector<std::uint32_t> expected(kCheckRows * operand.paddedColumns());
  for (const auto& [first, matrix] : operand.piecesOf(range_)) {
    addProduct(queries, first - range_.first, *matrix, expected.data());
  }

  // With no early exit, the time taken says nothing of X.
  std::uint32_t difference = 0;
  for (std::size_t row = 0; row < kCheckRows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      difference |= claimed[(row * stride) + column] ^ expected[(row * operand.paddedColumns()) + column];
    }
  }
  return difference == 0;
}

}  // namespace sotto
