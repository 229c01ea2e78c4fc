// sotto-avx2-product: the product kernel held to AVX2, which is the yardstick of the helpers' kernel in wasm.
// It checks the sums, and prints the 16-bit multiply-adds a second of the median run.
// e2e/bench/helpers-page.ts has the same shape.
#include <hwy/targets.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>

#include "shared/native/product.h"
#include "workers/src/bytes.h"

namespace {

constexpr std::size_t kQueries = 960;
constexpr std::size_t kRows = 1024;
constexpr std::size_t kWidth = 512;
constexpr std::size_t kRuns = 41;

}  // namespace

int main() {
  if ((hwy::SupportedTargets() & HWY_AVX2) == 0) {
    std::cerr << "This processor has no AVX2.\n";
    return 1;
  }
  hwy::SetSupportedTargetsForTest(HWY_AVX2);

  std::vector<std::uint32_t> words(kRows);
  std::ranges::generate(words, [word = 1U]() mutable { return word *= 0x9e3779b1U; });
  std::vector<sotto::PackedQuery> owned;
  owned.reserve(kQueries);
  while (owned.size() < kQueries) {
    owned.emplace_back(sotto::bytesOf(words));
  }
  std::vector<const sotto::PackedQuery*> queries(kQueries);
  std::ranges::transform(owned, queries.begin(), [](const sotto::PackedQuery& query) { return &query; });
  sotto::PackedMatrix matrix;
  matrix.assignBytes(std::vector<std::uint8_t>(kRows * kWidth, 3), kWidth);

  sotto::AlignedVector<std::uint32_t> sums(kQueries * kWidth);
  std::vector<double> seconds(kRuns);
  for (double& time : seconds) {
    const auto start = std::chrono::steady_clock::now();
    sotto::addProduct(queries, 0, matrix, sums.data());
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  const auto expected = static_cast<std::uint32_t>(3 * kRuns * std::reduce(words.begin(), words.end()));
  if (!std::ranges::all_of(sums, [&](std::uint32_t sum) { return sum == expected; })) {
    std::cerr << "The product is wrong.\n";
    return 1;
  }
  std::ranges::sort(seconds);
  std::cout << 2.0 * kQueries * kRows * kWidth / seconds[kRuns / 2] << "\n";
}
