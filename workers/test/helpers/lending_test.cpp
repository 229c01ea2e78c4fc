// Lending through the worker's requests: whatever helpers return, the answers are those of `answer`.
#include <cstring>
#include <map>
#include <string>

#include "workers/src/helpers/combine.h"
#include "workers/src/helpers/operand.h"
#include "workers/test/stream.h"

namespace sotto {
namespace {

using enum RequestType;
using Words = std::vector<std::uint32_t>;

constexpr std::uint32_t kWidth = 5;
constexpr std::uint32_t kRows = 45;
constexpr std::uint32_t kKeys = kKeyWords;

/// Table 0 has queries in slots 0 to 3.
class LendingTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(send(OpenTable, {0, kMatrixScheme, kWidth}), "");
    setRows(1);
    for (std::uint32_t slot = 0; slot < 4; ++slot) {
      setQuery(slot, slot);
    }
  }

  /// Returns the error's message, or nothing if the request was done.
  std::string send(RequestType type, const Words& words, Bytes tail = {}) {
    const Message message = request(type, words, tail);
    parts_.clear();
    worker_.handle({.type = message.type, .body = message.body});
    return ending_.is(ReplyType::Done) ? "" : ending_.text();
  }

  void setRows(std::uint64_t seed) {
    rows_ = randomValues<std::uint8_t>(std::size_t{kRows} * kWidth, seed);
    ASSERT_EQ(send(SetRows, {0}, rows_), "");
  }

  void setQuery(std::uint32_t slot, std::uint64_t seed) {
    queries_[slot] = randomValues<std::uint32_t>(kKeyWords + kRows, seed);
    ASSERT_EQ(send(SetQuery, {0, slot, kRows}, bytesOf(queries_[slot])), "");
  }

  /// What an honest helper returns, by scalar arithmetic.
  Words resultOf(const Range& range, const Words& slots) {
    EXPECT_EQ(send(KeyRows, {0, 0, kKeys}), "");
    std::vector<std::int16_t> keys(kKeyWords * kWidth);
    std::memcpy(keys.data(), ending_.body.data(), ending_.body.size());
    const auto table = columnsOf(rows_, kWidth);
    Words result;
    for (const std::uint32_t slot : slots) {
      for (std::size_t column = 0; column < kWidth; ++column) {
        std::uint32_t sum = 0;
        for (std::size_t row = range.first; row < std::min(range.end, kKeyWords + kRows); ++row) {
          const int value =
              row < kKeyWords ? keys[(column * kKeyWords) + row] : table[column][row - kKeyWords];
          sum += queries_[slot][row] * static_cast<std::uint32_t>(value);
        }
        result.push_back(sum);
      }
    }
    return result;
  }

  bool accepts(std::uint32_t slice, const Words& result) {
    EXPECT_EQ(send(Check, {0, slice}, bytesOf(result)), "");
    return ending_.body.at(4) == 1;
  }

  Buffer partsOf(RequestType type, const Words& words) {
    EXPECT_EQ(send(type, words), "");
    return parts_;
  }

  /// Slice 7 has the last key rows and the table's first, and seats slots 2 and 0.
  void openAndLend() {
    ASSERT_EQ(send(OpenSlice, {0, 7, kKeys - 32, 48, 3}), "");
    ASSERT_EQ(send(Seat, {0, 7, 0, 2, 2, 0}), "");
    ASSERT_EQ(send(Lend, {0, 1, 7, 0, 1, 2, 3}), "");
  }

  Words honestResult() { return resultOf({.first = kKeys - 32, .end = kKeys + 16}, {2, 0}); }
  Buffer plainAnswers() { return partsOf(Answer, {0, 0, 1, 2, 3}); }

 private:
  Buffer rows_;
  std::map<std::uint32_t, Words> queries_;
  Buffer parts_;
  Message ending_{};
  Worker worker_{[this](const Frame& reply) {
    if (reply.type == static_cast<std::uint8_t>(ReplyType::Part)) {
      parts_.insert(parts_.end(), reply.body.begin(), reply.body.end());
    } else {
      ending_ = {.type = reply.type, .body = {reply.body.begin(), reply.body.end()}};
    }
  }};
};

TEST(Combine, MatchesScalarArithmetic) {
  constexpr std::size_t kCount = 7;
  constexpr std::size_t kLength = 2 * kCombineMultiple;
  constexpr std::size_t kStride = kLength + 3;
  const auto rows = randomValues<std::uint32_t>(kCount * kLength, 1);
  const auto start = randomValues<std::uint32_t>(kCheckRows * kStride, 2);
  std::vector<Factors> factors(kCount);
  auto expected = start;
  for (std::size_t row = 0; row < kCount; ++row) {
    std::ranges::copy(randomValues<std::uint32_t>(kCheckRows, 3 + row), factors[row].begin());
    for (std::size_t at = 0; at < kCheckRows * kLength; ++at) {
      expected[(at / kLength * kStride) + (at % kLength)] +=
          factors[row].at(at / kLength) * rows[(row * kLength) + (at % kLength)];
    }
  }
  onEveryTarget([&] {
    auto sums = start;
    addCombinations(factors, rows.data(), kLength, sums.data(), kStride);
    EXPECT_EQ(sums, expected);
  });
}

TEST_F(LendingTest, AddsOverlappingSlicesAndRedoesTheMissingOne) {
  const Range all{.first = 0, .end = kKeys + 64};
  const Range tail{.first = kKeys + 16, .end = kKeys + 48};
  const Buffer expected = plainAnswers();
  onEveryTarget([&] {
    openAndLend();
    ASSERT_EQ(send(OpenSlice, {0, 8, 0, kKeys + 64, 1}), "");
    ASSERT_EQ(send(Seat, {0, 8, 0, 1}), "");
    ASSERT_EQ(send(OpenSlice, {0, 9, kKeys + 16, 32, 2}), "");
    ASSERT_EQ(send(Seat, {0, 9, 0, 0, 1, 3}), "");
    ASSERT_EQ(send(Lend, {0, 3, 7, 8, 9, 0, 1, 2, 3}), "");
    EXPECT_TRUE(accepts(8, resultOf(all, {1})));
    EXPECT_TRUE(accepts(9, resultOf(tail, {0, 3})));
    EXPECT_EQ(partsOf(Settle, {0}), expected);
  });
}

TEST_F(LendingTest, RejectsEveryFlippedBitAndStillAnswersRightly) {
  const Words honest = honestResult();
  const Buffer expected = plainAnswers();
  for (std::size_t bit = 0; bit < 32 * honest.size(); ++bit) {
    openAndLend();
    Words wrong = honest;
    wrong[bit / 32] ^= 1U << (bit % 32);
    ASSERT_FALSE(accepts(7, wrong)) << "bit " << bit;
    ASSERT_EQ(partsOf(Settle, {0}), expected) << "bit " << bit;
  }
}

TEST_F(LendingTest, RejectsTopBitsThatCancelInASum) {
  for (int attempt = 0; attempt < 64; ++attempt) {
    openAndLend();
    Words wrong = honestResult();
    wrong[0] ^= 1U << 31;
    wrong[kWidth] ^= 1U << 31;
    ASSERT_FALSE(accepts(7, wrong));
  }
}

TEST_F(LendingTest, GivesNoSecondTryAtOneSecret) {
  openAndLend();
  Words longer = honestResult();
  longer.push_back(0);
  EXPECT_FALSE(accepts(7, longer));
  EXPECT_EQ(send(Check, {0, 7}, bytesOf(honestResult())), "the loan awaits no result from slice 7");
  EXPECT_EQ(send(Lend, {0, 1, 7, 0, 1, 2, 3}), "slice 7 is not open");
}

TEST_F(LendingTest, FollowsReplacedQueries) {
  openAndLend();
  setQuery(2, 100);
  EXPECT_EQ(send(Lend, {0, 1, 7, 0, 1, 2, 3}), "slice 7 seats a query that is not in the loan");
  ASSERT_EQ(send(Seat, {0, 7, 0, 2, 1, 3, 2, kNoSlot}), "");
  ASSERT_EQ(send(Lend, {0, 1, 7, 0, 1, 2, 3}), "");
  EXPECT_TRUE(accepts(7, resultOf({.first = kKeys - 32, .end = kKeys + 16}, {2, 3})));
  EXPECT_EQ(partsOf(Settle, {0}), plainAnswers());
}

TEST_F(LendingTest, KeepsALoanApartFromNewerRowsAndQueries) {
  const Buffer expected = plainAnswers();
  const Words honest = honestResult();
  for (const bool isReturned : {true, false}) {
    setRows(1);
    setQuery(0, 0);
    openAndLend();
    setRows(2);
    setQuery(0, 100);
    EXPECT_NE(plainAnswers(), expected);
    EXPECT_TRUE(!isReturned || accepts(7, honest));
    EXPECT_EQ(partsOf(Settle, {0}), expected);
  }
}

TEST_F(LendingTest, RefusesWhatDoesNotFit) {
  EXPECT_EQ(send(Settle, {0}), "the table has no loan in progress");
  EXPECT_EQ(send(OpenSlice, {0, 1, 8, 16, 1}),
            "a slice's rows must start and end at multiples of 16, not 8 and 24");
  EXPECT_EQ(send(OpenSlice, {0, 1, 0, 16, 0}), "a slice's number of seats must be from 1 to 65536, not 0");
  EXPECT_EQ(send(KeyRows, {0, kKeys, 2}),
            "key rows must start and end at even rows up to 6144, not 6144 and 6146");
  openAndLend();
  EXPECT_EQ(send(Seat, {0, 7, 3, 0}), "seats must rise and stay below 3, but one is 3");
  EXPECT_EQ(send(Seat, {0, 7, 1, 0, 1, 1}), "seats must rise and stay below 3, but one is 1");
  EXPECT_EQ(send(Lend, {0, 0, 1, 1}), "a loan names one slot twice");
  ASSERT_EQ(send(Seat, {0, 7, 1, 0}), "");
  EXPECT_EQ(send(Lend, {0, 1, 7, 0, 2}), "row 6112 of one query is lent twice");
  ASSERT_EQ(send(OpenTable, {1, kFastPirScheme, kWidth}), "");
  EXPECT_EQ(send(Lend, {1, 0}), "table 1 doesn't use matrix PIR, so its work can't be lent");
}

}  // namespace
}  // namespace sotto
