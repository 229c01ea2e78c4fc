/** The built command, as a process. */
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { run, runServer, runWith } from './command.ts';
import { Client } from './connections/client.ts';
import { scratch } from './support.ts';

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
  const { child, ended, url } = await runServer();
  const client = await Client.join({ url });
  child.kill('SIGTERM');
  expect(await client.closed).toEqual({ code: 1001, reason: 'the server is restarting' });
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('while it drains, those online are served and nobody joins, until a second signal', async () => {
  const { child, ended, url } = await runServer('--drain-seconds', '3600');
  const client = await Client.join({ url });
  child.kill('SIGTERM');
  await vi.waitUntil(async () => (await fetch(`${url}/readyz`)).status === 503, { timeout: 30_000 });
  expect(await (await fetch(`${url}/readyz`)).json()).toEqual({ status: 'draining' });
  await expect(Client.join({ url })).rejects.toThrow('closed with 1006');
  await client.next('answer');
  child.kill('SIGTERM');
  expect(await client.closed).toMatchObject({ code: 1001 });
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('a flag overrides a variable, which overrides the file, and `plan` sizes the result', async () => {
  const file = join(scratch(), 'sotto.toml');
  writeFileSync(file, 'tick-ms = 240\nround-ticks = 32\nchannels = 2\n');
  const variables = { SOTTO_CONFIG: file, SOTTO_ROUND_TICKS: '64', SOTTO_CHANNELS: '4' };
  const { stdout } = await runWith(variables, 'plan', '--users', '50000', '--channels', '1', '--json').ended;
  const sized = JSON.parse(stdout);
  expect(sized.profile).toMatchObject({ tickMs: 240, roundTicks: 64, channels: 1 });
  expect(sized.nodes).toBeGreaterThan(sized.bySocket.nodes);
  expect(sized.nodes * sized.usersPerNode).toBeGreaterThanOrEqual(50_000);
  expect(sized.total.outBitsPerSecond / sized.usersPerNode).toBeGreaterThan((256 * 8) / 0.24);
});

test('`plan` prints the needs, and fails for a plan that clients would refuse', async () => {
  expect(await run('plan', '--users', '1000000').ended).toEqual({
    code: 1,
    stdout: expect.stringMatching(/projection for 1,000,000[\s\S]*CORES +MEMORY +IN +OUT\nAll [\d,]+ nodes/),
    stderr: expect.stringMatching(/^error: clients would refuse this plan: .*kbit/),
  });
});
