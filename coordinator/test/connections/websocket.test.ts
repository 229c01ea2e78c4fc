/** Bad frames on real sockets: each ends its own connection, while a client beside it goes on being served. */
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { driveSender } from '@sotto/shared/connection/driver';
import { verify } from '@sotto/shared/keys';
import { CLOSE } from '@sotto/shared/wire/frames';
import { proofMessage } from '@sotto/shared/wire/proofs';
import { afterAll, expect, test, vi } from 'vitest';
import { nodeHost } from '../../src/client/node-host.ts';
import { readConfig } from '../../src/config.ts';
import { startServer } from '../../src/serve.ts';
import { testServer } from '../support.ts';
import { authFor, Client } from './client.ts';

const data = mkdtempSync(join(tmpdir(), 'sotto-'));
const server = await startServer(readConfig({ port: 0, data, echo: false, minRows: 8, maxUsers: 2048 }));

const bystander = { answers: 0, welcomes: 0 };
const command = driveSender(nodeHost(server.url), ({ type }) => {
  if (type === 'answer') bystander.answers++;
  if (type === 'welcome') bystander.welcomes++;
});
command({ type: 'start', credentials: { accountSecret: new Uint8Array(32).fill(1), serverKey: undefined } });

afterAll(async () => {
  command({ type: 'stop' });
  await server.app.close();
  rmSync(data, { recursive: true });
});

async function expectClosed(client, code, reason) {
  expect(await client.closed).toEqual({ code, reason: expect.stringMatching(reason) });
  const { answers } = bystander;
  await vi.waitUntil(() => bystander.answers > answers, { timeout: 60_000, interval: 10 });
  expect(bystander.welcomes).toBe(1);
}

const KEY_BYTES = 24_576;
const zeros = (length) => new Uint8Array(length);
const upload = (tick, length = 256) => ({ type: 'upload', tick, mailbox: zeros(length) });
const token = (round) => ({ type: 'token', round, token: zeros(8) });
const key = (round, offset = 0, length = KEY_BYTES) => ({ type: 'key', round, offset, piece: zeros(length) });
const selector = (round, rows = 8, length = 4 * rows) => ({
  type: 'selector',
  round,
  rows,
  selector: zeros(length),
});

test.each([
  ['a frame before auth', CLOSE.unauthorized, /expected auth, got upload/, () => upload(1)],
  ['a bad signature', CLOSE.unauthorized, /signature/, ({ auth }) => ({ ...auth, signature: zeros(64) })],
  [
    'a key that is no point',
    CLOSE.unauthorized,
    /signature/,
    ({ auth }) => ({ ...auth, accountKey: zeros(32).fill(255) }),
  ],
  ['a replayed signature', CLOSE.unauthorized, /signature/, async () => (await Client.join(server)).auth],
  ['another version', CLOSE.version, /version 1, got 2/, ({ hello, account }) => authFor(hello, account, 2)],
])('%s', async (_name, code, reason, frameFor) => {
  const client = await Client.open(server);
  client.send(await frameFor(client));
  await expectClosed(client, code, reason);
});

test.each([
  ['a short mailbox', /255 bytes, expected 256/, ({ tick }) => [upload(tick, 255)]],
  ['a second auth', /second auth/, ({ auth }) => [auth]],
  ['an upload far ahead', /too far ahead/, ({ tick }) => [upload(tick + 10_000)]],
  ['a token far ahead', /too far ahead/, ({ round }) => [token(round + 1000)]],
  ['a key far ahead', /too far ahead/, ({ round }) => [key(round + 1000)]],
  ['a token from the past', /before this connection/, ({ round }) => [token(round - 1000)]],
  ['a repeated token', /a token for round/, ({ round }) => [token(round), token(round)]],
  [
    'key pieces out of order',
    /at byte 20, expected 10/,
    ({ round }) => [key(round, 0, 10), key(round, 20, 10)],
  ],
  ['too long a key', /24577 bytes/, ({ round }) => [key(round), key(round, KEY_BYTES, 1)]],
  ['an early selector', /before the whole of its key/, ({ round }) => [key(round, 0, 10), selector(round)]],
  ['a short selector', /31 bytes, expected 32/, ({ round }) => [key(round), selector(round, 8, 31)]],
  ['a query for no rows', /0 rows/, ({ round }) => [key(round), selector(round, 0)]],
  ['a query for too many rows', /2049 rows/, ({ round }) => [key(round), selector(round, 2049)]],
  ['a repeated query', /a key for round/, ({ round }) => [key(round), selector(round), key(round)]],
])('%s', async (_name, reason, framesFor) => {
  const client = await Client.join(server);
  const nowMs = Date.now();
  client.send(
    ...framesFor({ auth: client.auth, tick: Math.ceil(nowMs / 120), round: Math.ceil(nowMs / 1920) }),
  );
  await expectClosed(client, CLOSE.badFrame, reason);
});

const flood = (send) => Array.from({ length: 5000 }, send);

test.each([
  [
    'an unknown type',
    CLOSE.badFrame,
    /unknown frame type 127/,
    ({ socket }) => socket.send(Uint8Array.of(127)),
  ],
  ['an empty message', CLOSE.badFrame, /at least 1 byte/, ({ socket }) => socket.send(zeros(0))],
  ['text', CLOSE.badFrame, /got text/, ({ socket }) => socket.send('hello')],
  ["an oversized message, with WebSocket's own code", 1009, /^$/, ({ socket }) => socket.send(zeros(30_000))],
  [
    'a flood of frames',
    CLOSE.tooFast,
    /12 frames a tick/,
    (client) => flood(() => client.send(upload(Math.ceil(Date.now() / 120)))),
  ],
  ['a flood of pings', CLOSE.tooFast, /12 frames a tick/, ({ socket }) => flood(() => socket.ping())],
])('%s', async (_name, code, reason, misbehave) => {
  const client = await Client.join(server);
  misbehave(client);
  await expectClosed(client, code, reason);
});

test('a single ping is answered', async () => {
  const { socket } = await Client.join(server);
  socket.ping('hello');
  expect(`${await once(socket, 'pong')}`).toBe('hello');
});

test('the server proves its key', async () => {
  const { hello, auth, welcome } = await Client.join(server);
  expect(verify(hello.serverKey, proofMessage('server', hello, auth), welcome.signature)).toBe(true);
});

test('each new connection of an account replaces the one before', async () => {
  let client = await Client.join(server);
  for (let i = 0; i < 2; i++) {
    const next = await Client.join(server, client.account);
    await expectClosed(client, CLOSE.replaced, /somewhere else/);
    client = next;
  }
});

test('a full server turns a newcomer away, but not someone who reconnects', async () => {
  const small = await testServer({ maxUsers: 1 });
  const { account } = await Client.join(small);
  await expect(Client.join(small)).rejects.toThrow('4005: the server is full');
  expect((await Client.join(small, account)).welcome.plan.rows).toBe(1);
});
