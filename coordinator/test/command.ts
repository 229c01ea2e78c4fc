/** The built command, as a process that lasts no longer than its test. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { scratch } from './support.ts';

export const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

export function runWith(variables, ...args) {
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd: scratch(),
    env: { ...process.env, ...variables },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (data) => {
      output[name] += data;
    });
  }
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  return { child, output, ended };
}

export const run = (...args) => runWith({}, ...args);

export async function runServer(...flags) {
  const server = run('serve', '--port', '0', '--no-echo', ...flags);
  const failed = server.ended.then(({ stderr }) => [stderr]);
  const [banner] = await Promise.race([once(server.child.stdout, 'data'), failed]);
  const url = /ready at (\S+)/.exec(banner)?.[1];
  if (!url) throw new Error(`${banner}`);
  return { ...server, url };
}
