# The parts of libsodium that we use, unmodified: ristretto255, SHA-256, SHA-512 and its constant-time helpers.
# Its own build takes a minute per target to configure, and draws randomness in wasm by a way that bundlers reject.
# These parts choose nothing at run time, so there is no sodium_init() to call.

enable_language(C)
set(SODIUM "${SOTTO_SODIUM_SOURCE}/src/libsodium")

# The one header that its configure script writes. A copy without blanks comes with its Windows build.
configure_file("${SOTTO_SODIUM_SOURCE}/builds/msvc/version.h" include/sodium/version.h COPYONLY)

add_library(sotto-sodium STATIC
  platform.cpp
  "${SODIUM}/crypto_core/ed25519/core_ed25519.c"
  "${SODIUM}/crypto_core/ed25519/core_ristretto255.c"
  "${SODIUM}/crypto_core/ed25519/ref10/ed25519_ref10.c"
  "${SODIUM}/crypto_hash/sha256/cp/hash_sha256_cp.c"
  "${SODIUM}/crypto_hash/sha512/cp/hash_sha512_cp.c"
  "${SODIUM}/crypto_scalarmult/ristretto255/ref10/scalarmult_ristretto255_ref10.c"
  "${SODIUM}/crypto_verify/verify.c"
  "${SODIUM}/sodium/utils.c")
target_include_directories(sotto-sodium SYSTEM PUBLIC
  "${SODIUM}/include" "${SODIUM}/include/sodium" "${CMAKE_CURRENT_BINARY_DIR}/include")
target_compile_features(sotto-sodium PUBLIC cxx_std_20)
# Public, because the layout of a point in its private headers depends on them.
target_compile_definitions(sotto-sodium PUBLIC CONFIGURED=1 SODIUM_STATIC=1 HAVE_INLINE_ASM=1)
if(CMAKE_CXX_BYTE_ORDER STREQUAL "LITTLE_ENDIAN" OR EMSCRIPTEN)
  target_compile_definitions(sotto-sodium PUBLIC NATIVE_LITTLE_ENDIAN=1)
endif()
# wasm has no 64 x 64 -> 128-bit product, so there the ten-limb field arithmetic is the faster.
if(NOT EMSCRIPTEN AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  target_compile_definitions(sotto-sodium PUBLIC HAVE_TI_MODE=1)
endif()
target_compile_definitions(sotto-sodium PRIVATE HAVE_WEAK_SYMBOLS=1 HAVE_C_VARARRAYS=1 HAVE_SYSCONF=1)
# The options of its own build. As with SEAL, the sanitizers leave it alone.
target_compile_options(sotto-sodium PRIVATE
  $<$<COMPILE_LANGUAGE:C>:-O3 -fno-strict-aliasing -fno-strict-overflow -fno-sanitize=all>)
