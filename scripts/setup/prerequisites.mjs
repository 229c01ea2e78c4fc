// The few things that the set-up can't install itself, checked before any work starts.

import { findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';

export const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
const OLDEST_NODE = { major: 20, minor: 19 };

/**
 * What is missing, each with what to do about it.
 * @param {{ nodeVersion: string, platform: string, searchPath: string }} machine
 * @returns {string[]}
 */
export function missingPrerequisites({ nodeVersion, platform, searchPath }) {
  if (platform === 'win32') return ['A Unix system. On Windows, run Sotto inside WSL.'];
  const missing = [];
  const [major = 0, minor = 0] = nodeVersion.split('.').map(Number);
  if (major < OLDEST_NODE.major || (major === OLDEST_NODE.major && minor < OLDEST_NODE.minor)) {
    missing.push(
      `Node ${OLDEST_NODE.major}.${OLDEST_NODE.minor} or later. This is ${nodeVersion}: upgrade it.`,
    );
  }
  if (!findProgram(['npm'], searchPath)) missing.push('npm, on PATH. It comes with Node.');
  if (!findProgram(CONDA_CLIENTS, searchPath)) {
    missing.push(
      'A conda client on PATH, to fetch the compilers: micromamba, mamba or conda. ' +
        'micromamba is a single file and needs no root; see https://mamba.readthedocs.io.',
    );
  }
  return missing;
}

/** @returns {void} */
export function checkPrerequisites() {
  const missing = missingPrerequisites({
    nodeVersion: process.versions.node,
    platform: process.platform,
    searchPath: process.env.PATH ?? '',
  });
  if (missing.length > 0) {
    throw new UserError(['Sotto needs:', ...missing.map((line) => `  - ${line}`)].join('\n'));
  }
}
