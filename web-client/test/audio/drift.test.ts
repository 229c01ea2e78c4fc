/** An hour between two clocks that disagree. The buffer counts in time, so a low sample rate keeps this quick. */
import { expect, test, vi } from 'vitest';
import { play, positionOf } from './playout.ts';

vi.mock('../../src/audio/messages.ts', () => ({ samplesIn: (ms) => Math.round(ms * 8) }));

test.each([200, -200])('at %d ppm the delay stays near 50 ms', (ppm) => {
  const delaysMs = [];
  let blocks = 0;
  play({
    bursts: 30_000,
    lateMs: (n) => (120 * n * ppm) / 1e6,
    heard: (block, clock) => {
      blocks++;
      const position = positionOf(block[0]);
      // Only a block with no splice in it says where it is from.
      if (positionOf(block[1]) !== position + 1 || positionOf(block[127]) !== position + 127) return;
      delaysMs.push(((clock / (1 + ppm / 1e6) - position) % 2 ** 20) / 8);
    },
  });
  expect(delaysMs.length / blocks).toBeGreaterThan(0.995);
  expect(delaysMs.filter((ms) => ms < 20 || ms > 95).length).toBe(0);
});
