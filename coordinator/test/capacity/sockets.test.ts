/** Overload on real sockets: a full server, a flood that says nothing, and a reader that stops. */
import { EventEmitter, once } from 'node:events';
import { connect } from 'node:net';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { boundSockets, MAX_STRANGERS } from '../../src/capacity/strangers.ts';
import { SocketTransport } from '../../src/connections/socket-transport.ts';
import { Client, newAccount } from '../connections/client.ts';
import { testServer } from '../support.ts';

const PATIENCE = { timeout: 60_000, interval: 20 };

async function metric({ services }, name) {
  const line = (await services.metrics.metrics()).split('\n').find((each) => each.startsWith(`${name} `));
  return Number(line?.split(' ')[1]);
}

test('a full server refuses newcomers on both sockets, and its metrics say so', async () => {
  const server = await testServer({ maxUsers: 2 });
  const [ada] = [await Client.join(server), await Client.join(server)];
  await expect(Client.join(server)).rejects.toThrow('4005: the server is full');
  const stranger = await Client.open(server, newAccount(), MESSAGES_PATH);
  stranger.send(stranger.auth);
  expect(await stranger.closed).toEqual({ code: CLOSE.full, reason: 'the server is full' });
  for (let i = 0; i < 2; i++) await ada.next('answer');

  const names = ['users_online', 'capacity_users', 'capacity_refusals_total'];
  expect(await Promise.all(names.map((name) => metric(server, `sotto_${name}`)))).toEqual([2, 2, 2]);
  for (const name of ['tick_seconds_count', 'tick_answers_total{outcome="answered"}', 'tick_busy_ratio']) {
    expect(await metric(server, `sotto_${name}`), name).toBeGreaterThan(0);
  }
});

test('sockets that say nothing are bounded, and keep nobody out', async () => {
  const server = await testServer();
  const before = await Client.join(server);
  const round = Math.ceil(Date.now() / 1920);
  const flood = [];
  onTestFinished(() => flood.forEach((socket) => void socket.destroy()));
  while (flood.length < MAX_STRANGERS + 256) {
    const batch = Array.from({ length: 128 }, () => connect(Number(new URL(server.url).port), '127.0.0.1'));
    flood.push(...batch);
    await Promise.all(batch.map((socket) => once(socket.on('error', () => undefined).resume(), 'connect')));
    before.send({ type: 'key', round, offset: 0, piece: new Uint8Array() });
  }
  await vi.waitUntil(() => flood.filter(({ closed }) => !closed).length === MAX_STRANGERS, PATIENCE);
  expect(flood.slice(0, 128).every(({ closed }) => closed)).toBe(true);
  await Promise.all([before.next('answer'), (await Client.join(server)).next('answer')]);
});

test("a flood from one network pushes out none of another's sockets", () => {
  const server = new EventEmitter();
  boundSockets(server, 1, 8);
  const arrive = (remoteAddress, remotePort) => {
    const socket = Object.assign(new EventEmitter(), { remoteAddress, remotePort, destroy: vi.fn() });
    server.emit('connection', socket);
    return socket;
  };
  const honest = arrive('192.0.2.1', 1);
  const flood = Array.from({ length: 50 }, (_, port) => arrive(`2001:db8::${port + 1}`, port));
  expect([honest, ...flood].filter(({ destroy }) => destroy.mock.calls.length === 0)).toEqual([
    honest,
    ...flood.slice(-7),
  ]);
});

test('a server stops although one client ignores the close and another dials again', async () => {
  const server = await testServer();
  const [deaf, eager] = [await Client.join(server), await Client.join(server)];
  deaf.socket.pause();
  const stopped = server.app.close();
  await eager.closed;
  expect((await new Client(server).closed).code).toBe(1006);
  await stopped;
});

test('frames that a stopped reader leaves queued keep their own bytes', async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const reader = new WebSocket(`ws://127.0.0.1:${server.address().port}`);
  onTestFinished(() => reader.terminate());
  const [[socket, request]] = await Promise.all([once(server, 'connection'), once(reader, 'open')]);
  const got = [];
  reader.on('message', (bytes) =>
    got.push(bytes.every((byte) => byte === bytes[0]) && [bytes[0], bytes.length]),
  );

  const transport = new SocketTransport(socket, request.socket);
  const sent = [];
  const bytes = new Uint8Array(70_000);
  const lend = (length) => {
    transport.lend(bytes.fill(sent.length % 251).subarray(0, length));
    sent.push([bytes[0], length]);
  };
  // The reader is in this process, and so takes nothing meanwhile.
  while (transport.queuedBytes < 300_000) lend(60_000);
  for (const length of [125, 126, 65_535, 65_536, 1]) lend(length);
  await vi.waitUntil(() => got.length === sent.length, PATIENCE);
  expect(got).toEqual(sent);
});
