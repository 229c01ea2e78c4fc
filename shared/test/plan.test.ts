/** The plan's limits, and the sizes and moments that follow from it. */
import { expect, test } from 'vitest';
import {
  bitsPerSecond,
  checkPlan,
  keyBytesDue,
  PlanError,
  PROFILES,
  queryRoundOf,
  queryTag,
  voiceSizes,
} from '../src/plan.ts';

const talk = { ...PROFILES.talk, rows: 64, queryRows: 64 };

test.each([
  {},
  PROFILES.fastpir,
  { ...PROFILES.crowd, rows: 2 ** 20, queryRows: 2 ** 20 },
  { tickMs: 60, roundTicks: 8, mailboxBytes: 96, channels: 1, rows: 1, queryRows: 1 },
  { tickMs: 2400, roundTicks: 50, mailboxBytes: 2048, channels: 8 },
])('accepts %o', (change) => {
  expect(() => checkPlan({ ...talk, ...change })).not.toThrow();
});

test.each([
  [{ scheme: 'other' }, /scheme other/],
  [{ tickMs: 40 }, /tickMs is 40/],
  [{ tickMs: 2420 }, /tickMs is 2420/],
  [{ tickMs: 130 }, /multiple of 20/],
  [{ roundTicks: 7 }, /roundTicks is 7/],
  [{ mailboxBytes: 95 }, /mailboxBytes is 95/],
  [{ mailboxBytes: 2049 }, /mailboxBytes is 2049/],
  [{ channels: 1.5 }, /channels is 1.5/],
  [{ rows: 0 }, /rows is 0/],
  [{ queryRows: 2 ** 20 + 1 }, /queryRows is/],
  [{ rows: 65 }, /cover 64 rows/],
  [{ ...PROFILES.fastpir, rows: 2 ** 19, queryRows: 2 ** 19 }, /table would take 150994944 bytes/],
  [{ tickMs: 2400, roundTicks: 51 }, /a round takes 122400/],
  [{ rows: 2 ** 20, queryRows: 2 ** 20 }, /kbit\/s/],
])('refuses %o', (change, message) => {
  expect(() => checkPlan({ ...talk, ...change })).toThrow(PlanError);
  expect(() => checkPlan({ ...talk, ...change })).toThrow(message);
});

test('sizes and rates of the talk profile', () => {
  expect(voiceSizes(talk, 64)).toEqual({
    keyBytes: 24_576,
    selectorBytes: 256,
    commonBytes: 4096,
    ownBytes: 512,
  });
  expect(bitsPerSecond(talk).up).toBeCloseTo((8 * (4096 + 8 + 24_576 + 256)) / 1.92);
  expect(bitsPerSecond(talk).down).toBeCloseTo((8 * (16 * 5632 + 512)) / 1.92);
});

test.each([8, 13, 16, 256])("a key goes up evenly over %d ticks, ending at its selector's", (roundTicks) => {
  const profile = { ...talk, roundTicks };
  const ticks = Array.from({ length: roundTicks }, (_, i) => 9 * roundTicks + 5 + i);
  expect(new Set(ticks.map((tick) => queryRoundOf(profile, tick)))).toEqual(new Set([10]));
  expect(ticks.map((tick) => keyBytesDue(profile, tick))).toEqual(
    ticks.map((_, i) => Math.ceil((24_576 * (i + 1)) / roundTicks)),
  );
});

test('a query tag fits 32 bits and is never 0', () => {
  expect([0, 0xffff_fffe, 0xffff_ffff].map(queryTag)).toEqual([1, 0xffff_ffff, 1]);
});
