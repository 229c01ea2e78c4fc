import { randomBytes } from 'node:crypto';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Costs } from '../../src/helpers/costs.ts';
import { EPOCH_MS } from '../../src/helpers/desk.ts';
import { PRIORITY_PRICE } from '../../src/helpers/records.ts';
import { WorkerFull, WorkerProcess } from '../../src/pir/worker-process.ts';
import { Listener, Lookup, randomRows } from '../pir/fixtures.ts';
import { ordersOf, yard } from './yard.ts';

// Every `tick` checks each reader's answer, bit for bit, against a table that lends nothing.
const TALK = { rows: 64, width: 256, queries: 40, periodMs: 120 };
const seatsOfLastJob = (helper) => {
  const seats = new Set();
  for (const { type, seat, bytes } of helper.orders.slice(
    0,
    helper.orders.findLastIndex((one) => one.type === 'finish'),
  )) {
    if (type === 'open') seats.clear();
    else if (type === 'seat') seats[bytes > 0 ? 'add' : 'delete'](seat);
  }
  return seats.size;
};

describe('small slices', () => {
  test('start small, grow, and are sent only the queries that have been replaced', async () => {
    const world = await yard();
    const voice = world.twinTables({ ...TALK, queries: 12 });
    const helper = await world.helper();
    await voice.tick();
    expect(seatsOfLastJob(helper)).toBe(2);
    await voice.ticks(12);
    expect(ordersOf(helper, 'seat')).toHaveLength(12);
    voice.replace(5);
    await voice.ticks(2);
    expect(ordersOf(helper, 'seat')).toHaveLength(13);
    expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(15);
    expect(await world.metric('recovered_products_total')).toBe(0);
    expect(await world.metric('saved_seconds')).toBeLessThan(0);
  });

  test('are dealt afresh at random in each epoch', async () => {
    const world = await yard();
    const voice = world.twinTables(TALK);
    const helper = await world.helper();
    for (let epoch = 0; epoch < 8; epoch++) {
      await voice.tick();
      await world.clock.pass(EPOCH_MS);
    }
    expect(ordersOf(helper, 'open')).toHaveLength(8);
    // Sixteen draws from forty queries give fewer than five different ones less than once in 10^10 runs.
    expect(new Set(ordersOf(helper, 'seat').map(({ start }) => start)).size).toBeGreaterThan(4);
  });

  test('stay within a low bandwidth limit, in two tables at once', async () => {
    const world = await yard();
    const tables = [world.twinTables(TALK), world.twinTables({ ...TALK, name: 'other' })];
    const helper = await world.helper({ offer: { kbitPerSecond: 1000, cpuPercent: 10 } });
    for (let tick = 0; tick < 8; tick++) for (const table of tables) await table.tick();
    expect(seatsOfLastJob(helper)).toBe(4);
    expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(16);
  });

  test('serve a table whose readers and height change every round, and its one-shot reads', async () => {
    const world = await yard();
    const table = world.lending.table('messages', 'matrix', 512, 3840);
    await world.helper();
    for (const [round, rows] of [20, 7, 1, 300].entries()) {
      const bytes = randomRows(rows, 512);
      const [standing, once] = [new Lookup(rows >> 3, rows, 512), new Lookup(rows - 1, rows, 512)];
      const listener = new Listener(table, [standing]);
      const published = table.publish(round, bytes);
      expect(once.decode(await table.readOnce(once.encrypted))).toEqual(once.rowOf(bytes));
      expect(listener.answers).toEqual([]);
      await world.clock.pass(3840);
      await published;
      expect(standing.decode(listener.latest())).toEqual(standing.rowOf(bytes));
      listener.reader.close();
    }
    expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(4);
  });

  test('go to a newcomer also when an earlier helper has every query', async () => {
    const world = await yard();
    const voice = world.twinTables({ ...TALK, queries: 3 });
    await world.helper();
    await voice.ticks(3);
    const newcomer = await world.helper();
    await voice.ticks(2);
    expect(seatsOfLastJob(newcomer)).toBe(3);
  });

  test('rest for the epoch if the worker has no room for a loan, and no answer is lost', async () => {
    const world = await yard();
    const voice = world.twinTables(TALK);
    const helper = await world.helper();
    const { call } = WorkerProcess.prototype;
    const full = vi.spyOn(WorkerProcess.prototype, 'call').mockImplementation(function (request, options) {
      const isLend = request[0][4] === 12;
      return isLend ? Promise.reject(new WorkerFull('no room')) : call.call(this, request, options);
    });
    onTestFinished(() => full.mockRestore());
    await voice.ticks(3);
    expect(world.warnings).toEqual([expect.stringContaining('helpers rest for this epoch')]);
    full.mockRestore();
    await world.clock.pass(EPOCH_MS);
    await voice.tick();
    expect(helper.closes).toEqual([]);
    expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(1);
  });

  test('go on after the worker dies, and no honest helper is blamed', async () => {
    const world = await yard();
    const voice = world.twinTables(TALK);
    const helper = await world.helper();
    await voice.ticks(2);
    const [pid] = world.pool.pids;
    const published = voice.table.publish(100, randomBytes(64 * 256));
    process.kill(pid, 'SIGKILL');
    await expect.poll(() => world.pool.ready && world.pool.pids[0] !== pid, { timeout: 60_000 }).toBe(true);
    await world.clock.pass(120);
    await published;
    await voice.ticks(2);
    expect(helper.closes).toEqual([]);
    expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(4);
  });
});

describe('large slices', () => {
  const LARGE = { rows: 1001, width: 256, queries: 1536, periodMs: 2400 };
  const FAST = { kbitPerSecond: 1_000_000, speed: 2 ** 25, memoryMib: 24 };

  // These tables are small, so they pay only on a slow server. Its speed is fixed, to keep timing out of the tests.
  beforeEach(() => {
    const slow = vi.spyOn(Costs.prototype, 'workMs').mockImplementation((products) => products * 8e-8);
    return () => slow.mockRestore();
  });

  test('take over the work where they pay, follow replacements and epochs, and survive losing half the helpers', async () => {
    const world = await yard();
    const table = world.twinTables(LARGE);
    const [one, other] = [await world.helper({ offer: FAST }), await world.helper({ offer: FAST })];
    const farAway = await world.helper({ offer: { ...FAST, kbitPerSecond: 2000 } });
    const products = LARGE.queries * (6144 + LARGE.rows) * LARGE.width;
    const lentIn = async (options) => {
      const before = await world.metric('lent_products_total');
      for (let count = 0; count < 24; count++) table.replace(Math.floor(Math.random() * LARGE.queries));
      await table.tick(options);
      return ((await world.metric('lent_products_total')) - before) / products;
    };
    expect(await lentIn()).toBeLessThan(0.001);
    await lentIn();
    expect(await lentIn()).toBeGreaterThan(0.9);
    expect(await world.metric('slices', { size: 'large' })).toBe(2);
    expect(ordersOf(farAway, 'open').map(({ rows }) => rows)).toEqual([16]);

    await world.clock.pass(EPOCH_MS);
    const loaded = ordersOf(one, 'seat').length;
    expect(await lentIn({ height: 900 })).toBeGreaterThan(0.85);
    expect(ordersOf(one, 'seat').length - loaded).toBeLessThan(100);
    expect(await world.metric('recovered_products_total')).toBe(0);

    await lentIn({ midway: () => other.stop() });
    expect((await world.metric('recovered_products_total')) / products).toBeGreaterThan(0.4);
    one.forge = (sums) => sums.map((byte, at) => (at === sums.length - 1 ? byte ^ 128 : byte));
    await lentIn();
    expect(one.view.status).toBe('barred');
    expect(world.warnings).toEqual([]);
  });

  // Redoing everything takes 225 ms, and the wait is seen in steps of 200.
  test.each([
    [10, 1400],
    [100, 1200],
  ])(
    'shrink when they are late, and a reserve of %i percent ends the wait by %i ms',
    async (helperReserve, waitMs) => {
      const world = await yard({ settings: { helperReserve } });
      const table = world.twinTables(LARGE);
      const helper = await world.helper({ offer: { ...FAST, memoryMib: 128 } });
      await table.ticks(3);
      expect(seatsOfLastJob(helper)).toBe(LARGE.queries);
      helper.delayMs = 1500;
      expect(new Set(await table.tick())).toEqual(new Set([waitMs]));
      helper.delayMs = 1;
      await table.tick();
      expect(seatsOfLastJob(helper)).toBeLessThan(0.7 * LARGE.queries);
    },
  );

  test('are not given where every query is new each round', async () => {
    const world = await yard();
    const table = world.twinTables({ ...LARGE, width: 64, queries: 512 });
    await world.helper({ offer: FAST });
    for (let round = 0; round < 4; round++) {
      for (let index = 0; index < 512; index++) table.replace(index);
      await table.tick();
    }
    expect(await world.metric('slices', { size: 'large' })).toBe(0);
    expect(await world.metric('results_total', { outcome: 'accepted' })).toBe(4);
  });
});

test('checked work earns credit, which lasts, and buys priority once in ten minutes', async () => {
  const world = await yard();
  const table = world.twinTables({ ...TALK, queries: 1, periodMs: 60_000 });
  const account = world.account();
  const helper = await world.helper({ token: account.token() });
  await table.ticks(9);
  expect(world.lending.claimPriority(account.key)).toBe(false);
  await table.ticks(2);
  expect(helper.view.credit).toBe(660_000);
  expect(world.lending.claimPriority(world.account().key)).toBe(false);
  expect([1, 2].map(() => world.lending.claimPriority(account.key))).toEqual([true, true]);
  await world.clock.pass(600_000);
  expect(world.lending.claimPriority(account.key)).toBe(false);
  expect(world.services.database.prepare('SELECT credit FROM helper_accounts').pluck().all()).toEqual([
    660_000 - PRIORITY_PRICE,
  ]);
});
