// Where there is no conda client: the compilers that are on the machine, or else Debian's or Ubuntu's packages.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { buildDir, findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';
import { aptInstall, canInstall } from './apt.mjs';

/**
 * @typedef {object} Need
 * @property {string} name
 * @property {string} least The oldest version that will do.
 * @property {string} debian Its package.
 * @property {(searchPath: string) => string | undefined} version Of the one on this machine.
 */

/** The first releases whose Emscripten and Highway are new enough. */
const OLDEST_RELEASE = /** @type {Record<string, string>} */ ({ debian: '13', ubuntu: '25.04' });

/** @type {(program: string, ...args: string[]) => Need['version']} */
const printedBy =
  (program, ...args) =>
  (searchPath) => {
    const path = findProgram([program], searchPath);
    const { status, stdout } = path ? spawnSync(path, args, { encoding: 'utf8' }) : {};
    return status === 0 ? /\d+(\.\d+)*/.exec(stdout ?? '')?.[0] : undefined;
  };

/**
 * The installation prefix that has a header. CMake looks in the same places.
 * @param {string} header
 * @param {string} searchPath
 * @returns {string | undefined}
 */
function prefixWith(header, searchPath) {
  const given = (process.env.CMAKE_PREFIX_PATH ?? '').split(delimiter).filter(Boolean);
  const beside = searchPath.split(delimiter).filter(Boolean).map(dirname);
  return [...given, ...beside].find((prefix) => existsSync(join(prefix, 'include', header)));
}

/** @type {Need['version']} */
function highwayVersion(searchPath) {
  const prefix = prefixWith('hwy/highway.h', searchPath);
  if (!prefix) return undefined;
  const text = ['base.h', 'highway.h'].map((name) => readFileSync(join(prefix, 'include/hwy', name))).join();
  return ['MAJOR', 'MINOR'].map((part) => new RegExp(`#define HWY_${part} (\\d+)`).exec(text)?.[1]).join('.');
}

/** @type {(header: string) => Need['version']} */
const presenceOf = (header) => (searchPath) => prefixWith(header, searchPath) && '0';

/** @type {readonly Need[]} */
const NEEDS = [
  { name: 'c++', least: '12', debian: 'g++', version: printedBy('c++', '-dumpversion') },
  { name: 'Emscripten', least: '3.1.69', debian: 'emscripten', version: printedBy('emcc', '-dumpversion') },
  { name: 'CMake', least: '3.24', debian: 'cmake', version: printedBy('cmake', '--version') },
  { name: 'Ninja', least: '1.10', debian: 'ninja-build', version: printedBy('ninja', '--version') },
  { name: 'make', least: '0', debian: 'make', version: printedBy('make', '--version') },
  {
    name: 'pip',
    least: '22',
    debian: 'python3-pip',
    version: printedBy('python3', '-m', 'pip', '--version'),
  },
  { name: 'Highway', least: '1.2', debian: 'libhwy-dev', version: highwayVersion },
  { name: 'OpenSSL', least: '0', debian: 'libssl-dev', version: presenceOf('openssl/core.h') },
  { name: 'GoogleTest', least: '0', debian: 'libgtest-dev', version: presenceOf('gtest/gtest.h') },
];

/** @type {(version: string | undefined, least: string) => boolean} */
export const isAtLeast = (version, least) =>
  version !== undefined && version.localeCompare(least, 'en', { numeric: true }) >= 0;

/** @type {Map<string, (string | undefined)[]>} Asking takes a second, and many steps ask. */
const versionsByPath = new Map();

/** @type {(searchPath: string) => (string | undefined)[]} */
function versionsOn(searchPath) {
  const versions = versionsByPath.get(searchPath) ?? NEEDS.map(({ version }) => version(searchPath));
  versionsByPath.set(searchPath, versions);
  return versions;
}

/**
 * @param {string} searchPath
 * @returns {Need[]} Those that are missing or too old.
 */
export function unmetNeeds(searchPath) {
  const versions = versionsOn(searchPath);
  return NEEDS.filter(({ least }, index) => !isAtLeast(versions[index], least));
}

/**
 * @param {string} osRelease The text of /etc/os-release.
 * @returns {boolean}
 */
export function hasSuitablePackages(osRelease) {
  /** @type {(name: string) => string | undefined} */
  const field = (name) => new RegExp(`^${name}="?([^"\\n]*)`, 'm').exec(osRelease)?.[1];
  const oldest = OLDEST_RELEASE[field('ID') ?? ''];
  // Debian's testing and unstable have no number.
  return oldest !== undefined && isAtLeast(field('VERSION_ID') ?? oldest, oldest);
}

/** @type {(packages: readonly string[]) => string} */
export const aptCommand = (packages) => `sudo apt-get install --no-install-recommends ${packages.join(' ')}`;

/**
 * @param {readonly string[]} packages
 * @param {() => boolean} isThere
 * @returns {Promise<void>}
 */
async function install(packages, isThere) {
  if (isThere()) return;
  if (!canInstall())
    throw new UserError(`Sotto needs more programs. On Debian or Ubuntu, run: ${aptCommand(packages)}`);
  await ensure({
    title: `No conda client is on PATH, so installing with apt-get: ${packages.join(' ')}`,
    state: join(buildDir, 'steps/apt'),
    key: '',
    outputs: [],
    isCurrent: isThere,
    async work(run) {
      await aptInstall(run, packages);
      versionsByPath.clear();
    },
  });
}

/** @returns {Promise<import('./toolchain.mjs').Toolchain>} */
export async function ensureSystemToolchain() {
  const searchPath = process.env.PATH ?? '';
  const packages = unmetNeeds(searchPath).map(({ debian }) => debian);
  await install(packages, () => unmetNeeds(searchPath).length === 0);
  const [old] = unmetNeeds(searchPath);
  if (old)
    throw new UserError(`Sotto needs ${old.name} ${old.least} or later, but an older one is first on PATH.`);
  const prefix = prefixWith('hwy/highway.h', searchPath) ?? '';
  return {
    prefix,
    key: [prefix, ...versionsOn(searchPath)].join(),
    bin: (name) => findProgram([name === 'python' ? 'python3' : name]) ?? name,
    env: {},
  };
}

/**
 * @param {string} program
 * @param {readonly string[]} packages Debian's, which provide it.
 * @returns {Promise<string>} The prefix whose `bin` has it.
 */
export async function ensureSystemProgram(program, packages) {
  await install(packages, () => findProgram([program]) !== undefined);
  return dirname(dirname(findProgram([program]) ?? ''));
}
