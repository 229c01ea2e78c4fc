import { expect, test } from 'vitest';
import { RELEASE_SLACK_MS, ROOM_FOR_CALL } from '../../src/helpers/terms.ts';
import { Workload } from '../../src/helpers/workload.ts';

const OFFER = { cpuPercent: 10, kbitPerSecond: 8000, speed: 2 ** 12, memoryMib: 1 };
const OPEN = { type: 'open', slice: 1, width: 64, rows: 32, seats: 4, periodMs: 120 };

/** A slice with one query in it. */
function started(offer = OFFER) {
  const commands = [];
  const workload = new Workload(offer, (command) => commands.push(command));
  const take = (order, bytes = 0, nowMs = 0) =>
    workload.take({ slice: 1, ...order, bytes }, new Uint8Array(bytes).fill(7), nowMs);
  take(OPEN);
  take({ type: 'seat', seat: 0 }, 8);
  return { workload, commands, take };
}

test('a short query is padded with zeros', () => {
  expect([...started().commands[1].words]).toEqual([...Array(8).fill(7), ...Array(120).fill(0)]);
});

test.each([
  [{ ...OPEN }, 0, 'slice 1 is open already'],
  [{ ...OPEN, slice: 2, seats: 2000 }, 0, "the slices' memory is 1795584, and must be from 1 to 1048576"],
  [{ ...OPEN, slice: 2, width: 0 }, 0, "a slice's width is 0"],
  [{ ...OPEN, slice: 2, periodMs: 2 ** 31 }, 0, "a slice's period"],
  [{ type: 'close', slice: 2 }, 0, 'slice 2 is not open'],
  [{ type: 'seat', seat: 4 }, 4, 'a seat is 4, and must be from 0 to 3'],
  [{ type: 'seat', seat: 1 }, 132, "a query's length is 132"],
  [{ type: 'rows', first: 16, count: 17 }, 17 * 64, 'a number of rows is 17, and must be from 1 to 16'],
  [{ type: 'rows', first: 2, count: 2 }, 128, "don't fit the slice"],
  [{ type: 'rows', first: 0, count: 3 }, 2 * 3 * 64, "don't fit the slice"],
])('%o never reaches the kernel', (order, bytes, message) => {
  const { commands, take } = started();
  expect(() => take(order, bytes)).toThrow(message);
  expect(commands).toHaveLength(2);
});

test("a server may keep to the user's limits for good, but not pass them", () => {
  // Each job counts as 1.05 ms of processor time, which at 10% is one job in 10.5 ms.
  const jobsEvery = (ms) => () => {
    const { workload, take } = started();
    for (let job = 0; job < 20_000; job++) {
      take({ type: 'rows', first: 0, count: 32 }, 32 * 64, job * ms);
      workload.finish(1, job, job * ms);
    }
  };
  expect(jobsEvery(11)).not.toThrow();
  expect(jobsEvery(10)).toThrow('the server went past the processor limit');

  const bytesEachSecond = (bytes) => () => {
    const { workload } = started();
    for (let second = 0; second < 100; second++) workload.received(bytes, 1000 * second);
  };
  expect(bytesEachSecond(1_000_000)).not.toThrow();
  expect(bytesEachSecond(1_100_000)).toThrow('the server went past the download limit');
});

const FAST = { cpuPercent: 100, kbitPerSecond: 1_000_000, speed: 2 ** 24, memoryMib: 128 };
const LATER_MS = 1e6;

function seated({ width, rows, seats, taken }, offer = FAST) {
  const workload = new Workload(offer, () => undefined);
  const take = (order, bytes, nowMs) =>
    workload.take({ slice: 1, ...order, bytes }, new Uint8Array(bytes), nowMs);
  take({ type: 'open', width, rows, seats, periodMs: 60_000 }, 0, 0);
  for (let seat = 0; seat < taken; seat++) take({ type: 'seat', seat }, 4, 0);
  return { workload, take };
}

test.each([
  { width: 1, rows: 1, seats: 65_536, taken: 65_536 },
  { width: 1, rows: 1, seats: 65_536, taken: 1 },
  { width: 33, rows: 4, seats: 65_536, taken: 65_536 },
  { width: 4096, rows: 1, seats: 2048, taken: 2048 },
  { width: 1, rows: 32_768, seats: 1, taken: 1 },
  { width: 33, rows: 1024, seats: 1024, taken: 1024 },
])('the release time leaves room for every step of the kernel, at %o', (shape) => {
  const { width, rows, seats, taken } = shape;
  const { workload, take } = seated(shape);
  const orders = 100;
  for (let order = 0; order < orders; order++)
    take({ type: 'rows', first: 0, count: rows }, rows * width, LATER_MS);
  const roomMs = workload.finish(1, 0, LATER_MS).releaseAtMs - LATER_MS - RELEASE_SLACK_MS;

  // What HelperSlice::add does for each order, at assumed prices in nanoseconds.
  const columns = 32 * Math.ceil(width / 32);
  const steps = {
    seatsScanned: 2 * seats,
    queriesMissedInCache: 100 * taken,
    sumsReadAndWritten: 2 * taken * columns,
    valuesPacked: 2 * rows * columns,
    products: (1e6 / FAST.speed) * taken * rows * columns,
  };
  const workMs = (orders * Object.values(steps).reduce((sum, ns) => sum + ns)) / 1e6;
  expect(roomMs).toBeGreaterThanOrEqual(ROOM_FOR_CALL * workMs);
});

test('results that have yet to leave are bounded by the memory limit, however long the period', () => {
  // Each is 256 KiB, and takes 262 ms to send.
  const jobsEvery = (ms) => () => {
    const offer = { ...FAST, kbitPerSecond: 8000, memoryMib: 1 };
    const { workload, take } = seated({ width: 1024, rows: 4, seats: 64, taken: 64 }, offer);
    for (let job = 0; job < 100; job++) {
      take({ type: 'rows', first: 0, count: 1 }, 1024, job * ms);
      workload.finish(1, job, job * ms);
    }
  };
  expect(jobsEvery(270)).not.toThrow();
  expect(jobsEvery(200)).toThrow("the unsent results' memory is 1310720");
});
