// The few things that the set-up can't install itself, checked before any work starts.

import { existsSync, readFileSync } from 'node:fs';
import { findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { aptCommand, hasSuitablePackages, isAtLeast, unmetNeeds } from './system-tools.mjs';

export const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
const OLDEST_NODE = '20.19';
const OS_RELEASE = '/etc/os-release';

/**
 * @typedef {object} Machine
 * @property {string} nodeVersion
 * @property {string} platform
 * @property {string} searchPath
 * @property {string} [osRelease] The text of /etc/os-release.
 * @property {boolean} [isRoot]
 */

/**
 * @param {Machine} machine
 * @returns {string | undefined} What to do, if there is no way to compilers.
 */
function wayToCompilers({ searchPath, osRelease = '', isRoot }) {
  if (findProgram(CONDA_CLIENTS, searchPath)) return undefined;
  const packages = unmetNeeds(searchPath).map(({ debian }) => debian);
  if (packages.length === 0) return undefined;
  if (findProgram(['apt-get'], searchPath) && hasSuitablePackages(osRelease))
    return isRoot ? undefined : `Compilers. Install them with: ${aptCommand(packages)}`;
  return (
    'A conda client on PATH, to fetch the compilers: micromamba, mamba or conda. ' +
    'micromamba is a single file and needs no root; see https://mamba.readthedocs.io.'
  );
}

/**
 * What is missing, each with what to do about it.
 * @param {Machine} machine
 * @returns {string[]}
 */
export function missingPrerequisites(machine) {
  const { nodeVersion, platform, searchPath } = machine;
  if (platform === 'win32') return ['A Unix system. On Windows, run Sotto inside WSL.'];
  const missing = [];
  if (!isAtLeast(nodeVersion, OLDEST_NODE))
    missing.push(`Node ${OLDEST_NODE} or later. This is ${nodeVersion}: upgrade it.`);
  if (!findProgram(['npm'], searchPath)) missing.push('npm, on PATH. It comes with Node.');
  const instruction = wayToCompilers(machine);
  return instruction ? [...missing, instruction] : missing;
}

/** @returns {void} */
export function checkPrerequisites() {
  const missing = missingPrerequisites({
    nodeVersion: process.versions.node,
    platform: process.platform,
    searchPath: process.env.PATH ?? '',
    osRelease: existsSync(OS_RELEASE) ? readFileSync(OS_RELEASE, 'utf8') : '',
    isRoot: process.getuid?.() === 0,
  });
  if (missing.length > 0) {
    throw new UserError(['Sotto needs:', ...missing.map((line) => `  - ${line}`)].join('\n'));
  }
}
