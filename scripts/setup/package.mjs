// Lays out in dist/ all that the built product needs to run, at the paths that it has in a checkout.
//
// The npm packages go in as they are locked and installed here, with SQLite's addon, and the native programs with
// their libraries. So installing the package fetches nothing, runs no script and needs no compiler.

import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { buildDir, root } from '../lib/paths.mjs';

/** The C library is the one part that must be the machine's own. */
const OF_THE_SYSTEM = /^(ld-linux.*|lib(c|m|dl|rt|pthread))\.so/;
/** Inside npm packages: what only compiles an addon, is for other systems, or would make npm leave files out. */
const UNNEEDED =
  /\/better-sqlite3\/(deps|src)$|\/packager-(osx|win)[^/]*$|\.(map|d\.[cm]?ts)$|\/\.(npm|git)ignore$/;

/**
 * The folders of the npm packages that a workspace needs to run, found as Node would find them.
 * @param {string} folder
 * @param {Set<string>} found
 * @returns {Set<string>}
 */
function packagesOf(folder, found = new Set()) {
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })) {
    if (name.startsWith('@sotto/')) {
      packagesOf(join(root, basename(name)), found);
      continue;
    }
    let above = folder;
    while (above !== root && !existsSync(join(above, 'node_modules', name))) above = dirname(above);
    const path = join(above, 'node_modules', name);
    if (existsSync(path) && !found.has(path)) packagesOf(path, found.add(path));
  }
  return found;
}

/**
 * @param {string} program
 * @returns {string[]}
 */
function librariesOf(program) {
  const listed = execFileSync('ldd', [program], { encoding: 'utf8' }).matchAll(/=> (\/.*) \(0x/g);
  return [...listed].map(([, path = '']) => path).filter((path) => !OF_THE_SYSTEM.test(basename(path)));
}

/**
 * Needs the whole product to be built.
 * @param {string} [target]
 * @returns {void}
 */
export function layOutPackage(target = join(root, 'dist')) {
  /** @type {(path: string, filter?: (path: string) => boolean) => void} */
  const take = (path, filter = () => true) =>
    cpSync(path, join(target, relative(root, path)), { recursive: true, dereference: true, filter });
  rmSync(target, { recursive: true, force: true });

  for (const folder of ['coordinator/dist', 'web-client/dist', 'wasm/dist']) take(join(root, folder));
  for (const folder of packagesOf(join(root, 'coordinator')))
    take(folder, (path) => path !== join(folder, 'node_modules') && !UNNEEDED.test(path));

  const native = join(buildDir, 'native');
  for (const program of ['sotto-worker', 'sotto-video-worker'].map((name) => join(native, name))) {
    take(program);
    for (const library of librariesOf(program))
      cpSync(library, join(target, 'build/native/lib', basename(library)), { dereference: true });
  }

  const { platform, arch, versions } = process;
  const builtFor = { platform, arch, nodeAbi: versions.modules, nodeMajor: versions.node.split('.')[0] };
  writeFileSync(join(target, 'built-for.json'), `${JSON.stringify(builtFor)}\n`);
}
