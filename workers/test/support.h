// What the tests share: repeatable random data, and running a check on every instruction set.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

#include "shared/native/product.h"
#include "workers/test/reference.h"

namespace sotto {

/// Runs `check` once for each instruction set that is compiled in and that this machine can run.
template <typename Check>
void onEveryTarget(const Check& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    SCOPED_TRACE(hwy::TargetName(target));
    EXPECT_STREQ(productInstructionSet(), hwy::TargetName(target));
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

template <typename T>
std::vector<T> randomValues(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 generator(seed);
  std::vector<T> values(count);
  for (T& value : values) {
    value = static_cast<T>(generator());
  }
  return values;
}

/// The table that `bytes` holds row by row.
inline reference::Matrix columnsOf(const std::vector<std::uint8_t>& bytes, std::size_t width) {
  reference::Matrix columns(width);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    columns[at % width].push_back(static_cast<std::int16_t>(bytes[at] < 128 ? bytes[at] : bytes[at] - 256));
  }
  return columns;
}

}  // namespace sotto
