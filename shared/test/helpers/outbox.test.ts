import { expect, onTestFinished, test, vi } from 'vitest';
import { Outbox } from '../../src/helpers/outbox.ts';

test('it keeps to its rate in short bursts, and loses and reorders nothing', () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const timers = {
    nowMs: () => Date.now(),
    setTimer(delayMs, fire) {
      const timer = setTimeout(fire, delayMs + 3);
      return () => clearTimeout(timer);
    },
  };
  const sent = [];
  const outbox = new Outbox(250, timers, (piece) => {
    sent.push(...piece);
    expect(sent.length).toBeLessThanOrEqual(250 * (Date.now() + 100));
  });
  const parts = [9, 300_000, 0, 9, 200_000].map((length) => Uint8Array.from({ length }, (_, at) => at % 251));
  outbox.send(...parts);
  expect(outbox.backlogMs).toBeGreaterThan(1900);
  vi.advanceTimersByTime(2000);
  expect(Buffer.from(sent).equals(Buffer.concat(parts))).toBe(true);
});
