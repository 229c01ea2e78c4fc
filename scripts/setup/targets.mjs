// Everything that the set-up can build, by name. Each target first makes sure of what it needs.

import { join } from 'node:path';
import { buildDir, root } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { ensureCoordinatorBundle, ensureWebBundle } from './bundles.mjs';
import { ensureCompiled } from './cpp.mjs';
import { ensureFfmpeg } from './ffmpeg.mjs';
import { ensurePackages } from './packages.mjs';
import { checkPrerequisites } from './prerequisites.mjs';
import { ensureSqlite } from './sqlite.mjs';
import { ensureFlite, ensureToolchain } from './toolchain.mjs';

/** @type {Record<string, { needs: string[], make: () => Promise<unknown> }>} */
const TARGETS = {
  packages: { needs: [], make: ensurePackages },
  sqlite: { needs: ['packages'], make: async () => ensureSqlite(await ensureToolchain()) },
  native: {
    needs: [],
    make: async () =>
      ensureCompiled(await ensureToolchain(), 'native', {
        title: 'Compiling the worker',
        goal: 'sotto-worker',
        outputs: [join(buildDir, 'native/sotto-worker'), join(buildDir, 'native/sotto-video-worker')],
      }),
  },
  'native-tests': {
    needs: ['native'],
    make: async () =>
      ensureCompiled(await ensureToolchain(), 'native', {
        title: 'Compiling the C++ tests',
        goal: 'sotto-tests',
        outputs: [join(buildDir, 'native/sotto-tests')],
      }),
  },
  'native-bench': {
    needs: ['native'],
    make: async () =>
      ensureCompiled(await ensureToolchain(), 'native', {
        title: "Compiling the benchmark's yardsticks",
        goal: 'sotto-bench',
        outputs: [join(buildDir, 'native/sotto-scalar-worker'), join(buildDir, 'native/sotto-peak')],
      }),
  },
  sanitized: {
    needs: [],
    make: async () =>
      ensureCompiled(await ensureToolchain(), 'sanitized', {
        title: 'Compiling the workers with ASan and UBSan',
        goal: 'sotto-worker',
        outputs: [join(buildDir, 'sanitized/sotto-worker')],
      }),
  },
  'sanitized-tests': {
    needs: [],
    make: async () =>
      ensureCompiled(await ensureToolchain(), 'sanitized', {
        title: 'Compiling the C++ tests with ASan and UBSan',
        goal: 'sotto-tests',
        outputs: [join(buildDir, 'sanitized/sotto-tests')],
      }),
  },
  wasm: {
    needs: [],
    make: async () =>
      ensureCompiled(await ensureToolchain(), 'wasm', {
        title: 'Compiling the wasm module',
        goal: 'all',
        outputs: [join(root, 'wasm/dist/sotto.mjs'), join(root, 'wasm/dist/sotto.wasm')],
      }),
  },
  web: { needs: ['packages', 'wasm'], make: ensureWebBundle },
  coordinator: { needs: ['packages', 'wasm'], make: ensureCoordinatorBundle },
  ffmpeg: { needs: [], make: ensureFfmpeg },
  speech: { needs: [], make: ensureFlite },
};

/** What `sotto serve` needs besides the page. */
export const SERVER = ['packages', 'sqlite', 'native', 'wasm', 'coordinator', 'ffmpeg'];
export const PRODUCT = [...SERVER, 'web'];

/**
 * Brings the named targets up to date, one at a time: the compilers already use every core.
 * @param {readonly string[]} names
 * @returns {Promise<void>}
 */
export async function build(names) {
  checkPrerequisites();
  /** @type {Set<() => Promise<unknown>>} */
  const inOrder = new Set();
  /** @type {(name: string) => void} */
  const add = (name) => {
    const target = Object.hasOwn(TARGETS, name) ? TARGETS[name] : undefined;
    if (!target)
      throw new UserError(`No target "${name}". The targets are: ${Object.keys(TARGETS).join(', ')}.`);
    target.needs.forEach(add);
    inOrder.add(target.make);
  };
  names.forEach(add);
  for (const make of inOrder) await make();
}
