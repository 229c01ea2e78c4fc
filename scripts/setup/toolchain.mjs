// The pinned programs from conda-forge. Each set has its own prefix in the cache, named after its pins.
// Without a conda client, the system's own programs stand in.

import { existsSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fingerprint } from '../lib/fingerprint.mjs';
import { cacheDir, findProgram } from '../lib/paths.mjs';
import { ensure } from '../lib/step.mjs';
import { CONDA_CLIENTS } from './prerequisites.mjs';
import { ensureSystemProgram, ensureSystemToolchain } from './system-tools.mjs';

const COMPILERS = [
  'emscripten=4.0.9',
  'cxx-compiler=2.0',
  'cmake=4.4',
  'ninja=1.13',
  'make=4',
  'pip',
  'libhwy=1.4',
  'openssl=3',
  'gtest=1.18',
];
/** Emscripten's package brings binaryen 117, which lacks options that it passes at -O3. */
const BINARYEN = ['binaryen=121'];
/**
 * Apart from the compilers, since together the solver falls back to an old Emscripten. From 22 on, clang-tidy
 * passes over system headers, where it would spend most of its time. Clang brings the built-in headers.
 */
const CLANG_TOOLS = ['clang-tools=22.1', 'clang=22.1'];
const SPEECH = ['flite=2.3'];
/** Only the GPL builds have x264. */
const FFMPEG = ['ffmpeg=9.*=gpl*'];
const GNUPG = ['gnupg=2'];

/** @type {Record<string, string[]>} By program, where they are not named after it. */
const DEBIAN_PACKAGES = { 'clang-tidy': ['clang-tidy', 'clang-format'] };

/** @type {(name: string, packages: readonly string[]) => { key: string, prefix: string }} */
function placeOf(name, packages) {
  const key = fingerprint(packages, process.platform, process.arch);
  return { key, prefix: join(cacheDir, `${name}-${key}`) };
}

/** @type {(prefix: string) => boolean} */
const isByConda = (prefix) => existsSync(`${prefix}.done`) || findProgram(CONDA_CLIENTS) !== undefined;

/**
 * @param {string} name
 * @param {string} title
 * @param {readonly string[]} packages
 * @param {string} program One that the packages provide.
 * @returns {Promise<string>} The prefix.
 */
async function condaPrefix(name, title, packages, program) {
  const { key, prefix } = placeOf(name, packages);
  if (!isByConda(prefix)) return ensureSystemProgram(program, DEBIAN_PACKAGES[program] ?? [program]);
  await ensure({
    title,
    state: prefix,
    key,
    outputs: [join(prefix, 'bin', program)],
    async work(run) {
      // A half-made prefix can't be trusted. The client keeps its downloads, so little is lost.
      rmSync(prefix, { recursive: true, force: true });
      const channel = ['--channel', 'conda-forge', '--override-channels'];
      await run(findProgram(CONDA_CLIENTS) ?? 'conda', [
        'create',
        '--yes',
        '--prefix',
        prefix,
        ...channel,
        ...packages,
      ]);
    },
  });
  return prefix;
}

/**
 * @typedef {object} Toolchain
 * @property {string} prefix Where Highway and GoogleTest are.
 * @property {string} key It changes when any of its programs does.
 * @property {(name: string) => string} bin The path of one of its programs.
 * @property {NodeJS.ProcessEnv} env What its programs need added to the environment.
 */

/** @returns {Promise<Toolchain>} */
export async function ensureToolchain() {
  if (!isByConda(placeOf('compilers', COMPILERS).prefix)) return ensureSystemToolchain();
  const prefix = await condaPrefix('compilers', 'Installing the compilers (600 MB, once)', COMPILERS, 'emcc');
  const binaryen = await condaPrefix('binaryen', 'Installing the wasm optimiser', BINARYEN, 'wasm-opt');
  return {
    prefix,
    key: prefix,
    bin: (name) => join(prefix, 'bin', name),
    env: { PATH: [join(prefix, 'bin'), process.env.PATH].join(delimiter), EM_BINARYEN_ROOT: binaryen },
  };
}

/** @returns {Promise<string>} The folder that holds clang-format and clang-tidy. */
export async function ensureClangTools() {
  return join(
    await condaPrefix('clang-tools', 'Installing the C++ linters', CLANG_TOOLS, 'clang-tidy'),
    'bin',
  );
}

/** @returns {Promise<string>} The path of Flite, which speaks for the tests. */
export async function ensureFlite() {
  return join(await condaPrefix('speech', 'Installing the speech synthesiser', SPEECH, 'flite'), 'bin/flite');
}

/** @returns {Promise<string>} The path of ffmpeg. */
export async function installFfmpeg() {
  return join(await condaPrefix('ffmpeg', 'Installing ffmpeg', FFMPEG, 'ffmpeg'), 'bin/ffmpeg');
}

/** @returns {Promise<string>} The path of GnuPG, with which the tests exchange mail. One on PATH is preferred. */
export async function ensureGnupg() {
  const found = findProgram(['gpg-agent']) && findProgram(['gpg']);
  return found ?? join(await condaPrefix('gnupg', 'Installing GnuPG', GNUPG, 'gpg'), 'bin/gpg');
}
