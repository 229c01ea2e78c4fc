# Builds sotto-worker and, on request, sotto-tests.

cmake_minimum_required(VERSION 3.24)
project(sotto-workers LANGUAGES CXX)

option(SOTTO_SANITIZE "Check our own code with ASan and UBSan" OFF)
if(SOTTO_SANITIZE)
  # The library's assertions catch an index that is past a container's end but still inside some allocation.
  add_compile_options(-O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(../shared/native shared)

add_library(sotto-core STATIC
  src/discovery/evaluator.cpp
  src/fastpir/answerer.cpp
  src/fastpir/fastpir_table.cpp
  src/fastpir/operands.cpp
  src/frames.cpp
  src/helpers/combine.cpp
  src/helpers/ledger.cpp
  src/helpers/operand.cpp
  src/helpers/slice.cpp
  src/mail/model_key.cpp
  src/mail/provider.cpp
  src/matrix/answer_batch.cpp
  src/matrix/coefficients.cpp
  src/matrix/matrix_table.cpp
  src/matrix/prepare.cpp
  src/matrix/ring_product.cpp
  src/memory.cpp
  src/serve.cpp
  src/team.cpp
  src/tray.cpp
  src/worker.cpp)
find_package(Threads REQUIRED)
target_link_libraries(sotto-core PUBLIC sotto-shared Threads::Threads)
# The modular arithmetic counts on every rounding happening exactly where it is written.
target_compile_options(sotto-core PRIVATE -ffp-contract=off)

add_executable(sotto-worker src/main.cpp)
target_link_libraries(sotto-worker PRIVATE sotto-core)

# An object server's worker. It is a program of its own, so that it holds nothing that knows of keys.
add_library(sotto-video STATIC
  src/video/column.cpp
  src/video/pass.cpp
  src/video/service.cpp
  src/video/xor_kernel.cpp)
target_link_libraries(sotto-video PUBLIC sotto-core)
add_executable(sotto-video-worker src/video/main.cpp)
target_link_libraries(sotto-video-worker PRIVATE sotto-video)
add_dependencies(sotto-worker sotto-video-worker)
add_executable(sotto-memory-peak EXCLUDE_FROM_ALL bench/memory_peak.cpp)
target_link_libraries(sotto-memory-peak PRIVATE sotto-shared)

# The benchmark's yardsticks. The linker takes seal_ntt.cpp's functions, and so never looks for the library's.
add_executable(sotto-scalar-worker EXCLUDE_FROM_ALL src/main.cpp bench/seal_ntt.cpp)
target_link_libraries(sotto-scalar-worker PRIVATE sotto-core)
add_executable(sotto-peak EXCLUDE_FROM_ALL bench/peak.cpp)
target_link_libraries(sotto-peak PRIVATE sotto-shared)
add_executable(sotto-avx2-product EXCLUDE_FROM_ALL bench/avx2_product.cpp)
target_link_libraries(sotto-avx2-product PRIVATE sotto-shared)
add_custom_target(sotto-bench DEPENDS sotto-avx2-product sotto-memory-peak sotto-scalar-worker sotto-peak)

find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_executable(sotto-tests EXCLUDE_FROM_ALL
  test/arithmetic_test.cpp
  test/discovery/transfer_suites_test.cpp
  test/discovery/voprf_test.cpp
  test/fastpir_test.cpp
  test/helpers/lending_test.cpp
  test/kernels_test.cpp
  test/mail/filter_test.cpp
  test/memory_test.cpp
  test/pipe_test.cpp
  test/reference.cpp
  test/team_test.cpp
  test/two_party/two_party_test.cpp
  test/video/pass_test.cpp
  test/worker_test.cpp)
target_link_libraries(sotto-tests PRIVATE sotto-core sotto-video GTest::gtest_main)
target_compile_definitions(sotto-tests PRIVATE
  "SOTTO_KNOWN_ANSWERS=\"${CMAKE_CURRENT_SOURCE_DIR}/../shared/native/public_polynomials.txt\""
  "SOTTO_RFC9497_VECTORS=\"${CMAKE_CURRENT_SOURCE_DIR}/../../shared/data/rfc9497-vectors.json\"")
gtest_discover_tests(sotto-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
