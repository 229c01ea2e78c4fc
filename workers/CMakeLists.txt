# Builds sotto-worker and, on request, sotto-tests.

cmake_minimum_required(VERSION 3.24)
project(sotto-workers LANGUAGES CXX)

add_subdirectory(../shared/native shared)

add_library(sotto-core STATIC
  src/fastpir/answerer.cpp
  src/fastpir/fastpir_table.cpp
  src/fastpir/operands.cpp
  src/frames.cpp
  src/matrix/coefficients.cpp
  src/matrix/matrix_table.cpp
  src/matrix/ntt.cpp
  src/matrix/prepare.cpp
  src/team.cpp
  src/worker.cpp)
find_package(Threads REQUIRED)
target_link_libraries(sotto-core PUBLIC sotto-shared Threads::Threads)
# The modular arithmetic counts on every rounding happening exactly where it is written.
target_compile_options(sotto-core PRIVATE -ffp-contract=off)

add_executable(sotto-worker src/main.cpp)
target_link_libraries(sotto-worker PRIVATE sotto-core)

find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_executable(sotto-tests EXCLUDE_FROM_ALL
  test/arithmetic_test.cpp
  test/kernels_test.cpp
  test/reference.cpp
  test/worker_test.cpp)
target_link_libraries(sotto-tests PRIVATE sotto-core GTest::gtest_main)
target_compile_definitions(sotto-tests PRIVATE
  "SOTTO_KNOWN_ANSWERS=\"${CMAKE_CURRENT_SOURCE_DIR}/../shared/native/public_polynomials.txt\"")
gtest_discover_tests(sotto-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
