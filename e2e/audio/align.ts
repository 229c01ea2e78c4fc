// Finds how late each part of some speech was heard, and undoes those delays so that it can be scored.

import { Fft } from './fft.ts';
import { energy, resample } from './signal.ts';

export interface AlignOptions {
  /** Shorter windows follow a changing delay better, and match by chance more. 250 to 1000 works well. */
  windowMs: number;
  maxDelayMs: number;
}

export interface Delay {
  /** Where the window starts in the reference. */
  atMs: number;
  delayMs: number;
  /** Up to 1. Where speech was lost it is low, and `delayMs` means nothing: see `confirmed`. */
  correlation: number;
}

/** A speech codec keeps the waveform only at low frequencies, so nothing is gained above this rate. */
const SEARCH_RATE = 8000;
const PITCH_HZ = 400;
/** A window 15 dB below the reference's mean holds no speech. */
const SPEECH_POWER = 0.03;
/** Keeps rounding errors in silence from looking like a match. */
const ENERGY_FLOOR = 1e-6;
export const MIN_CORRELATION = 0.5;
/** A codec's phase shifts move the peak by less than this. */
const SAME_DELAY_MS = 2;

/** Removes the pitch. It is the loudest part, a codec shifts its phase, and it matches at every period. */
function forSearch(signal: Float32Array, sampleRate: number): Float32Array {
  const whole = resample(signal, sampleRate, SEARCH_RATE);
  const low = resample(resample(whole, SEARCH_RATE, 2 * PITCH_HZ), 2 * PITCH_HZ, SEARCH_RATE);
  return whole.map((sample, i) => sample - low[i]!);
}

/** The lag, up to `maxLag`, at which `window` is most like `heard`, by normalised cross-correlation. */
function bestLag(
  fft: Fft,
  window: Float32Array,
  heard: Float32Array,
  maxLag: number,
): { lag: number; correlation: number } {
  const wanted = fft.spectrum(window);
  const { re, im } = fft.spectrum(heard);
  for (let i = 0; i < fft.size; i++) {
    const real = re[i]! * wanted.re[i]! + im[i]! * wanted.im[i]!;
    im[i] = im[i]! * wanted.re[i]! - re[i]! * wanted.im[i]!;
    re[i] = real;
  }
  fft.inverse(re, im);

  const windowEnergy = energy(window);
  let heardEnergy = energy(heard.subarray(0, window.length));
  let best = { lag: 0, correlation: 0 };
  for (let lag = 0; lag <= maxLag; lag++) {
    const correlation =
      re[lag]! / Math.sqrt(windowEnergy * Math.max(heardEnergy, ENERGY_FLOOR * windowEnergy));
    if (correlation > best.correlation) best = { lag, correlation };
    heardEnergy += (heard[lag + window.length] ?? 0) ** 2 - (heard[lag] ?? 0) ** 2;
  }
  return best;
}

/**
 * The delay in `heard`, to 1/8 ms, of each window of `reference` that holds speech. Both signals start at the
 * same instant, and `heard` counts as silent after its end.
 */
export function delays(
  reference: Float32Array,
  heard: Float32Array,
  sampleRate: number,
  { windowMs, maxDelayMs }: AlignOptions,
): Delay[] {
  if (!(windowMs >= 1 && maxDelayMs >= 0)) {
    throw new RangeError(`Can't search windows of ${windowMs} ms for delays up to ${maxDelayMs} ms`);
  }
  const perMs = SEARCH_RATE / 1000;
  const [length, maxLag] = [Math.round(windowMs * perMs), Math.round(maxDelayMs * perMs)];
  const [said, received] = [forSearch(reference, sampleRate), forSearch(heard, sampleRate)];
  const speechEnergy = (SPEECH_POWER * energy(said) * length) / said.length;
  let fft: Fft | undefined;
  const found: Delay[] = [];
  for (let at = 0; at + length <= said.length; at += length) {
    const window = said.subarray(at, at + length);
    if (energy(window) <= speechEnergy) continue;
    const lags = Math.max(0, Math.min(maxLag, received.length - at));
    if (!fft || fft.size >= 2 * (length + lags)) fft = new Fft(length + lags);
    const { lag, correlation } = bestLag(fft, window, received.subarray(at, at + length + lags), lags);
    found.push({ atMs: at / perMs, delayMs: lag / perMs, correlation });
  }
  return found;
}

/**
 * The windows that were really heard: those that match well, at the same delay as a neighbour that does too.
 * One window can resemble other speech by chance, but two in a row hardly do so at one delay.
 */
export function confirmed(found: readonly Delay[]): Delay[] {
  const agree = (one: Delay, other: Delay | undefined): boolean =>
    other !== undefined &&
    Math.min(one.correlation, other.correlation) >= MIN_CORRELATION &&
    Math.abs(one.delayMs - other.delayMs) <= SAME_DELAY_MS;
  return found.filter((delay, i) => agree(delay, found[i - 1]) || agree(delay, found[i + 1]));
}

/** The sample in [from, to] at which a switch from lag `before` to lag `after` best fits the reference. */
function bestCut(
  reference: Float32Array,
  heard: Float32Array,
  { from, to, before, after }: Record<'from' | 'to' | 'before' | 'after', number>,
): number {
  const skipped = Math.max(0, before - after);
  const match = (at: number, lag: number): number => (reference[at] ?? 0) * (heard[at + lag] ?? 0);
  let best = { at: from, gain: 0 };
  for (let at = from, gain = 0; at < to; at++) {
    gain += match(at, before) - match(at + skipped, after);
    if (gain > best.gain) best = { at: at + 1, gain };
  }
  return best.at;
}

/**
 * A copy of `heard` on the reference's timeline, and of its length, for `stoi`.
 *
 * Lost speech stays lost: a window that wasn't heard gets whatever was played in its place, no heard sample
 * is used twice, and what a shrinking delay skipped is silent. A pause that a growing delay put in is cut
 * out, so it shows in `delays` and not in the score. If nothing was heard, the copy is silent.
 */
export function realign(
  reference: Float32Array,
  heard: Float32Array,
  sampleRate: number,
  options: AlignOptions,
): Float32Array {
  const toSamples = (ms: number): number => Math.round((ms * sampleRate) / 1000);
  const aligned = new Float32Array(reference.length);
  const windows = confirmed(delays(reference, heard, sampleRate, options));
  if (!windows[0]) return aligned;

  let start = 0;
  let lag = toSamples(windows[0].delayMs);
  const copyUpTo = (end: number): void => {
    if (start < end) aligned.set(heard.subarray(start + lag, end + lag), start);
  };
  windows.forEach(({ atMs, delayMs }, i) => {
    const after = toSamples(delayMs);
    if (Math.abs(after - lag) <= toSamples(SAME_DELAY_MS)) return;
    const from = Math.max(start, toSamples(windows[i - 1]?.atMs ?? 0));
    const to = Math.min(reference.length, toSamples(atMs + options.windowMs));
    const cut = bestCut(reference, heard, { from, to, before: lag, after });
    copyUpTo(cut);
    start = cut + Math.max(0, lag - after);
    lag = after;
  });
  copyUpTo(reference.length);
  return aligned;
}
