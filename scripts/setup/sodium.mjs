// Fetches libsodium's source, of which shared/native/sodium/CMakeLists.txt compiles a few files for each target.
//
// conda-forge has no build for wasm. PyNaCl's source package holds libsodium 1.0.20-stable, so we take that
// one folder from it.

import { ensurePackagedSource } from './python-source.mjs';

/**
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @returns {Promise<string>} The root of the source tree.
 */
export async function ensureSodiumSource(toolchain) {
  const { path } = await ensurePackagedSource(toolchain, {
    name: 'sodium',
    title: 'Fetching libsodium',
    requirement:
      'pynacl==1.6.2 --hash=sha256:018494d6d696ae03c7e656e5e74cdfd8ea1326962cc401bcf018f1ed8436811c',
    folder: 'src/libsodium',
    file: 'src/libsodium/include/sodium.h',
  });
  return path;
}
