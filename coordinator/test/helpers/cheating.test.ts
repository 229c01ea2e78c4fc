import { randomBytes } from 'node:crypto';
import { HELPER_CLOSE } from '@sotto/shared/helpers/frames';
import { expect, test } from 'vitest';
import { EPOCH_MS } from '../../src/helpers/desk.ts';
import { ordersOf, yard } from './yard.ts';

// Every `tick` checks each reader's answer, bit for bit, against a table that lends nothing.
const TALK = { rows: 64, width: 40, queries: 24, periodMs: 120 };

const flipped = (bit) => (sums) => sums.map((byte, at) => (at === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte));

async function expectBarred({ metric }, cheat, count = 1) {
  expect(cheat.closes).toEqual([[HELPER_CLOSE.barred, 'a result in this name was wrong']]);
  expect(cheat.view.status).toBe('barred');
  expect(await metric('results_total', { outcome: 'rejected' })).toBe(count);
  expect(await metric('evictions_total', { cause: 'wrong' })).toBe(count);
  expect(await metric('recovered_products_total')).toBe(await metric('rejected_products_total'));
}

test.each([
  ['random results', (sums) => randomBytes(sums.length)],
  ['zeros', (sums) => new Uint8Array(sums.length)],
  ['a short result', (sums) => sums.subarray(4)],
  ['a long result', (sums) => Buffer.concat([sums, new Uint8Array(4)])],
  ['its rows in another order', (sums) => Buffer.concat([sums.subarray(160), sums.subarray(0, 160)])],
])('a helper that sends %s is barred, and spoils nothing', async (_, forge) => {
  const world = await yard();
  const [cheat, honest] = [await world.helper(), await world.helper()];
  cheat.forge = forge;
  await world.twinTables(TALK).ticks(3);
  await expectBarred(world, cheat);
  expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(3);
  expect(honest.closes).toEqual([]);
});

test('one flipped bit is caught at each position of a word, the top one too', async () => {
  const world = await yard();
  const voice = world.twinTables(TALK);
  for (let bit = 0; bit < 32; bit++) {
    const cheat = await world.helper();
    // It goes through both seats' sums, and ends on the last word's top bit.
    cheat.forge = flipped(32 * Math.floor((bit * 79) / 31) + bit);
    await voice.tick();
    await expectBarred(world, cheat, bit + 1);
    cheat.stop();
  }
});

test.each([
  ["last tick's result", (_, last) => last],
  ['a flipped top bit', flipped(31)],
])('a helper that is honest for a while, and then sends %s, is barred', async (_, forge) => {
  const world = await yard();
  const voice = world.twinTables(TALK);
  const cheat = await world.helper();
  let last: Uint8Array | undefined;
  cheat.forge = (sums) => {
    last = sums;
    return sums;
  };
  await voice.ticks(14);
  expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(14);
  cheat.forge = (sums) => {
    expect(sums.length).toBe(last.length);
    return forge(sums, last);
  };
  await voice.ticks(2);
  await expectBarred(world, cheat);
});

test("the bar covers all of the account's helpers, until the end of the next epoch", async () => {
  const world = await yard();
  const voice = world.twinTables(TALK);
  const account = world.account();
  const [cheat, other] = [
    await world.helper({ token: account.token() }),
    await world.helper({ token: account.token() }),
  ];
  cheat.forge = flipped(0);
  await voice.tick();
  expect(other.view.status).toBe('barred');
  for (const helper of [cheat, other]) helper.stop();

  await world.clock.pass(2 * EPOCH_MS - 1000);
  expect((await world.helper({ token: account.token() })).view.status).toBe('barred');
  await world.clock.pass(1000);
  expect((await world.helper({ token: account.token() })).view.status).toBe('helping');
});

test('a late helper holds only its own readers, and only to the deadline; its slice shrinks, and then it is evicted', async () => {
  const world = await yard();
  const voice = world.twinTables(TALK);
  const slow = await world.helper();
  await voice.ticks(11);
  slow.delayMs = 60;
  // What comes late is never looked at, so it can't do harm.
  slow.forge = (sums) => randomBytes(sums.length);
  const held = [];
  for (let tick = 0; tick < 10; tick++) {
    const waitedMs = await voice.tick();
    expect(Math.max(...waitedMs)).toBeLessThanOrEqual(60);
    held.push(waitedMs.filter((ms) => ms > 0).length);
  }
  expect(held).toEqual([12, 6, 3, 2, 1, 1, 1, 1, 0, 0]);
  expect(await world.metric('evictions_total', { cause: 'late' })).toBe(1);
  await world.clock.pass(2000);
  expect(slow.view).toMatchObject({ evictions: 1, late: 8, slices: 0 });

  Object.assign(slow, { delayMs: 1, forge: (sums) => sums });
  await world.clock.pass(2 * EPOCH_MS);
  await voice.tick();
  expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(12);
});

test('reconnecting undoes neither lateness nor an eviction', async () => {
  const world = await yard();
  const voice = world.twinTables(TALK);
  const token = world.account().token();
  const jobsOfVisit = async (delayMs) => {
    const helper = await world.helper({ token });
    helper.delayMs = delayMs;
    await voice.ticks(4);
    helper.stop();
    await world.clock.pass(2000);
    return ordersOf(helper, 'finish').length;
  };
  expect([await jobsOfVisit(60), await jobsOfVisit(60), await jobsOfVisit(1)]).toEqual([4, 4, 0]);
  expect(await world.metric('evictions_total', { cause: 'late' })).toBe(1);
  await world.clock.pass(2 * EPOCH_MS);
  expect(await jobsOfVisit(1)).toBe(4);
});

test('a helper that never answers is given one job, and then evicted', async () => {
  const world = await yard();
  const voice = world.twinTables(TALK);
  const silent = await world.helper();
  silent.delayMs = 5000;
  await voice.ticks(10);
  expect(ordersOf(silent, 'finish')).toHaveLength(1);
  expect(await world.metric('evictions_total', { cause: 'late' })).toBe(1);
});

test('when half of all helpers vanish in mid-tick, the answers are right and no later than the deadline', async () => {
  const world = await yard();
  const voice = world.twinTables({ ...TALK, queries: 64 });
  const helpers = [];
  for (let count = 0; count < 8; count++) helpers.push(await world.helper());
  await voice.ticks(3);
  const midway = () => {
    // Two say goodbye, and two just go quiet.
    for (const helper of helpers.slice(0, 2)) helper.delayMs = 1e9;
    for (const helper of helpers.slice(0, 4)) helper.stop();
  };
  expect(Math.max(...(await voice.tick({ midway })))).toBe(60);
  expect(await world.metric('results_total', { outcome: 'gone' })).toBe(2);
  expect(await world.metric('results_total', { outcome: 'late' })).toBe(2);
  expect(Math.max(...(await voice.tick()))).toBeLessThan(60);
  expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(3 * 8 + 2 * 4);
});

test.each([
  [{ type: 'result', job: 99, bytes: 0 }, 'job 99 is not open'],
  [Uint8Array.of(77), 'unknown frame type 77'],
  [{ type: 'alive' }, 'too many frames that no job asked for'],
])('a helper that sends %o out of turn is closed with the cause', async (frame, reason) => {
  const world = await yard();
  const helper = await world.helper();
  for (let count = 0; count < 9; count++) helper.inject(frame);
  expect(helper.closes).toEqual([[expect.any(Number), reason]]);
});
