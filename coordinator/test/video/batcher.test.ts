import { SLOT_MS } from '@sotto/shared/video/pyramid';
import { afterEach, expect, test, vi } from 'vitest';
import { Batcher, MAX_EARLY_SLOTS, MAX_WAITING_COLUMNS } from '../../src/video/objects/batcher.ts';
import { MAX_BATCH } from '../../src/video/objects/pass-worker.ts';

afterEach(() => void vi.useRealTimers());

/** It starts within slot 100. A pass is logged as its slot, its column and its size. */
function rig(passMs = 10) {
  vi.useFakeTimers({ now: 100 * SLOT_MS + 40 });
  const passes = [];
  const batcher = new Batcher({
    now: Date.now,
    setTimer(delayMs, fire) {
      const timer = setTimeout(fire, delayMs);
      return () => clearTimeout(timer);
    },
    pass({ column }, vectors) {
      passes.push([Math.floor(Date.now() / SLOT_MS), column, vectors.length]);
      return new Promise((resolve) =>
        setTimeout(
          resolve,
          passMs,
          vectors.map((vector) => [vector]),
        ),
      );
    },
  });
  const add = (column, slot, more = {}) =>
    batcher.add({ place: { path: 'file', column }, slot, onPyramid: true, vector: [], answer() {}, ...more });
  const finish = () => vi.runAllTimersAsync().then(() => passes);
  return { add, finish };
}

test('reads of a column share the pass at the start of their slot, and each gets its own reply', async () => {
  const { add, finish } = rig();
  const answers = [];
  for (const vector of ['a', 'b'])
    add(5, 101, { vector, answer: (pieces) => answers.push([vector, ...pieces]) });
  add(6, 103);
  add(7, 3);
  add(8, 9999);
  add(9, 101)();
  await vi.advanceTimersByTimeAsync(2 * SLOT_MS);
  add(6, 103);
  expect(await finish()).toEqual([
    [101, 5, 2],
    [101, 7, 1],
    [103, 6, 2],
    [101 + MAX_EARLY_SLOTS, 8, 1],
  ]);
  expect(answers).toEqual([
    ['a', 'a'],
    ['b', 'b'],
  ]);
});

test('when passes are behind, the pyramid goes first, and waiting batches grow', async () => {
  const { add, finish } = rig(1.2 * SLOT_MS);
  add(1, 101, { onPyramid: false });
  add(2, 101);
  add(3, 102);
  await vi.advanceTimersByTimeAsync(SLOT_MS);
  add(1, 102, { onPyramid: false });
  expect(await finish()).toEqual([
    [101, 2, 1],
    [102, 3, 1],
    [103, 1, 2],
  ]);
});

test('a crowd is split into batches', async () => {
  const { add, finish } = rig();
  for (let read = 0; read <= MAX_BATCH; read++) add(1, 101);
  expect(await finish()).toEqual([
    [101, 1, MAX_BATCH],
    [101, 1, 1],
  ]);
});

test('the waiting columns are bounded, and stray reads leave room for the pyramid', () => {
  const { add } = rig();
  const taken = (first, more) =>
    Array.from({ length: MAX_WAITING_COLUMNS }, (_, at) => add(first + at, 101, more)).filter(Boolean).length;
  expect(taken(0, { onPyramid: false })).toBe(MAX_WAITING_COLUMNS / 2);
  expect(taken(5000, { slot: 7 })).toBe(0);
  expect(taken(9000)).toBe(MAX_WAITING_COLUMNS / 2);
  expect(add(0, 101)).toBeDefined();
});
