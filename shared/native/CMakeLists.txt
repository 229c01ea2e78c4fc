# The C++ that both workers/ and wasm/ compile. Includes are written from the repository's root.

find_package(SEAL 4.1 REQUIRED)
get_filename_component(SOTTO_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/../.." ABSOLUTE)

add_library(sotto-shared STATIC fastpir/ring.cpp limbs.cpp packed.cpp product.cpp public_polynomials.cpp)
target_include_directories(sotto-shared PUBLIC "${SOTTO_ROOT}")
target_compile_features(sotto-shared PUBLIC cxx_std_20)
target_compile_options(sotto-shared PUBLIC -Wall -Wextra -Wshadow)
target_link_libraries(sotto-shared PUBLIC SEAL::seal)

# wasm has a single target, for which Highway's headers are enough.
if(NOT EMSCRIPTEN)
  find_package(hwy REQUIRED)
  target_link_libraries(sotto-shared PUBLIC hwy::hwy)
endif()

# The kernels hold vectors in arrays, which rules out those of unknown size; such machines use NEON.
# The other targets named here add nothing that the kernels use.
set(unused_targets "HWY_ALL_SVE|HWY_RVV|HWY_SCALAR|HWY_SSSE3|HWY_AVX3_ZEN4|HWY_AVX3_SPR")
if(hwy_VERSION VERSION_GREATER_EQUAL 1.3)
  string(APPEND unused_targets "|HWY_AVX10_2")
endif()
target_compile_definitions(sotto-shared PUBLIC "HWY_DISABLED_TARGETS=(${unused_targets})")

add_subdirectory(mail)
add_subdirectory(sodium)
add_subdirectory(two_party)
target_link_libraries(sotto-shared PUBLIC sotto-sodium)

target_sources(sotto-shared PRIVATE discovery/ristretto.cpp discovery/suites.cpp discovery/voprf.cpp)
target_sources(sotto-shared PRIVATE discovery/lowmc.cpp discovery/lowmc_cipher.cpp discovery/naor_reingold.cpp
  discovery/p256_scalar.cpp discovery/transfer_suite.cpp)
if(EMSCRIPTEN)
  target_sources(sotto-shared PRIVATE discovery/p256_noble.cpp)
else()
  # The compilers' prefix has it, because their Python needs it.
  find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
  target_sources(sotto-shared PRIVATE discovery/p256_openssl.cpp)
  target_link_libraries(sotto-shared PUBLIC OpenSSL::Crypto)
endif()
