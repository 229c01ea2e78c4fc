// Compiles better-sqlite3's native addon, once per version and Node ABI, and puts it where the package looks.
//
// Its prebuilt binaries are downloaded from outside npm, where the lock file's hashes don't reach.

import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { cacheDir, findProgram, root } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensure } from '../lib/step.mjs';

const ADDON = 'build/Release/better_sqlite3.node';

/** @returns {string} The node-gyp that comes with npm. */
function findNodeGyp() {
  const npm = findProgram(['npm']);
  const path = [
    process.env.npm_config_node_gyp,
    npm && join(realpathSync(npm), '../../node_modules/node-gyp/bin/node-gyp.js'),
  ].find((candidate) => candidate && existsSync(candidate));
  if (!path) throw new UserError("Could not find npm's node-gyp. Run this through npm, as in `npm start`.");
  return path;
}

/**
 * @param {import('../lib/step.mjs').Run} run
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @param {string} cwd A copy of the package.
 * @returns {Promise<void>}
 */
async function compile(run, { bin, env }, cwd) {
  // Most installations of Node carry their headers. For the others, node-gyp downloads them.
  const nodePrefix = join(realpathSync(process.execPath), '../..');
  const headers = existsSync(join(nodePrefix, 'include/node/node.h')) ? [`--nodedir=${nodePrefix}`] : [];
  await run(process.execPath, [findNodeGyp(), 'rebuild', '--release', '--jobs=max', ...headers], {
    cwd,
    env: {
      ...env,
      CC: bin('cc'),
      CXX: bin('c++'),
      NODE_GYP_FORCE_PYTHON: bin('python'),
      // SQLite compiles much sooner than at the package's -O3.
      CFLAGS: '-O2',
      // Node has already loaded the system's C++ library, which may be older than our compiler's.
      LDFLAGS: process.platform === 'linux' ? '-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL' : '',
    },
  });
  await run(process.execPath, ['-e', `require(${JSON.stringify(join(cwd, ADDON))})`]);
}

/**
 * Needs the npm packages.
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @returns {Promise<void>}
 */
export async function ensureSqlite(toolchain) {
  const manifest = createRequire(join(root, 'coordinator/package.json')).resolve(
    'better-sqlite3/package.json',
  );
  const { version } = JSON.parse(readFileSync(manifest, 'utf8'));
  const key = `${version}-abi${process.versions.modules}-${process.platform}-${process.arch}`;
  const state = join(cacheDir, `better-sqlite3-${key}`);
  const cached = `${state}.node`;
  await ensure({
    title: 'Compiling SQLite (once)',
    state,
    key,
    outputs: [cached],
    async work(run) {
      const work = `${state}.work`;
      rmSync(work, { recursive: true, force: true });
      cpSync(dirname(manifest), work, { recursive: true });
      await compile(run, toolchain, work);
      renameSync(join(work, ADDON), cached);
      rmSync(work, { recursive: true });
    },
  });

  const installed = join(dirname(manifest), ADDON);
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(cached))) return;
  // Renamed into place, since a running server may have the old file mapped.
  mkdirSync(dirname(installed), { recursive: true });
  copyFileSync(cached, `${installed}.${process.pid}`);
  renameSync(`${installed}.${process.pid}`, installed);
}
