/** No tick is granted twice, and none before its reservation is saved. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PROFILES } from '../src/plan.ts';
import { RoundGuard } from '../src/round-guard.ts';

function device() {
  const disk = { untilMs: 0, broken: false };
  const save = async (untilMs) => {
    if (disk.broken) throw new Error('the disk is full');
    disk.untilMs = untilMs;
  };
  return { disk, start: () => new RoundGuard(disk.untilMs, save) };
}

async function granted(guard, from, count, profile = PROFILES.talk) {
  const ticks = [];
  for (let tick = from; tick < from + count; tick++) {
    if (guard.claim(profile, tick)) ticks.push(tick);
    await new Promise(setImmediate);
  }
  return ticks;
}

test.each([60, 120, 2400])('with %d ms ticks, only the first waits for storage', async (tickMs) => {
  const ticks = await granted(device().start(), 1000, 100, { ...PROFILES.talk, tickMs });
  expect(ticks).toEqual(Array.from({ length: 99 }, (_, i) => 1001 + i));
});

test('a restart sits out the reservation, and no more than 2.4 s', async () => {
  const { disk, start } = device();
  await granted(start(), 1000, 50);
  const resumeAt = Math.ceil(disk.untilMs / 120);
  expect((await granted(start(), 1000, 100))[0]).toBe(resumeAt);
  expect(resumeAt).toBeGreaterThan(1049);
  expect(resumeAt).toBeLessThanOrEqual(1049 + 20);
});

test('failing storage stops the grants until it mends', async () => {
  const { disk, start } = device();
  const guard = start();
  disk.broken = true;
  expect(await granted(guard, 1000, 10)).toEqual([]);
  disk.broken = false;
  expect(await granted(guard, 1010, 3)).toEqual([1011, 1012]);
});

test('granted times only increase, through rewinds, restarts, failures and changes of tick', async () => {
  const step = fc.record({
    from: fc.nat(300),
    tickMs: fc.constantFrom(60, 120, 240),
    restart: fc.boolean(),
    broken: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(step, { minLength: 5 }), async (steps) => {
    const { disk, start } = device();
    let guard = start();
    let lastMs = -1;
    for (const { from, tickMs, restart, broken } of steps) {
      if (restart) guard = start();
      disk.broken = broken;
      for (const tick of await granted(guard, from, 25, { ...PROFILES.talk, tickMs })) {
        expect(tick * tickMs).toBeGreaterThan(lastMs);
        lastMs = tick * tickMs;
      }
      expect(lastMs).toBeLessThan(disk.untilMs);
    }
  });
  await fc.assert(property, { seed: 2, numRuns: 60 });
});
