// Takes one folder out of a pinned PyPI source package, for C and C++ libraries whose source no registry
// offers by itself. None of the package's own code is run.

import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fingerprint } from '../lib/fingerprint.mjs';
import { cacheDir } from '../lib/paths.mjs';
import { ensure } from '../lib/step.mjs';

/** `pip download` asks a package's build backend for its metadata. This one runs none of the package's code. */
const INERT_BACKEND = `import os, shutil

def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    name = "package.dist-info"
    os.makedirs(os.path.join(metadata_directory, name))
    shutil.copy("PKG-INFO", os.path.join(metadata_directory, name, "METADATA"))
    return name
`;

/**
 * @typedef {object} PackagedSource
 * @property {string} name Starts the name of its folder in the cache.
 * @property {string} title
 * @property {string} requirement As pip reads it, with a hash. The package must be built by setuptools.
 * @property {string} folder Its path within the package.
 * @property {string} file One that the folder holds.
 */

/**
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @param {PackagedSource} source
 * @returns {Promise<{ path: string, key: string }>}
 */
export async function ensurePackagedSource({ bin, env }, { name, title, requirement, folder, file }) {
  const key = fingerprint(requirement);
  const path = join(cacheDir, `${name}-source-${key}`);
  await ensure({
    title,
    state: path,
    key,
    outputs: [join(path, file)],
    async work(run) {
      const cwd = `${path}.work`;
      for (const stale of [path, cwd]) rmSync(stale, { recursive: true, force: true });
      mkdirSync(join(cwd, 'backend/setuptools'), { recursive: true });
      writeFileSync(join(cwd, 'backend/setuptools/__init__.py'), '');
      writeFileSync(join(cwd, 'backend/setuptools/build_meta.py'), INERT_BACKEND);
      writeFileSync(join(cwd, 'requirements.txt'), `${requirement}\n`);
      const sourceOnly = ['--no-deps', '--no-binary', ':all:', '--no-build-isolation', '--require-hashes'];
      await run(
        bin('python'),
        ['-m', 'pip', 'download', ...sourceOnly, '-r', 'requirements.txt', '-d', 'download'],
        {
          cwd,
          env: { ...env, PYTHONPATH: join(cwd, 'backend') },
        },
      );
      const [archive = ''] = readdirSync(join(cwd, 'download'));
      await run(bin('cmake'), ['-E', 'tar', 'xf', join('download', archive)], { cwd });
      renameSync(join(cwd, archive.replace(/\.tar\.gz$/, ''), folder), path);
      rmSync(cwd, { recursive: true });
    },
  });
  return { path, key };
}
