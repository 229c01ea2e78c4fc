/** The load generator against the real `sotto serve`: that it counts truly, and that it can see a fault. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { ANSWER_CODE } from '@sotto/shared/wire/codec';
import { afterAll, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { Crowd } from '../load/crowd.ts';
import { Server } from '../support/server.ts';

const MAIN = fileURLToPath(new URL('../load/main.ts', import.meta.url));

// The tests mostly wait for ticks, so they run together.
const cleanups = [];
afterAll(async () => {
  for (const cleanup of cleanups) await cleanup();
});

async function serve(...flags) {
  const server = await Server.start(['--no-echo', '--round-ticks', '8', '--channels', '2', ...flags]);
  cleanups.unshift(() => server.stop());
  return server;
}

async function gather(options) {
  const crowd = await Crowd.start({ sample: 3, ...options });
  cleanups.unshift(() => crowd.stop());
  await crowd.settled(4000);
  return crowd;
}

/** A busy machine may spoil any one count, so they go on until one is as wanted. */
async function countUntil(crowd, isWanted) {
  for (;;) {
    const outcome = await crowd.measure(0.48);
    if (isWanted(outcome)) return outcome;
  }
}

function load(...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, ['--import', 'tsx', MAIN, ...args], (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

test.concurrent('a crowd grows the table, fills the server, and hears every frame by datagrams', async () => {
  const { url } = await serve('--min-rows', '4', '--max-users', '10');
  const crowd = await gather({ url, clients: 12, sample: 12, datagrams: true });
  const outcome = await countUntil(
    crowd,
    ({ wrongFrames, missedShare, datagramShare }) =>
      wrongFrames > 0 || (missedShare === 0 && datagramShare > 0.5),
  );
  expect(outcome).toMatchObject({ clients: 10, checkedFrames: 10 * 2 * 4, wrongFrames: 0 });
  expect([...crowd.losses.keys()]).toContain('4005 the server is full');
});

test.concurrent('answers that are spoiled count as wrong, and those that are dropped as missed', async () => {
  const { url } = await serve();
  let fault = 'none';
  const proxy = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  cleanups.unshift(() => proxy.close());
  await once(proxy, 'listening');
  let count = 0;
  proxy.on('connection', (client, request) => {
    // The second to join is not of the sample.
    const isBallast = count++ === 1;
    const server = new WebSocket(url.replace('http', 'ws') + request.url);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.on('error', () => undefined).on('close', () => to.terminate());
    }
    client.on('message', (bytes) => server.send(bytes));
    server.on('message', (bytes) => {
      if (bytes[0] === ANSWER_CODE && fault === 'drop' && isBallast) return;
      // The high bit of the first channel's first value.
      if (bytes[0] === ANSWER_CODE && fault === 'spoil') bytes[27] ^= 0x80;
      client.send(bytes);
    });
  });

  const crowd = await gather({
    url: `http://127.0.0.1:${proxy.address().port}`,
    clients: 4,
    sample: 2,
    joinsPerSecond: 5,
  });
  expect(
    await countUntil(crowd, ({ wrongFrames, missedShare }) => wrongFrames > 0 || missedShare === 0),
  ).toMatchObject({ wrongFrames: 0 });
  fault = 'drop';
  expect((await countUntil(crowd, ({ missedShare }) => missedShare <= 0.25)).missedShare).toBe(0.25);
  fault = 'spoil';
  const spoiled = await countUntil(crowd, ({ wrongFrames }) => wrongFrames === 8);
  expect(spoiled).toMatchObject({ checkedFrames: 16, missedShare: 0.5 });
});

test.concurrent('the command prints figures, and names what is wrong', async () => {
  const server = await serve('--channels', '1');
  const [done, misused] = await Promise.all([
    load(server.url, '--clients', '3', '--seconds', '1', '--json'),
    load(server.url, '--clients', '0'),
  ]);
  expect([done.code, JSON.parse(done.stdout)]).toMatchObject([0, { clients: 3, wrongFrames: 0 }]);
  expect(misused).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--clients must be a whole number'),
  });
  await server.halt();
  expect(await load(server.url)).toMatchObject({ code: 1, stderr: expect.stringContaining('ECONNREFUSED') });
});
