/** How many a server lets in, from made-up machines and ticks, and what the model projects. */
import { bitsPerSecond, PROFILES } from '@sotto/shared/plan';
import { expect, test } from 'vitest';
import { Governor } from '../../src/capacity/governor.ts';
import { measureSpeed } from '../../src/capacity/measure.ts';
import { BUSY_SHARE, REFERENCE_SPEED } from '../../src/capacity/model.ts';
import { sizeFor } from '../../src/capacity/sizing.ts';

const GIB = 2 ** 30;
const MACHINE = { cores: 2, memoryBytes: 16 * GIB, workerBytes: 8 * GIB };
const TALK = { profile: PROFILES.talk, messageRoundMs: 3840 };
const slower = (times) => ({ prepare: times, product: times, sockets: times });
const governor = (options = {}) =>
  new Governor({ ...TALK, minRows: 64, maxRows: 8192, machine: MACHINE, speed: REFERENCE_SPEED, ...options });

function run(each, seconds, users, busyShare, dataChannels = 0) {
  for (let ms = 0; ms < 1000 * seconds; ms += 120) each.observe(users, dataChannels, busyShare);
  return each.limit;
}

test('the limit follows the speed, the cores, the memory and the cap', () => {
  const { limit } = governor();
  expect(limit).toBeGreaterThan(1000);
  expect(governor({ speed: slower(2) }).limit).toBeLessThan(0.6 * limit);
  expect(governor({ machine: { ...MACHINE, cores: 1 } }).limit).toBeLessThan(0.6 * limit);
  expect(governor({ machine: { ...MACHINE, memoryBytes: GIB / 2 } }).limit).toBeLessThan(0.6 * limit);
  expect(governor({ machine: { ...MACHINE, workerBytes: GIB / 16 } }).limit).toBeLessThan(0.6 * limit);
  expect(governor({ maxRows: 5, minRows: 5 }).limit).toBe(5);
  // There is only one event loop.
  const [many, more] = [32, 256].map((cores) => governor({ machine: { ...MACHINE, cores } }).limit);
  expect([many > limit, more]).toEqual([true, many]);
});

test("the rest of a cluster's rows lower the limit, and their going raises it", () => {
  const node = governor({ maxRows: 65_536 });
  const alone = node.limit;
  node.follow(50_000);
  expect(run(node, 1, 10, 0.1)).toBeLessThan(alone / 3);
  node.follow(64);
  expect(run(node, 1, 10, 0.1)).toBe(alone);
});

test('neither a bad measurement nor bad ticks close a nearly empty server', () => {
  expect(governor({ speed: slower(1000) }).limit).toBe(64);
  expect(governor({ speed: slower(1000), minUsers: 300 }).limit).toBe(300);
  expect(run(governor(), 15, 10, 1)).toBe(governor().limit);
  expect(run(governor(), 15, 64, 50)).toBe(64);
});

test('a brief disturbance changes nothing, a lasting one shuts newcomers out, and its end lets them in', () => {
  const busy = governor();
  const calm = run(busy, 12, 800, 0.45);
  expect(calm).toBeGreaterThan(800);
  expect(run(busy, 12, 800, undefined)).toBe(calm);
  expect(run(busy, 5, 800, 1)).toBe(calm);
  expect(run(busy, 2, 800, 1)).toBeLessThan(800);
  expect(run(busy, 12, 800, 0.45)).toBe(calm);
});

test('good ticks undo a bad measurement, step by step, until the machine is busy', () => {
  const doubted = governor({ speed: slower(1000) });
  const busyShareOf = (users) => users / 1000;
  let users = 64;
  for (let step = 0; step < 16; step++) {
    const limit = run(doubted, 12, users, busyShareOf(users));
    expect(limit).toBeLessThanOrEqual(Math.ceil(1.25 * users));
    users = Math.max(users, limit);
  }
  expect(busyShareOf(users)).toBeCloseTo(BUSY_SHARE, 1);
});

test('data channels get the time that people leave', () => {
  const limits = [10, 600, governor().limit].map((users) => {
    const each = governor();
    each.observe(users, 0, 0.1);
    return each.channelLimit;
  });
  expect(limits[0]).toBeGreaterThan(limits[1]);
  expect(limits[1]).toBeGreaterThan(100);
  expect(limits[2]).toBe(16);
});

test('a machine of the projected size takes its share of the people', () => {
  for (const users of [1, 500, 5000]) {
    const { nodes, usersPerNode, coresPerNode, memoryBytesPerNode, rows, calls } = sizeFor(
      { ...TALK, users },
      REFERENCE_SPEED,
    );
    const machine = {
      cores: coresPerNode,
      memoryBytes: memoryBytesPerNode,
      workerBytes: memoryBytesPerNode / 2,
    };
    expect(governor({ machine, minRows: rows, maxRows: rows, minUsers: 1 }).limit).toBeGreaterThanOrEqual(
      usersPerNode,
    );
    expect(nodes * usersPerNode).toBeGreaterThanOrEqual(users);
    const { down } = bitsPerSecond({ ...PROFILES.talk, rows, queryRows: rows });
    expect(calls.outBitsPerSecond).toBe(usersPerNode * down);
  }
  const nodes = (datagrams) => sizeFor({ ...TALK, users: 5000, datagrams }, REFERENCE_SPEED).nodes;
  expect(nodes(true)).toBeGreaterThan(3 * nodes(false));
});

test.each(['matrix', 'fastpir'])('the real worker and sockets can be measured with %s', async (scheme) => {
  const speed = await measureSpeed(scheme);
  // These bounds only catch a wrong unit.
  for (const name of ['prepare', 'product', 'sockets']) {
    expect(speed[name]).toBeGreaterThan(0.02);
    expect(speed[name]).toBeLessThan(500);
  }
});
