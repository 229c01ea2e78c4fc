import { expect, test } from 'vitest';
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
  // Each job counts as 0.55 ms of processor time, which at 10% is one job in 5.5 ms.
  const jobsEvery = (ms) => () => {
    const { workload, take } = started();
    for (let job = 0; job < 20_000; job++) {
      take({ type: 'rows', first: 0, count: 32 }, 32 * 64, job * ms);
      workload.finish(1, job, job * ms);
    }
  };
  expect(jobsEvery(6)).not.toThrow();
  expect(jobsEvery(5)).toThrow('the server went past the processor limit');

  const bytesEachSecond = (bytes) => () => {
    const { workload } = started();
    for (let second = 0; second < 100; second++) workload.received(bytes, 1000 * second);
  };
  expect(bytesEachSecond(1_000_000)).not.toThrow();
  expect(bytesEachSecond(1_100_000)).toThrow('the server went past the download limit');
});
