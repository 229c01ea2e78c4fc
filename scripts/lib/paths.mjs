// Where things are: the checkout, its build folder, the cache, and programs on PATH.

import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = resolve(fileURLToPath(import.meta.url), '../../..');
export const buildDir = join(root, 'build');

/** Holds what is slow to make and the same for every checkout. It is always safe to delete. */
export const cacheDir = resolve(
  process.env.SOTTO_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sotto'),
);

/**
 * @param {string} path
 * @returns {boolean}
 */
export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * The full path of the first of `names` that is on the search path.
 * @param {readonly string[]} names In order of preference.
 * @param {string} [searchPath]
 * @returns {string | undefined}
 */
export function findProgram(names, searchPath = process.env.PATH ?? '') {
  const folders = searchPath.split(delimiter).filter(Boolean);
  return names.flatMap((name) => folders.map((folder) => resolve(folder, name))).find(isExecutable);
}

/**
 * A command that one of our npm packages provides.
 * @param {string} name
 * @returns {string}
 */
export function npmBin(name) {
  return join(root, 'node_modules', '.bin', name);
}
