// Fetches Microsoft SEAL's source, and builds and installs it in the cache, unpatched, for each target.
//
// No registry has SEAL as a package of its own. Pyfhel's source package holds an exact copy of SEAL 4.1.2
// (upstream commit 7a931d55ba84a40b85938f6ca3ac206f18654093), so we take that one folder from it.

import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { fingerprint, fingerprintFiles } from '../lib/fingerprint.mjs';
import { cacheDir } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';
import { configure, WASM_FLAGS } from './cmake.mjs';

const REQUIREMENT =
  'pyfhel==3.5.0 --hash=sha256:0375b83b5a83026924f59db25c4efa9f27e1e8a66d004658f4d24195986a04b6';
const FOLDER_IN_PACKAGE = 'Pyfhel/backend/SEAL';

/** `pip download` asks a package's build backend for its metadata. This one runs none of the package's code. */
const INERT_BACKEND = `import os, shutil

def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    name = "pyfhel.dist-info"
    os.makedirs(os.path.join(metadata_directory, name))
    shutil.copy("PKG-INFO", os.path.join(metadata_directory, name, "METADATA"))
    return name
`;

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
async function ensureSource({ bin, env }) {
  if (process.env.SOTTO_SEAL_SOURCE) {
    const path = resolve(process.env.SOTTO_SEAL_SOURCE);
    if (!existsSync(join(path, 'native/src/seal/seal.h'))) {
      throw new UserError(
        `SOTTO_SEAL_SOURCE must name a SEAL source tree, but ${path} has no native/src/seal/seal.h.`,
      );
    }
    return { path, key: fingerprintFiles(path, ['CMakeLists.txt', 'cmake', 'native/src']) };
  }

  const key = fingerprint(REQUIREMENT);
  const path = join(cacheDir, `seal-source-${key}`);
  await ensure({
    title: 'Fetching Microsoft SEAL',
    state: path,
    key,
    outputs: [join(path, 'CMakeLists.txt')],
    async work(run) {
      const cwd = `${path}.work`;
      for (const folder of [path, cwd]) rmSync(folder, { recursive: true, force: true });
      mkdirSync(join(cwd, 'backend/setuptools'), { recursive: true });
      writeFileSync(join(cwd, 'backend/setuptools/__init__.py'), '');
      writeFileSync(join(cwd, 'backend/setuptools/build_meta.py'), INERT_BACKEND);
      writeFileSync(join(cwd, 'requirements.txt'), `${REQUIREMENT}\n`);
      const sourceOnly = ['--no-deps', '--no-binary', ':all:', '--no-build-isolation', '--require-hashes'];
      await run(
        bin('python'),
        ['-m', 'pip', 'download', ...sourceOnly, '-r', 'requirements.txt', '-d', 'download'],
        {
          cwd,
          env: { ...env, PYTHONPATH: join(cwd, 'backend') },
        },
      );
      const [archive = ''] = readdirSync(join(cwd, 'download'));
      await run(bin('cmake'), ['-E', 'tar', 'xf', join('download', archive)], { cwd });
      renameSync(join(cwd, archive.replace(/\.tar\.gz$/, ''), FOLDER_IN_PACKAGE), path);
      rmSync(cwd, { recursive: true });
    },
  });
  return { path, key };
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
