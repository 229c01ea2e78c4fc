/** Judges from recordings whose speech somebody heard, and how late. */
import { confirmed, type Delay, delays } from '../audio/align.ts';
import type { Speech } from '../audio/speech.ts';
import { EAR_RATE, excerpt, type Recording } from './ears.ts';

export const ALIGN = { windowMs: 500, maxDelayMs: 1500 } as const;

/** For each half second of speech at `mouth`'s microphone that `ear`'s speaker played, its delay. */
export function heardWindows(mouth: Recording, ear: Recording, startMs: number, endMs: number): Delay[] {
  const said = excerpt(mouth, 'microphone', startMs, endMs);
  return confirmed(delays(said, excerpt(ear, 'speaker', startMs, endMs + ALIGN.maxDelayMs), EAR_RATE, ALIGN));
}

/**
 * How many seconds of a speech file `ear`'s speaker played. It must have been recording since before the
 * microphone opened, and for less than `withinMs` then.
 */
export function secondsHeard(spoken: Speech, ear: Recording, withinMs = 10_000): number {
  const said = spoken.samples.subarray(0, ear.speaker.length);
  const windows = confirmed(delays(said, ear.speaker, EAR_RATE, { ...ALIGN, maxDelayMs: withinMs }));
  return (windows.length * ALIGN.windowMs) / 1000;
}

export function peak(samples: Float32Array): number {
  return samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
}
