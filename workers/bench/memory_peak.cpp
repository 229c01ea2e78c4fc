// sotto-memory-peak MIB: prints the bytes a second that one core can read from memory, at best. It tries
// several numbers of streams, on huge pages if there are any.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workers/bench/memory_peak.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sotto::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

std::uint64_t sumOf(const std::uint64_t* words, std::size_t count, std::size_t streams) {
  const hn::ScalableTag<std::uint64_t> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t length = count / streams;
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (std::size_t at = 0; at < length; at += 4 * lanes) {
    for (const std::uint64_t* next = words + at; next < words + count; next += length) {
      even = hn::Add(even, hn::Add(hn::Load(d, next), hn::Load(d, next + lanes)));
      odd = hn::Add(odd, hn::Add(hn::Load(d, next + (2 * lanes)), hn::Load(d, next + (3 * lanes))));
    }
  }
  return hn::ReduceSum(d, hn::Add(even, odd));
}

}  // namespace
}  // namespace sotto::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sotto {

HWY_EXPORT(sumOf);

/// Gives 0 if a sum is wrong.
double bytesPerSecond(std::uint64_t* words, std::size_t count) {
  std::fill_n(words, count, 3);
  double best = 0;
  for (std::size_t round = 0; round < 16; ++round) {
    const auto start = std::chrono::steady_clock::now();
    if (HWY_DYNAMIC_DISPATCH(sumOf)(words, count, std::size_t{1} << (round % 4)) != 3 * count) {
      return 0;
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(count * sizeof *words) / took.count());
  }
  return best;
}

}  // namespace sotto

int main(int argc, char** argv) {
  const std::size_t bytes = argc == 2 ? std::strtoul(argv[1], nullptr, 10) << 20 : 0;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    std::cerr << "Usage: sotto-memory-peak MIB\n";
    return 2;
  }
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  const double rate =
      sotto::bytesPerSecond(static_cast<std::uint64_t*>(memory), bytes / sizeof(std::uint64_t));
  std::cout << static_cast<std::uint64_t>(rate) << '\n';
  return rate > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
#endif
