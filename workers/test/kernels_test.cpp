// Prepare and the product against their scalar versions, bit for bit, on every instruction set.
#include <array>
#include <ostream>

#include "workers/src/bytes.h"
#include "workers/src/matrix/prepare.h"
#include "workers/test/support.h"

namespace sotto {
namespace {

struct Shape {
  std::size_t rows;
  std::size_t width;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << shape.rows << "x" << shape.width;
}

void expectPrepared(const std::vector<std::uint8_t>& bytes, std::size_t width) {
  const reference::Prepared expected = reference::prepare(columnsOf(bytes, width));
  onEveryTarget([&] {
    Team team;
    team.resize(2);
    Preparer preparer;
    PackedMatrix table;
    Prepared prepared;
    // Another table goes first, so that anything left over from it would show.
    table.assignBytes(randomValues<std::uint8_t>(bytes.size() / width * (width + 7), 9), width + 7);
    preparer.prepare(table, prepared, team);

    table.assignBytes(bytes, width);
    preparer.prepare(table, prepared, team);
    ASSERT_EQ(prepared.common, expected.common);
    std::vector<std::int16_t> columns(width * kKeyWords);
    prepared.keyRows.getColumns(0, kKeyWords, 0, width, columns.data(), kKeyWords);
    for (std::size_t index = 0; index < width; ++index) {
      const std::int16_t* start = &columns[index * kKeyWords];
      ASSERT_EQ(std::vector(start, start + kKeyWords), expected.keyRows[index]) << "column " << index;
    }
  });
}

void expectProduct(const std::vector<std::vector<std::uint32_t>>& queries, const PackedMatrix& matrix,
                   const reference::Matrix& plain) {
  // Words before the first must not count.
  constexpr std::size_t kFirst = 132;
  onEveryTarget([&] {
    std::vector<PackedQuery> packed;
    std::vector<const PackedQuery*> pointers;
    packed.reserve(queries.size());
    pointers.reserve(queries.size());
    for (const auto& query : queries) {
      auto words = randomValues<std::uint32_t>(kFirst, packed.size());
      words.insert(words.end(), query.begin(), query.end());
      pointers.push_back(&packed.emplace_back(bytesOf(words)));
    }
    for (const ProductMethod method : {ProductMethod::Plain, ProductMethod::Winograd}) {
      constexpr std::uint32_t kStart = 0x89abcdef;
      std::vector<std::uint32_t> sums(queries.size() * matrix.paddedColumns(), kStart);
      addProduct(pointers, kFirst, matrix, sums.data(), method);
      for (std::size_t index = 0; index < queries.size(); ++index) {
        const auto expected = reference::product(queries[index], plain);
        for (std::size_t column = 0; column < plain.size(); ++column) {
          ASSERT_EQ(sums[index * matrix.paddedColumns() + column], kStart + expected[column])
              << "method " << static_cast<int>(method) << ", query " << index << ", column " << column;
        }
      }
    }
  });
}

class PrepareShape : public testing::TestWithParam<Shape> {};

TEST_P(PrepareShape, MatchesScalar) {
  const auto [rows, width] = GetParam();
  expectPrepared(randomValues<std::uint8_t>(rows * width, 1), width);
}

INSTANTIATE_TEST_SUITE_P(All, PrepareShape,
                         testing::Values(Shape{1, 1}, Shape{2, 2}, Shape{3, 3}, Shape{2047, 17},
                                         Shape{2048, 256}, Shape{2049, 96}, Shape{131'072, 1},
                                         Shape{270'001, 3}, Shape{5, 511}, Shape{5, 517}),
                         testing::PrintToStringParamName());

TEST(Prepare, MatchesScalarOnConstantTables) {
  for (const std::uint8_t byte : std::array<std::uint8_t, 3>{0x00, 0x7f, 0x80}) {
    expectPrepared(std::vector<std::uint8_t>(4096 * 32, byte), 32);
  }
}

TEST(Product, MatchesScalarAroundEveryTileBoundary) {
  for (const auto [rows, width] :
       {Shape{1, 1}, Shape{2, 15}, Shape{3, 2}, Shape{14, 17}, Shape{15, 48}, Shape{16, 49}, Shape{17, 80},
        Shape{124, 2}, Shape{1023, 16}, Shape{1024, 33}, Shape{1025, 31}, Shape{2067, 97}, Shape{23, 513}}) {
    SCOPED_TRACE((Shape{rows, width}));
    const auto bytes = randomValues<std::uint8_t>(rows * width, 2);
    PackedMatrix matrix;
    matrix.assignBytes(bytes, width);
    std::vector<std::vector<std::uint32_t>> queries;
    for (std::size_t count = 0; count <= 7; ++count) {
      expectProduct(queries, matrix, columnsOf(bytes, width));
      // Each query is a word longer than the last, and the surplus must not count.
      queries.push_back(randomValues<std::uint32_t>(rows + count, count));
    }
  }
}

TEST(PackedQuery, CountsAMissingLastWordAsZero) {
  for (const std::size_t count : {4, 128, 132, 256}) {
    auto words = randomValues<std::uint32_t>(count, count);
    words.back() = 0;
    const PackedQuery odd(bytesOf(words).first(4 * (count - 1)));
    EXPECT_EQ(odd.crossTerm(0, count), PackedQuery(bytesOf(words)).crossTerm(0, count)) << count;
  }
}

TEST(Product, TakesMoreQueriesThanABlock) {
  const auto bytes = randomValues<std::uint8_t>(std::size_t{10} * 3, 2);
  PackedMatrix matrix;
  matrix.assignBytes(bytes, 3);
  std::vector<std::vector<std::uint32_t>> queries;
  while (queries.size() < kQueriesPerBlock + 7) {
    queries.push_back(randomValues<std::uint32_t>(10, queries.size()));
  }
  expectProduct(queries, matrix, columnsOf(bytes, 3));
}

TEST(Product, WrapsAtTheExtremesOfBothOperands) {
  constexpr std::size_t kRows = 400;
  reference::Matrix plain{randomValues<std::int16_t>(kRows, 3), std::vector<std::int16_t>(kRows, -32768),
                          std::vector<std::int16_t>(kRows, 32767)};
  std::vector<std::int16_t> joined;
  for (const auto& column : plain) {
    joined.insert(joined.end(), column.begin(), column.end());
  }
  PackedMatrix matrix;
  matrix.reshape(kRows, plain.size());
  matrix.setColumns(0, kRows, 0, plain.size(), joined.data(), kRows);
  std::vector<std::vector<std::uint32_t>> queries;
  for (const std::uint32_t word :
       {0U, 0x7fffU, 0x8000U, 0x7fff8000U, 0x80000000U, 0xffff8000U, 0xffffffffU}) {
    queries.emplace_back(kRows, word);
  }
  expectProduct(queries, matrix, plain);
}

}  // namespace
}  // namespace sotto
