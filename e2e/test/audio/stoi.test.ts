// STOI against an independent implementation, and at its extremes.

import { describe, expect, it } from 'vitest';
import { stoi } from '../../audio/stoi.ts';
import { mix, noise, syllables } from './fixtures.ts';

describe('stoi', () => {
  // The expected scores are what the Python package pystoi gives for these same signals.
  it.each([
    { sampleRate: 10000, noiseGain: 0.3, expected: 0.94026 },
    { sampleRate: 16000, noiseGain: 1, expected: 0.6258 },
    { sampleRate: 44100, noiseGain: 0.6, expected: 0.81404 },
    { sampleRate: 48000, noiseGain: 2, expected: 0.41773 },
  ])('agrees with pystoi at $sampleRate Hz', ({ sampleRate, noiseGain, expected }) => {
    const clean = syllables(sampleRate);
    expect(stoi(clean, mix(clean, noise(clean.length, 2), noiseGain), sampleRate)).toBeCloseTo(expected, 4);
  });

  const clean = syllables(16_000);

  it('gives 1 for the same sound at another loudness, and 0 for silence', () => {
    const quiet = clean.map((sample) => sample / 100);
    expect(stoi(clean, quiet, 16_000)).toBeCloseTo(1, 6);
    expect(stoi(clean, new Float32Array(clean.length), 16_000)).toBe(0);
  });

  it('refuses what it cannot score', () => {
    const [short, silent] = [clean.subarray(0, 4000), new Float32Array(clean.length)];
    expect(() => stoi(clean, short, 16_000)).toThrow('one length');
    expect(() => stoi(short, short, 16_000)).toThrow('frames of speech');
    expect(() => stoi(silent, clean, 16_000)).toThrow('frames of speech');
  });
});
