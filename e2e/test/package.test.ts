import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { root } from '../../scripts/lib/paths.mjs';
import { layOutPackage } from '../../scripts/setup/package.mjs';
import { scratch } from '../../scripts/test/scratch.ts';

it('the package serves from a folder of its own, with no program on PATH', { timeout: 120_000 }, async () => {
  const folder = scratch();
  for (const name of ['bin', 'package.json'])
    cpSync(join(root, name), join(folder, name), { recursive: true });
  layOutPackage(join(folder, 'dist'));
  const sotto = (...args) => [
    process.execPath,
    [join(folder, 'bin/sotto.mjs'), ...args],
    { cwd: folder, env: {} },
  ];

  const native = join(folder, 'dist/build/native');
  for (const program of readdirSync(native).filter((name) => name !== 'lib')) {
    const libraries = execFileSync('ldd', [join(native, program)], { encoding: 'utf8' });
    expect(libraries).toContain(`${native}/lib/libhwy`);
    expect(libraries).not.toMatch(/not found|\.cache/);
  }

  const server = spawn(...sotto('serve', '--port', '0'));
  const ended = once(server, 'exit');
  onTestFinished(async () => void (server.kill() && (await ended)));
  const [banner] = await Promise.race([once(server.stdout, 'data'), once(server.stderr, 'data')]);
  expect(`${banner}`).toContain('Sotto is ready');
  const [url] = /http:\S+/.exec(banner);
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  expect(`${execFileSync(...sotto('verify', url))}`).toContain('unchanged');

  writeFileSync(
    join(folder, 'dist/built-for.json'),
    '{"platform":"linux","arch":"x64","nodeAbi":"1","nodeMajor":"4"}',
  );
  expect(() => execFileSync(...sotto('serve'))).toThrow('was built for Node 4');
});
