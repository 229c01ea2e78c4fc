// Short hashes of a step's inputs, by which the set-up knows what is up to date.

import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';

/** Folders that hold outputs or other people's files, never inputs. */
const SKIPPED = new Set(['node_modules', 'dist', 'build', 'test-results', 'playwright-report', '.git']);

/**
 * @param {...unknown} values Anything that JSON can hold.
 * @returns {string}
 */
export function fingerprint(...values) {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 12);
}

/**
 * Every source file at or under `path`, in a fixed order. A missing path has none.
 * @param {string} path
 * @returns {string[]}
 */
export function filesUnder(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return [];
  if (!stats.isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => !SKIPPED.has(name))
    .sort()
    .flatMap((name) => filesUnder(join(path, name)));
}

/**
 * Changes when a file under one of `paths` is added, removed, renamed or edited. It goes by content, so
 * a fresh clone or a switch of branches and back doesn't change it.
 * @param {string} base
 * @param {readonly string[]} paths Relative to `base`.
 * @returns {string}
 */
export function fingerprintFiles(base, paths) {
  const files = paths.flatMap((path) => filesUnder(resolve(base, path)));
  return fingerprint(
    files.map((file) => [
      relative(base, file),
      createHash('sha256').update(readFileSync(file)).digest('hex'),
    ]),
  );
}
