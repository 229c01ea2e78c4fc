/** The built command, as a process. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from './connections/client.ts';
import { scratch } from './support.ts';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

function run(...args) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd: scratch() });
  onTestFinished(() => void child.kill());
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (data) => {
      output[name] += data;
    });
  }
  return { child, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

test.each([
  [['--help'], 0, 'stdout', /serve/],
  [['serve', '--help'], 0, 'stdout', /--tls-cert <file>[\s\S]*Examples/],
  [[], 2, 'stderr', /Usage/],
  [['serve', '--prot', '1'], 2, 'stderr', /unknown option '--prot'/],
  [['serve', '--port', 'x'], 2, 'stderr', /--port must be/],
  [
    ['serve', '--port', '0', '--tls-cert', 'a', '--tls-key', 'b'],
    1,
    'stderr',
    /^error: can't read --tls-cert.*\n$/,
  ],
])('%j exits with %d', async (args, code, stream, text) => {
  expect(await run(...args).ended).toMatchObject({ code, [stream]: expect.stringMatching(text) });
});

test('a port in use is named in one line', async () => {
  const holder = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void holder.close());
  await once(holder, 'listening');
  const { port } = holder.address();
  const stderr = expect.stringMatching(new RegExp(`^error: port ${port} is in use.*--port\n$`));
  expect(await run('serve', '--port', `${port}`).ended).toEqual({ code: 1, stdout: '', stderr });
});

test('SIGTERM tells the clients, and exits with 0', async () => {
  const { child, ended } = run('serve', '--port', '0', '--no-echo');
  const [banner] = await once(child.stdout, 'data');
  const client = await Client.join({ url: /http:\S+/.exec(banner)[0] });
  child.kill('SIGTERM');
  expect(await client.closed).toEqual({ code: 1001, reason: 'the server is restarting' });
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});
