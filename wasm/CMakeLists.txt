# Builds dist/sotto.mjs and dist/sotto.wasm. Configure it with emcmake.

cmake_minimum_required(VERSION 3.24)
project(sotto-wasm LANGUAGES CXX)

add_subdirectory(../shared/native shared)

add_executable(sotto
  native/discovery/exports.cpp
  native/exports.cpp
  native/fastpir_secret.cpp
  native/fastpir_slots.cpp
  native/helpers/slice.cpp
  native/mail/exports.cpp
  native/matrix_secret.cpp)
target_link_libraries(sotto PRIVATE sotto-shared)
set_target_properties(sotto PROPERTIES SUFFIX .mjs RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/dist")
target_link_options(sotto PRIVATE
  --no-entry
  -sMODULARIZE
  -sEXPORT_ES6
  -sFILESYSTEM=0
  -sALLOW_MEMORY_GROWTH
  -sINITIAL_HEAP=1MB
  -sSTACK_SIZE=128KB
  # No eval, which a strict Content Security Policy forbids.
  -sDYNAMIC_EXECUTION=0
  # src/runtime.ts hands over the bytes, so the glue needs no code for Node, and bundlers meet no Node imports.
  -sENVIRONMENT=web,worker
  -sINCOMING_MODULE_JS_API=wasmBinary,locateFile
  -sEXPORTED_FUNCTIONS=_malloc,_free
  -sEXPORTED_RUNTIME_METHODS=HEAPU8)
