// Builds our C++: workers/ natively into build/native, and wasm/ by Emscripten into build/wasm.
// build/sanitized is workers/ again, under ASan and UBSan, with the native build's SEAL.

import { cpSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fingerprint, fingerprintFiles } from '../lib/fingerprint.mjs';
import { withLock } from '../lib/lock.mjs';
import { buildDir, root } from '../lib/paths.mjs';
import { ensure } from '../lib/step.mjs';
import { configure, WASM_FLAGS } from './cmake.mjs';
import { ensureSeal } from './seal.mjs';
import { ensureSodiumSource } from './sodium.mjs';

/** @typedef {import('./cmake.mjs').Target} Target */
/** @typedef {Target | 'sanitized'} Build */
/** @typedef {import('./toolchain.mjs').Toolchain} Toolchain */

/** The folder of each target's CMake project. Both also compile shared/native. */
export const PROJECTS = { native: 'workers', wasm: 'wasm' };

/** @type {(name: Build) => Target} */
const targetOf = (name) => (name === 'sanitized' ? 'native' : name);

/**
 * How each target's project finds SEAL, Highway and GoogleTest.
 * @param {Toolchain} toolchain
 * @param {Target} target
 * @param {string} seal
 * @returns {Record<string, string>}
 */
function searchVariables({ prefix }, target, seal) {
  if (target === 'native') {
    // A package carries the libraries beside its programs.
    return {
      CMAKE_PREFIX_PATH: `${seal};${prefix}`,
      CMAKE_BUILD_RPATH: `$ORIGIN/lib;${join(prefix, 'lib')}`,
    };
  }
  const highway = join(buildDir, 'wasm/highway');
  return {
    CMAKE_FIND_ROOT_PATH: `${seal};${highway}`,
    CMAKE_PREFIX_PATH: `${seal};${highway}`,
    CMAKE_CXX_FLAGS: `${WASM_FLAGS} -isystem "${join(highway, 'include')}"`,
  };
}

/**
 * Configures a build folder, which also writes its compile_commands.json.
 * @param {Toolchain} toolchain
 * @param {Build} name
 * @returns {Promise<{ build: string, key: string }>}
 */
export async function ensureConfigured(toolchain, name) {
  const target = targetOf(name);
  const seal = await ensureSeal(toolchain, target);
  const build = join(buildDir, name);
  const variables = {
    CMAKE_EXPORT_COMPILE_COMMANDS: 'ON',
    SOTTO_SODIUM_SOURCE: await ensureSodiumSource(toolchain),
    ...searchVariables(toolchain, target, seal),
    ...(name === 'sanitized' && { SOTTO_SANITIZE: 'ON' }),
  };
  const key = fingerprint(root, toolchain.key, variables);
  await ensure({
    title: `Configuring the ${name} build`,
    state: join(buildDir, `steps/${name}-configure`),
    key,
    outputs: [join(build, 'build.ninja'), join(build, 'compile_commands.json')],
    async work(run) {
      // CMake would keep the paths that it found for another compiler or another SEAL.
      rmSync(build, { recursive: true, force: true });
      if (target === 'wasm') {
        // Highway needs only its headers here. The prefix's other headers are for the host, so stay hidden.
        cpSync(join(toolchain.prefix, 'include/hwy'), join(build, 'highway/include/hwy'), {
          recursive: true,
        });
      }
      await configure(run, toolchain, target, { source: join(root, PROJECTS[target]), build, variables });
    },
  });
  return { build, key };
}

/**
 * @param {Toolchain} toolchain
 * @param {Build} name
 * @param {{ title: string, goal: string, outputs: string[] }} job `goal` is a CMake target.
 * @returns {Promise<void>}
 */
export async function ensureCompiled(toolchain, name, { title, goal, outputs }) {
  const { build, key } = await ensureConfigured(toolchain, name);
  const args = ['--build', build, '--parallel', `${availableParallelism()}`, '--target', goal];
  await ensure({
    title,
    state: join(buildDir, `steps/${name}-${goal}`),
    key: fingerprint(key, fingerprintFiles(root, [PROJECTS[targetOf(name)], 'shared/native'])),
    outputs,
    // Goals share a build folder, and two Ninjas in one folder corrupt it.
    work: (run) =>
      withLock(join(buildDir, `steps/${name}.lock`), () =>
        run(toolchain.bin('cmake'), args, { env: toolchain.env }),
      ),
  });
}
