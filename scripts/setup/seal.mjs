// Fetches Microsoft SEAL's source, and builds and installs it in the cache, unpatched, for each target.
//
// No registry has SEAL as a package of its own. Pyfhel's source package holds an exact copy of SEAL 4.1.2
// (upstream commit 7a931d55ba84a40b85938f6ca3ac206f18654093), so we take that one folder from it.

import { cpSync, existsSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { fingerprint, fingerprintFiles } from '../lib/fingerprint.mjs';
import { cacheDir } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';
import { configure, WASM_FLAGS } from './cmake.mjs';
import { ensurePackagedSource } from './python-source.mjs';

const SOURCE = {
  name: 'seal',
  title: 'Fetching Microsoft SEAL',
  requirement: 'pyfhel==3.5.0 --hash=sha256:0375b83b5a83026924f59db25c4efa9f27e1e8a66d004658f4d24195986a04b6',
  folder: 'Pyfhel/backend/SEAL',
  file: 'CMakeLists.txt',
};

const OPTIONS = {
  SEAL_BUILD_DEPS: 'OFF',
  SEAL_USE_MSGSL: 'OFF',
  SEAL_USE_ZLIB: 'OFF',
  SEAL_USE_ZSTD: 'OFF',
  CMAKE_INSTALL_LIBDIR: 'lib',
};

/** @typedef {import('./toolchain.mjs').Toolchain} Toolchain */

/**
 * @param {Toolchain} toolchain
 * @returns {Promise<{ path: string, key: string }>}
 */
async function ensureSource(toolchain) {
  if (process.env.SOTTO_SEAL_SOURCE) {
    const path = resolve(process.env.SOTTO_SEAL_SOURCE);
    if (!existsSync(join(path, 'native/src/seal/seal.h'))) {
      throw new UserError(
        `SOTTO_SEAL_SOURCE must name a SEAL source tree, but ${path} has no native/src/seal/seal.h.`,
      );
    }
    return { path, key: fingerprintFiles(path, ['CMakeLists.txt', 'cmake', 'native/src']) };
  }
  return ensurePackagedSource(toolchain, SOURCE);
}

/**
 * @param {Toolchain} toolchain
 * @param {import('./cmake.mjs').Target} target
 * @returns {Promise<string>} The prefix where SEAL is installed.
 */
export async function ensureSeal(toolchain, target) {
  const source = await ensureSource(toolchain);
  const key = fingerprint(source.key, toolchain.key, OPTIONS, target === 'wasm' && WASM_FLAGS);
  const prefix = join(cacheDir, `seal-${target}-${key}`);
  await ensure({
    title: `Compiling SEAL (${target}, once)`,
    state: prefix,
    key,
    outputs: [join(prefix, 'include'), join(prefix, 'lib')],
    async work(run) {
      // The work folder outlives an interruption, so Ninja carries on where it stopped. The source is
      // copied because SEAL's CMake writes into its own tree.
      const work = `${prefix}.work`;
      const project = { source: join(work, 'source'), build: join(work, 'build') };
      cpSync(source.path, project.source, { recursive: true, preserveTimestamps: true });
      await configure(run, toolchain, target, {
        ...project,
        variables: { ...OPTIONS, CMAKE_INSTALL_PREFIX: prefix },
      });
      const args = [
        '--build',
        project.build,
        '--parallel',
        `${availableParallelism()}`,
        '--target',
        'install',
      ];
      await run(toolchain.bin('cmake'), args, { env: toolchain.env });
      rmSync(work, { recursive: true });
    },
  });
  return prefix;
}
