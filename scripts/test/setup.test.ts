// What the set-up checks before it works: prerequisites, installed packages, and changed sources.

import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { fingerprintFiles } from '../lib/fingerprint.mjs';
import { root } from '../lib/paths.mjs';
import { packagesAreCurrent } from '../setup/packages.mjs';
import { missingPrerequisites } from '../setup/prerequisites.mjs';
import { scratch } from './scratch.ts';

describe('prerequisites', () => {
  const missing = (nodeVersion: string, client: string): string[] =>
    missingPrerequisites({ nodeVersion, platform: 'linux', searchPath: scratch({ npm: '', [client]: '' }) });

  it.each(['micromamba', 'mamba', 'conda'])('are met by %s', (client) => {
    expect(missing('20.19.0', client)).toEqual([]);
    expect(missing('22.0.0', client)).toEqual([]);
  });

  it.each(['18.20.4', '20.18.3'])('are not met by Node %s', (version) => {
    expect(missing(version, 'conda')).toEqual([
      expect.stringContaining(`Node 20.19 or later. This is ${version}`),
    ]);
  });

  describe('without a conda client', () => {
    const printing = (text) => `#!/bin/sh\necho '${text}'\n`;
    const SUITABLE = {
      'bin/npm': '',
      'bin/c++': printing('14'),
      'bin/emcc': printing('4.0.9'),
      'bin/cmake': printing('cmake version 3.31.6'),
      'bin/ninja': printing('1.12.1'),
      'bin/make': printing('GNU Make 4.4.1'),
      'bin/python3': printing('pip 25.1.1 from somewhere'),
      'include/hwy/base.h': '#define HWY_MAJOR 1\n#define HWY_MINOR 10\n',
      'include/hwy/highway.h': '',
      'include/gtest/gtest.h': '',
      'include/openssl/core.h': '',
    };
    const OLD = { ...SUITABLE, 'bin/emcc': printing('3.1.6'), 'bin/apt-get': '' };
    const on = (files, osRelease = '', isRoot = false) =>
      missingPrerequisites({
        nodeVersion: '20.19.0',
        platform: 'linux',
        searchPath: join(scratch(files), 'bin'),
        osRelease,
        isRoot,
      });

    it('are met by suitable compilers', () => expect(on(SUITABLE)).toEqual([]));

    it.each(['ID=debian\nVERSION_ID="13"', 'ID=debian', 'VERSION_ID="26.04"\nID=ubuntu'])(
      'are met by the packages of %j, which root can install and others are told of',
      (release) => {
        expect(on(OLD, release, true)).toEqual([]);
        expect(on(OLD, release)).toEqual([expect.stringMatching(/sudo apt-get install \S+ emscripten$/)]);
      },
    );

    it.each(['ID=debian\nVERSION_ID="12"', 'ID=ubuntu\nVERSION_ID="24.04"', 'ID=fedora\nVERSION_ID=42'])(
      'are not met by those of %j',
      (release) => expect(on(OLD, release, true)).toEqual([expect.stringContaining('A conda client')]),
    );
  });

  it.each(['sotto', 'dev', 'test', 'lint', 'bench'])(
    'are all named by %s.mjs before it does any work',
    (name) => {
      const { status, stdout, stderr } = spawnSync(process.execPath, [join(root, `scripts/${name}.mjs`)], {
        env: { PATH: scratch() },
        encoding: 'utf8',
      });
      expect([status, stdout]).toEqual([1, '']);
      expect(stderr).toMatch(
        /^\nSotto needs:\n {2}- npm.*\n {2}- A conda client.*micromamba, mamba or conda.*\n$/,
      );
    },
  );
});

describe('npm packages', () => {
  const lock = (packages: object): string => JSON.stringify({ packages });
  const wanted = {
    'package-lock.json': lock({
      '': {},
      'node_modules/a': { version: '1.0.0' },
      'node_modules/a-for-another-platform': { version: '1.0.0', optional: true },
    }),
  };
  const files = { 'node_modules/a/index.js': '' };
  const record = (version: string): Record<string, string> => ({
    'node_modules/.package-lock.json': lock({ 'node_modules/a': { version } }),
  });

  it.each([
    ['installed as locked', { ...files, ...record('1.0.0') }, true],
    ['at another version', { ...files, ...record('0.9.0') }, false],
    ['left by an interrupted install', files, false],
    ['deleted by hand', record('1.0.0'), false],
    ['new in the lock file', { 'node_modules/.package-lock.json': lock({}) }, false],
  ])('%s', (_, installed, isCurrent) => {
    expect(packagesAreCurrent(scratch({ ...wanted, ...installed }))).toBe(isCurrent);
  });
});

describe('the fingerprint of sources', () => {
  const of = (files: Record<string, string>): string => fingerprintFiles(scratch(files), ['app']);

  it('follows names and content, and not outputs or the place of the checkout', () => {
    const original = of({ 'app/a.ts': 'one' });
    expect(of({ 'app/a.ts': 'one', 'app/dist/a.js': 'built' })).toBe(original);
    expect(of({ 'app/a.ts': 'two' })).not.toBe(original);
    expect(of({ 'app/b.ts': 'one' })).not.toBe(original);
  });
});
