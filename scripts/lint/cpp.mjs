// Runs clang-format on all our C++, and clang-tidy on it as each target compiles it.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { filesUnder } from '../lib/fingerprint.mjs';
import { root } from '../lib/paths.mjs';
import { succeeds, UserError } from '../lib/process.mjs';
import { ensureConfigured, PROJECTS } from '../setup/cpp.mjs';
import { ensureClangTools, ensureToolchain } from '../setup/toolchain.mjs';

/** @typedef {import('../setup/cmake.mjs').Target} Target */

/** @returns {string[]} */
function ourFiles() {
  return [...Object.values(PROJECTS), 'shared/native']
    .flatMap((folder) => filesUnder(join(root, folder)))
    .filter((path) => /\.(cc|cpp|h|hpp)$/.test(path));
}

/**
 * What a target's compiler knows without being told, and clang-tidy doesn't: its platform and headers.
 * @param {import('../setup/toolchain.mjs').Toolchain} toolchain
 * @param {Target} target
 * @returns {string[]}
 */
function implicitFlags({ bin, env }, target) {
  /** @type {(program: string, flag: string) => string} */
  const ask = (program, flag) =>
    execFileSync(bin(program), [flag], { encoding: 'utf8', env: { ...process.env, ...env } }).trim();
  if (target === 'wasm') {
    // The back end's options are for other exceptions than ours, and clang-tidy generates no code.
    const frontEnd = ask('em++', '--cflags').replace(/-mllvm \S+/g, '');
    return frontEnd.split(' ').filter(Boolean);
  }
  if (process.platform !== 'linux') return [];
  return [
    `--sysroot=${ask('c++', '-print-sysroot')}`,
    `--gcc-install-dir=${dirname(ask('c++', '-print-libgcc-file-name'))}`,
    '-Wno-unknown-warning-option',
  ];
}

/** @returns {Promise<boolean>} */
export async function checkFormat() {
  return succeeds(join(await ensureClangTools(), 'clang-format'), ['--dry-run', '--Werror', ...ourFiles()]);
}

/**
 * @param {Target} target
 * @returns {Promise<boolean>}
 */
export async function checkTidy(target) {
  const tidy = join(await ensureClangTools(), 'clang-tidy');
  const toolchain = await ensureToolchain();
  const { build } = await ensureConfigured(toolchain, target);
  // A file added since the last build is not in the compilation database until CMake has run again.
  if (!(await succeeds(toolchain.bin('ninja'), ['--quiet', '-C', build, 'build.ninja'], toolchain.env)))
    return false;
  /** @type {{ file: string }[]} */
  const commands = JSON.parse(readFileSync(join(build, 'compile_commands.json'), 'utf8'));
  const queue = ourFiles().filter((path) => commands.some(({ file }) => file === path));
  if (queue.length === 0) throw new UserError(`The ${target} build compiles none of our files.`);
  console.error(`clang-tidy: ${queue.length} files (${target})`);

  // Without carets, Clang also leaves out its count of the warnings hidden in other people's headers.
  const flags = [...implicitFlags(toolchain, target), '-fno-caret-diagnostics'];
  const args = ['--quiet', '-p', build, ...flags.map((flag) => `--extra-arg=${flag}`)];
  let passed = true;
  const drain = async () => {
    for (let file = queue.pop(); file; file = queue.pop()) {
      if (!(await succeeds(tidy, [...args, file]))) passed = false;
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  return passed;
}
