// The test voices are what Chromium's fake microphone and the measures need them to be.

import { readFile } from 'node:fs/promises';
import { describe, expect, it } from 'vitest';
import { sentence } from '../../audio/sentences.ts';
import { energy } from '../../audio/signal.ts';
import { speech } from '../../audio/speech.ts';
import { stoi } from '../../audio/stoi.ts';
import { decodeWav } from '../../audio/wav.ts';

const VOICES = ['a', 'b', 'c', 'd'] as const;

describe('speech', () => {
  it.each(VOICES)('of voice %s fills its time, with no long pause and no clipping', async (voice) => {
    const { path, samples, sampleRate } = await speech(voice, 12);
    expect([sampleRate, samples.length]).toEqual([48_000, 12 * 48_000]);
    expect(decodeWav(await readFile(path)).samples.every((sample, i) => sample === samples[i])).toBe(true);
    expect(samples.every((sample) => Math.abs(sample) < 0.95)).toBe(true);
    const half = sampleRate / 2;
    for (let at = 0; at < samples.length; at += half) {
      expect(Math.sqrt(energy(samples.subarray(at, at + half)) / half)).toBeGreaterThan(0.01);
    }
  });

  it('of one voice is not mistaken for that of another', async () => {
    const all = await Promise.all(VOICES.map((voice) => speech(voice, 12)));
    all.forEach((one, i) => {
      for (const other of all.slice(i + 1)) {
        expect(stoi(one.samples, other.samples, one.sampleRate)).toBeLessThan(0.45);
      }
    });
  });

  it('repeats no sentence in an hour', () => {
    expect(new Set(Array.from({ length: 2000 }, (_, i) => sentence(i))).size).toBe(2000);
  });
});
