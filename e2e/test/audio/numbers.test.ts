// The arithmetic under the audio measures: the transform, resampling and percentiles.

import { describe, expect, it } from 'vitest';
import { Fft } from '../../audio/fft.ts';
import { percentile } from '../../audio/percentile.ts';
import { energy, resample } from '../../audio/signal.ts';
import { mix, noise, tone } from './fixtures.ts';

describe('Fft', () => {
  it('matches the definition, and inverts', () => {
    const signal = noise(50, 1);
    const fft = new Fft(signal.length);
    const { re, im } = fft.spectrum(signal);
    const project = (wave: (phase: number) => number, bin: number): number =>
      signal.reduce((sum, sample, i) => sum + sample * wave((-2 * Math.PI * bin * i) / 64), 0);
    for (let bin = 0; bin < 64; bin++) {
      expect(re[bin]).toBeCloseTo(project(Math.cos, bin), 9);
      expect(im[bin]).toBeCloseTo(project(Math.sin, bin), 9);
    }
    fft.inverse(re, im);
    expect(energy(mix(Float32Array.from(re), signal, -1))).toBeLessThan(1e-12);
  });
});

describe('resample', () => {
  it.each([
    [16_000, 48_000],
    [44_100, 8000],
  ])('keeps a tone in place from %d to %d Hz', (from, to) => {
    const error = mix(resample(tone(1000, from, from), from, to), tone(1000, to, to), -1);
    expect(error).toHaveLength(to);
    expect(energy(error.subarray(500, -500)) / to).toBeLessThan(1e-6);
  });

  it('removes what the new rate cannot hold', () => {
    expect(
      energy(resample(tone(5000, 48_000, 48_000), 48_000, 8000).subarray(500, -500)) / 8000,
    ).toBeLessThan(1e-6);
  });
});

describe('percentile', () => {
  it('takes the nearest rank, in numeric order', () => {
    const values = Array.from({ length: 20 }, (_, i) => 20 - i);
    expect([0, 50, 95, 99, 100].map((percent) => percentile(values, percent))).toEqual([1, 10, 19, 20, 20]);
  });

  it('refuses to make up a figure', () => {
    expect(() => percentile([], 50)).toThrow('at least one');
    expect(() => percentile([1, Number.NaN], 50)).toThrow('NaN');
    expect(() => percentile([1], 101)).toThrow('0 to 100');
  });
});
