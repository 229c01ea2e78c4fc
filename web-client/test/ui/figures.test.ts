/** The numbers and names that the screens work out for themselves. */
import type { TickTraffic } from '@sotto/shared/view';
import { describe, expect, it } from 'vitest';
import { formatTimer, initial } from '../../src/ui/format.ts';
import { barsPath, dataRate } from '../../src/ui/server/traffic.ts';
import { haltAdvice } from '../../src/ui/status/wording.ts';

describe('the data rate', () => {
  const plan = { tickMs: 100, roundTicks: 4, mailboxBytes: 256, channels: 3, rows: 64 };
  const ticks = (count: number): TickTraffic[] =>
    Array.from({ length: count }, (_, tick) => ({
      tick,
      sentBytes: tick === 0 ? 9000 : tick % 4 === 0 ? 700 : 100,
      receivedBytes: 1000,
      sample: new Uint8Array(),
    }));

  it.each([5, 6, 7, 8, 9])('is the same at any point of a round (%i ticks)', (count) => {
    expect(dataRate(ticks(count), plan)).toEqual({
      sentKbitPerS: 20,
      receivedKbitPerS: 80,
      megabytesPerHour: 45,
    });
  });

  it('is unknown before one whole round', () => {
    expect(dataRate(ticks(4), plan)).toBeUndefined();
  });
});

it('draws bars in proportion, from zero, with the newest at the right', () => {
  expect(barsPath([50, 100, 0], 10)).toBe('M7.5 100V50M8.5 100V0M9.5 100V100');
  expect(barsPath([900, 10, 10], 3)).toBe('M0.5 100V0M1.5 100V50M2.5 100V50');
  expect(barsPath([0], 1)).toBe('M0.5 100V100');
});

it.each([
  [-500, '0:00'],
  [59_999, '0:59'],
  [754_000, '12:34'],
  [3_723_000, '1:02:03'],
])('writes %i ms of a call as %s', (ms, text) => {
  expect(formatTimer(ms)).toBe(text);
});

it.each([
  [420_000, '7 minutes ahead of'],
  [-3_599_000, '1 hour behind'],
  [3 * 86_400_000, '3 days ahead of'],
])('says how wrong a clock is that is off by %i ms', (skewMs, words) => {
  expect(haltAdvice({ reason: 'clock', skewMs }).title).toContain(words);
});

it.each([
  [' e\u0301a', 'E\u0301'],
  ['👩‍🚀 crew', '👩‍🚀'],
  ['', ''],
])('keeps the first character of %j whole', (name, first) => {
  expect(initial(name)).toBe(first);
});
