/** Bursts that are steady, late, lost, out of order or absurd. */
import { expect, test } from 'vitest';
import { JitterBuffer } from '../../src/audio/jitter-buffer.ts';
import { samplesIn } from '../../src/audio/messages.ts';
import { BURST, positionOf, record, sampleAt } from './playout.ts';

const MARGIN = samplesIn(50);
const delayMsAt = (output, ms) => (samplesIn(ms) - positionOf(output[samplesIn(ms)])) / samplesIn(1);
/** How many samples from `fromMs` on differ from the input, 50 ms later. */
const changed = (output, fromMs = 55) =>
  output.filter((sample, at) => at >= samplesIn(fromMs) && sample !== sampleAt(at - MARGIN)).length;

test.each([
  ['steady', () => 0],
  ['late by less than the margin', (n) => (n % 7 === 3 ? 15 : 0)],
  ['swapped, but in time', (n) => (n === 21 ? -130 : 0)],
])('bursts that are %s come out unchanged, 50 ms later', (_how, lateMs) => {
  expect(changed(record({ bursts: 50, lateMs }))).toBe(0);
});

test('a lost burst is concealed at its pitch, fades, and moves nothing', () => {
  const lateMs = (n) => (n === 20 ? Number.NaN : 0);
  const signal = (position) => 0.5 * Math.sin((2 * Math.PI * position) / 320);
  const output = record({ bursts: 30, lateMs, signal });
  const gap = output.slice(20 * BURST + MARGIN, 21 * BURST + MARGIN);
  for (let i = 0; i < samplesIn(20); i++) expect(gap[i]).toBeCloseTo(signal(20 * BURST + i), 3);
  expect(gap.slice(samplesIn(101)).filter((sample) => sample !== 0)).toEqual([]);
  const steps = output.slice(1).map((sample, at) => Math.abs(sample - output[at]));
  expect(
    steps.filter((step) => step > 0.02),
    'clicks',
  ).toEqual([]);
  expect(changed(record({ bursts: 30, lateMs }), 21 * 120 + 55)).toBe(0);
});

test('a burst that was overtaken and has missed its turn moves nothing', () => {
  expect(changed(record({ bursts: 40, lateMs: (n) => (n === 20 ? 200 : 0) }), 21 * 120 + 55)).toBe(0);
});

test('after a stall the late speech is played, and then the delay shrinks again', () => {
  const output = record({ bursts: 180, lateMs: (n) => (n >= 20 && n < 23 ? 360 - 120 * (n - 20) : 0) });
  expect(output).toContain(sampleAt(20 * BURST + samplesIn(10)));
  expect(delayMsAt(output, 3000)).toBeGreaterThan(350);
  // A sample in a crossfade says nothing of its position, so take the middle of three.
  expect([21_000, 21_030, 21_060].map((ms) => delayMsAt(output, ms)).sort((a, b) => a - b)[1]).toBeLessThan(
    71,
  );
});

test('speech that resumes after an outage repeats nothing from before it', () => {
  const output = record({ bursts: 30, lateMs: (n) => (n < 20 ? 0 : 2000) });
  const resumed = output.slice(20 * BURST + samplesIn(1000));
  expect(resumed.findIndex((sample) => sample !== 0)).toBeGreaterThanOrEqual(samplesIn(1000) + MARGIN);
  expect(resumed).toContain(sampleAt(20 * BURST + samplesIn(10)));
});

test.each([-1e9, 2 ** 32, 2 ** 60, 0.5, Number.NaN, Number.POSITIVE_INFINITY])(
  'speech at %d does no lasting harm',
  (position) => {
    const buffer = new JitterBuffer();
    const output = new Float32Array(samplesIn(1000));
    buffer.write(position, new Float32Array(960).fill(0.5));
    buffer.read(output);
    expect(output.every((sample) => Math.abs(sample) <= 0.5)).toBe(true);
    expect(changed(record({ bursts: 10, buffer }))).toBe(0);
  },
);
