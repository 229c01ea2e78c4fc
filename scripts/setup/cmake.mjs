// Configures a CMake project for one of our two targets. SEAL and our own code share these options, since
// they must agree on the compiler, SIMD and the kind of exceptions.

/** @typedef {'native' | 'wasm'} Target */

export const WASM_FLAGS = '-msimd128 -fwasm-exceptions';

/**
 * @param {import('../lib/step.mjs').Run} run
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @param {Target} target
 * @param {{ source: string, build: string, variables: Record<string, string> }} project
 * @returns {Promise<void>}
 */
export async function configure(run, { bin, env }, target, { source, build, variables }) {
  const forTarget =
    target === 'wasm'
      ? { CMAKE_C_FLAGS: WASM_FLAGS, CMAKE_CXX_FLAGS: WASM_FLAGS }
      : { CMAKE_C_COMPILER: bin('cc'), CMAKE_CXX_COMPILER: bin('c++') };
  const all = { CMAKE_BUILD_TYPE: 'Release', CMAKE_CXX_SCAN_FOR_MODULES: 'OFF', ...forTarget, ...variables };
  const definitions = Object.entries(all).map(([name, value]) => `-D${name}=${value}`);
  const args = ['-S', source, '-B', build, '-G', 'Ninja', ...definitions];
  if (target === 'wasm') await run(bin('emcmake'), [bin('cmake'), ...args], { env });
  else await run(bin('cmake'), args, { env });
}
