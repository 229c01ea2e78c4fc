// Installs or unpacks Debian's or Ubuntu's packages.

import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../lib/paths.mjs';

const env = { DEBIAN_FRONTEND: 'noninteractive' };

/** @returns {boolean} */
export function hasApt() {
  return findProgram(['apt-get']) !== undefined;
}

/** @returns {boolean} */
export function canInstall() {
  return process.getuid?.() === 0 && hasApt();
}

/**
 * Needs `canInstall`.
 * @param {import('../lib/step.mjs').Run} run
 * @param {readonly string[]} packages
 * @returns {Promise<void>}
 */
export async function aptInstall(run, packages) {
  await run('apt-get', ['update'], { env });
  await run('apt-get', ['install', '--yes', '--no-install-recommends', ...packages], { env });
}

/**
 * Puts one package's files in `folder`. That needs no root, and starts no service.
 * @param {import('../lib/step.mjs').Run} run
 * @param {string} name
 * @param {string} folder
 * @returns {Promise<void>}
 */
export async function aptUnpack(run, name, folder) {
  const cwd = `${folder}.partial`;
  for (const path of [folder, cwd]) rmSync(path, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  if (canInstall()) await run('apt-get', ['update'], { env });
  await run('apt-get', ['download', name], { cwd, env });
  await run('dpkg-deb', ['--extract', ...readdirSync(cwd), 'files'], { cwd });
  renameSync(join(cwd, 'files'), folder);
  rmSync(cwd, { recursive: true });
}
