/** Places, the line, and the bounds over all of a hub's connections, on virtual time. */
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { WAITING } from '../../src/calls/switchboard.ts';
import { UNSENT_BYTES_PER_USER } from '../../src/capacity/model.ts';
import { LINE_PLACES, Places } from '../../src/capacity/places.ts';
import { HUB_LIMITS } from '../../src/connections/hub.ts';
import { newAccount } from '../connections/client.ts';
import { Rig } from '../connections/rig.ts';

const DIAL_BYTES = 7 + 64 * 8;
const FULL = { code: CLOSE.full, reason: 'the server is full' };

/** Two services that share their places. Only the first has a line, in which `helpers` may wait. */
function server(limit, helpers = []) {
  const state = { limit };
  const admission = new Places(() => state.limit);
  const claimPriority = (key) => helpers.some(({ publicKey }) => Buffer.compare(publicKey, key) === 0);
  const calls = new Rig({ admission, line: { claimPriority, notice: WAITING } });
  return Object.assign(state, { admission, calls, messages: new Rig({ admission }) });
}

test('when the limit falls, newcomers are refused, and those who are on keep their ticks and may reconnect', async () => {
  const full = server(4);
  const account = newAccount();
  const [, bo] = [full.calls.join(account), full.calls.join()];
  full.limit = 1;
  expect([full.calls.join().closed, full.messages.join().closed]).toEqual([FULL, FULL]);
  const again = [full.calls.join(account), full.messages.join(account)];
  await full.calls.pass(3);
  expect(again.map((client) => client.got('welcome').length)).toEqual([1, 1]);
  expect(bo.got('answer')).toHaveLength(3);
  expect(full.admission.taken).toBe(2);
  for (const client of [bo, ...again]) client.leave();
  expect(full.admission.taken).toBe(0);
});

test('helpers wait in order, for as long as it takes, and no newcomer passes them', async () => {
  const helpers = [newAccount(), newAccount()];
  const { calls, messages, admission } = server(1, helpers);
  const holder = calls.join();
  const [replaced, second] = helpers.map((account) => calls.join(account));
  const first = calls.join(helpers[0]);
  expect(replaced.closed.code).toBe(CLOSE.replaced);
  expect([calls.join().closed, messages.join(helpers[0]).closed]).toEqual([FULL, FULL]);

  holder.leave();
  expect(messages.join().closed).toEqual(FULL);
  await calls.pass();
  expect([first, second].map((client) => client.got('welcome').length)).toEqual([1, 0]);
  await calls.pass(100);
  first.send({ type: 'token', round: 106, token: new Uint8Array(8) });
  await calls.pass(100);
  expect(first.got('answer')).toHaveLength(200);
  expect(second.closed).toBeUndefined();
  expect(second.got('waiting').length).toBeGreaterThan(5);
  second.send({ type: 'token', round: 112, token: new Uint8Array(8) });
  expect([second.closed.code, admission.waiting]).toEqual([CLOSE.badFrame, 0]);
});

test('the line is bounded, and no credit is claimed in vain', () => {
  const places = new Places(() => 1);
  let claims = 0;
  const taken = Array.from({ length: 1000 }, (_, i) => places.take(`${i}`, () => ++claims > 0));
  expect([taken.filter(Boolean).length, claims]).toEqual([1 + LINE_PLACES, LINE_PLACES]);
});

test('a flood of connections that prove nothing is bounded, and keeps nobody out', async () => {
  const rig = new Rig();
  const before = rig.join();
  const flood = Array.from({ length: 3 * HUB_LIMITS.opening }, () => rig.connect());
  expect(flood.filter(({ closed }) => !closed)).toHaveLength(HUB_LIMITS.opening);
  const after = rig.join();
  await rig.pass();
  expect([before, after].map((client) => client.got('answer').length)).toEqual([1, 1]);
});

test('slow readers, each within its own bound, are cut off until they are within a total', async () => {
  const rig = new Rig({ minRows: 64, maxRows: 64 });
  const [healthy, ...slow] = Array.from({ length: 64 }, () => rig.join());
  await rig.pass();
  for (const [index, client] of slow.entries()) client.queuedBytes = 2 ** 21 + 1000 * index;
  await rig.pass();
  const left = slow.filter(({ closed }) => !closed);
  const totalBytes = left.reduce((sum, { queuedBytes }) => sum + queuedBytes, 0);
  const allowedBytes = HUB_LIMITS.queuedBytes + 64 * (UNSENT_BYTES_PER_USER + DIAL_BYTES);
  expect(totalBytes).toBeLessThanOrEqual(allowedBytes);
  expect(totalBytes).toBeGreaterThan(allowedBytes - 2 ** 22);
  expect(left).toEqual(slow.slice(0, left.length));
  expect(healthy.got('answer')).toHaveLength(2);
});

test('a client that sends but takes nothing for 30 s is cut off, and one that creeps along is not', async () => {
  const rig = new Rig();
  const [stalled, creeping] = [rig.join(), rig.join()];
  stalled.queuedBytes = 20_000;
  for (let round = 100; round < 117; round++) {
    expect(stalled.closed === undefined).toBe(round < 116);
    for (const client of [stalled, creeping]) client.send({ type: 'token', round, token: new Uint8Array(8) });
    creeping.queuedBytes = 20_000 - (round % 2);
    await rig.pass(16);
  }
  expect([stalled.closed.code, creeping.closed]).toEqual([CLOSE.tooSlow, undefined]);
});

test('a large frame that is on its way to everyone at each tick is no backlog', async () => {
  const large = new Uint8Array(3 * 2 ** 20);
  const peers = [];
  const join = (peer) => {
    peers.push(peer);
    return { receive: () => 'reliable', leave() {} };
  };
  const close = async () => {
    for (const [index, peer] of peers.entries()) {
      clients[index].queuedBytes = 0;
      peer.send(large.fill(0x87, 0, 1), 'reliable');
      clients[index].queuedBytes = large.length;
    }
  };
  const rig = new Rig({ service: { tickMs: 120, silenceMs: 60_000, join, close } });
  const clients = Array.from({ length: 32 }, () => rig.join());
  await rig.pass(260);
  expect(clients.filter(({ closed }) => closed)).toEqual([]);
});
