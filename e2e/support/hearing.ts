/** Judges from recordings whose speech somebody heard, and how late. */
import { expect } from '@playwright/test';
import { type AlignOptions, confirmed, type Delay, delays } from '../audio/align.ts';
import type { Speech } from '../audio/speech.ts';
import { EAR_RATE, excerpt, type Recording, recording, startListening } from './ears.ts';
import type { User } from './user.ts';

export const ALIGN = { windowMs: 500, maxDelayMs: 1500 } as const;
/** On a starved machine the delay keeps changing, which shorter windows can follow. */
const BRIEF = { ...ALIGN, windowMs: 250 } as const;
const SAMPLE_MS = 4000;
const PATIENCE_MS = 45_000;

/** For each window of speech at `mouth`'s microphone that `ear`'s speaker played, its delay. */
export function heardWindows(
  mouth: Recording,
  ear: Recording,
  startMs: number,
  endMs: number,
  align: AlignOptions = ALIGN,
): Delay[] {
  const said = excerpt(mouth, 'microphone', startMs, endMs);
  return confirmed(delays(said, excerpt(ear, 'speaker', startMs, endMs + align.maxDelayMs), EAR_RATE, align));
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

/** Waits until each listener has played a second of what `speaker` says from now on. All need ears fitted. */
export async function expectHeard(speaker: User, ...listeners: User[]): Promise<void> {
  const waiting = new Set(listeners);
  const listen = async (): Promise<string[]> => {
    await Promise.all([speaker, ...waiting].map(({ page }) => startListening(page)));
    const startMs = Date.now();
    await speaker.page.waitForTimeout(SAMPLE_MS);
    const mouth = await recording(speaker.page);
    for (const listener of waiting) {
      const windows = heardWindows(
        mouth,
        await recording(listener.page),
        startMs,
        startMs + SAMPLE_MS,
        BRIEF,
      );
      if (windows.length * BRIEF.windowMs >= 1000) waiting.delete(listener);
    }
    return [...waiting].map(({ name }) => name);
  };
  await expect
    .poll(listen, { message: `those who can't hear ${speaker.name}`, timeout: PATIENCE_MS, intervals: [0] })
    .toEqual([]);
}

/** Waits until `listener` has played so many seconds of a known speech, however late, since `startListening`. */
export async function expectToHear(
  listener: User,
  speaker: { readonly speech: Speech },
  seconds: number,
): Promise<void> {
  const heard = async (): Promise<number> =>
    secondsHeard(speaker.speech, await recording(listener.page), 20_000);
  await expect.poll(heard, { timeout: 60_000, intervals: [4000] }).toBeGreaterThanOrEqual(seconds);
}

export function peak(samples: Float32Array): number {
  return samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
}
