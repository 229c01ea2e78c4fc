// The npm packages. Their install scripts never run: the one native addon is compiled by sqlite.mjs.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildDir, root } from '../lib/paths.mjs';
import { ensure } from '../lib/step.mjs';

/** @typedef {Record<string, { version?: string, integrity?: string, optional?: boolean }>} LockedPackages */

/**
 * Whether node_modules holds what the lock file asks for. It goes by npm's own record, which npm writes
 * last, so an install by hand counts and an interrupted one doesn't.
 * @param {string} checkout
 * @returns {boolean}
 */
export function packagesAreCurrent(checkout) {
  /** @type {(path: string) => LockedPackages} */
  const read = (path) => JSON.parse(readFileSync(join(checkout, path), 'utf8')).packages;
  /** @type {LockedPackages} */
  let installed;
  try {
    installed = read('node_modules/.package-lock.json');
  } catch {
    return false;
  }
  return Object.entries(read('package-lock.json')).every(([path, wanted]) => {
    if (!path.includes('node_modules/')) return true;
    const found = installed[path];
    // Optional packages are mostly binaries for other platforms.
    if (!found) return wanted.optional === true;
    return found.version === wanted.version && existsSync(join(checkout, path));
  });
}

/** @returns {Promise<void>} */
export function ensurePackages() {
  return ensure({
    title: 'Installing npm packages',
    state: join(buildDir, 'steps/packages'),
    key: '',
    outputs: [join(root, 'node_modules')],
    isCurrent: () => packagesAreCurrent(root),
    // `npm run -s` hands its silence down, which would leave the log empty on failure.
    work: (run) => run('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=warn'], { cwd: root }),
  });
}
