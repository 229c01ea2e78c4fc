// Builds our C++: workers/ natively into build/native, and wasm/ by Emscripten into build/wasm.

import { cpSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fingerprint, fingerprintFiles } from '../lib/fingerprint.mjs';
import { withLock } from '../lib/lock.mjs';
import { buildDir, root } from '../lib/paths.mjs';
import { ensure } from '../lib/step.mjs';
import { configure, WASM_FLAGS } from './cmake.mjs';
import { ensureSeal } from './seal.mjs';

/** @typedef {import('./cmake.mjs').Target} Target */
/** @typedef {import('./toolchain.mjs').Toolchain} Toolchain */

/** The folder of each target's CMake project. Both also compile shared/native. */
export const PROJECTS = { native: 'workers', wasm: 'wasm' };

/**
 * How each target's project finds SEAL, Highway and GoogleTest.
 * @param {Toolchain} toolchain
 * @param {Target} target
 * @param {string} seal
 * @returns {Record<string, string>}
 */
function searchVariables({ prefix }, target, seal) {
  if (target === 'native') {
    return { CMAKE_PREFIX_PATH: `${seal};${prefix}`, CMAKE_BUILD_RPATH: join(prefix, 'lib') };
  }
  const highway = join(buildDir, 'wasm/highway');
  return {
    CMAKE_FIND_ROOT_PATH: `${seal};${highway}`,
    CMAKE_PREFIX_PATH: `${seal};${highway}`,
    CMAKE_CXX_FLAGS: `${WASM_FLAGS} -isystem "${join(highway, 'include')}"`,
  };
}

/**
 * Configures a target's build folder, which also writes its compile_commands.json.
 * @param {Toolchain} toolchain
 * @param {Target} target
 * @returns {Promise<{ build: string, key: string }>}
 */
export async function ensureConfigured(toolchain, target) {
  const seal = await ensureSeal(toolchain, target);
  const build = join(buildDir, target);
  const variables = { CMAKE_EXPORT_COMPILE_COMMANDS: 'ON', ...searchVariables(toolchain, target, seal) };
  const key = fingerprint(root, toolchain.prefix, variables);
  await ensure({
    title: `Configuring the ${target} build`,
    state: join(buildDir, `steps/${target}-configure`),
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
 * @param {Target} target
 * @param {{ title: string, goal: string, outputs: string[] }} job `goal` is a CMake target.
 * @returns {Promise<void>}
 */
export async function ensureCompiled(toolchain, target, { title, goal, outputs }) {
  const { build, key } = await ensureConfigured(toolchain, target);
  const args = ['--build', build, '--parallel', `${availableParallelism()}`, '--target', goal];
  await ensure({
    title,
    state: join(buildDir, `steps/${target}-${goal}`),
    key: fingerprint(key, fingerprintFiles(root, [PROJECTS[target], 'shared/native'])),
    outputs,
    // Goals share a build folder, and two Ninjas in one folder corrupt it.
    work: (run) =>
      withLock(join(buildDir, `steps/${target}.lock`), () =>
        run(toolchain.bin('cmake'), args, { env: toolchain.env }),
      ),
  });
}
