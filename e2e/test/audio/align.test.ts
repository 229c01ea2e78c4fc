// Delays are found and undone in speech that was delayed, lost and skipped in known ways.

import { describe, expect, it } from 'vitest';
import { confirmed, delays, realign } from '../../audio/align.ts';
import { energy } from '../../audio/signal.ts';
import { speech } from '../../audio/speech.ts';
import { stoi } from '../../audio/stoi.ts';
import { concat, mix, noise } from './fixtures.ts';

const { samples: said, sampleRate } = await speech('a', 12);
const { samples: otherVoice } = await speech('b', 12);
const options = { windowMs: 500, maxDelayMs: 1000 };

const at = (ms: number): number => (ms * sampleRate) / 1000;
const silence = (ms: number): Float32Array => new Float32Array(at(ms));
const span = (signal: Float32Array, fromMs: number, toMs: number): Float32Array =>
  signal.subarray(at(fromMs), at(toMs));
const error = (signal: Float32Array, fromMs: number, toMs: number): number =>
  energy(span(mix(signal, said, -1), fromMs, toMs)) / energy(span(said, fromMs, toMs));

describe('delays', () => {
  it('follows a delay that steps, in quiet and noisy speech', () => {
    const late = concat(silence(287), span(said, 0, 6000), silence(80), span(said, 6000, 12_000));
    const heard = mix(late, noise(late.length, 3), 0.1).map((sample) => sample / 10);
    const found = confirmed(delays(said, heard, sampleRate, options));
    expect(found).toHaveLength(24);
    for (const { atMs, delayMs } of found) expect(delayMs).toBeCloseTo(atMs < 6000 ? 287 : 367, 0);
  });

  it.each([0, 1000])('finds a delay of %d ms, at the edge of the search', (ms) => {
    const found = delays(said, concat(silence(ms), said), sampleRate, options);
    expect(new Set(found.map(({ delayMs }) => delayMs))).toEqual(new Set([ms]));
  });

  it('skips the windows where nothing was said', () => {
    const paused = concat(span(said, 0, 1000), silence(1000), span(said, 1000, 2000));
    expect(delays(paused, paused, sampleRate, options).map(({ atMs }) => atMs)).toEqual([0, 500, 2000, 2500]);
  });

  it.each([
    ['another voice', otherVoice],
    ['other words in the same voice', span(said, 5000, 12_000)],
    ['silence', silence(12_000)],
    ['an empty recording', silence(0)],
  ])('confirms nothing in %s', (_, heard) => {
    expect(confirmed(delays(said, heard, sampleRate, options))).toEqual([]);
    expect(energy(realign(said, heard, sampleRate, options))).toBe(0);
  });
});

describe('realign', () => {
  it('undoes a step in the middle of a window', () => {
    const heard = concat(silence(300), span(said, 0, 4230), silence(120), span(said, 4230, 12_000));
    expect(error(realign(said, heard, sampleRate, options), 0, 12_000)).toBeLessThan(1e-4);
  });

  it('leaves lost speech lost', () => {
    const heard = concat(silence(300), span(said, 0, 4000), silence(3000), span(said, 7000, 12_000));
    const aligned = realign(said, heard, sampleRate, options);
    expect(energy(span(aligned, 4000, 7000))).toBe(0);
    expect(error(aligned, 7000, 12_000)).toBe(0);
    expect(stoi(said, aligned, sampleRate)).toBeLessThan(0.8);
  });

  it('leaves a gap where a shrinking delay skipped speech', () => {
    const heard = concat(silence(500), span(said, 0, 5100), span(said, 5300, 12_000));
    const aligned = realign(said, heard, sampleRate, options);
    expect(energy(span(aligned, 5120, 5280))).toBe(0);
    expect(error(aligned, 0, 5080)).toBe(0);
    expect(error(aligned, 5320, 12_000)).toBe(0);
  });
});
