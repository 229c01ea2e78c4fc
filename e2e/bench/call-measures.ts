/** Measures a call from outside: when each page changed, and what its microphone and speaker carried. */
import { confirmed, delays, MIN_CORRELATION, realign } from '../audio/align.ts';
import { percentile } from '../audio/percentile.ts';
import { stoi } from '../audio/stoi.ts';
import type { Speaker } from '../support/cast.ts';
import { EAR_RATE, excerpt, type Recording } from '../support/ears.ts';
import { ALIGN } from '../support/hearing.ts';

const WATCH = `(() => {
  globalThis.moments = {};
  addEventListener('click', () => { moments.click = Date.now(); }, true);
  new MutationObserver(([{ target }]) => { moments[target.dataset.callPhase] = Date.now(); })
    .observe(document.body, { subtree: true, attributeFilter: ['data-call-phase'] });
})()`;

/** From now on the page notes the time of the last click, and of the last entry into each phase of a call. */
export async function watch({ page }: Speaker): Promise<void> {
  await page.evaluate(WATCH);
}

export function momentOf({ page }: Speaker, what: 'click' | 'incoming' | 'talking'): Promise<number> {
  return page.evaluate<number>(`moments.${what}`);
}

/** About -40 dB of full scale: well above the codec's noise, and below any speech. */
export const AUDIBLE = 0.01;

/** When the speaker first made a sound after `fromMs`. */
export function firstSoundMs(ear: Recording, fromMs: number): number {
  const from = Math.round(((fromMs - ear.startMs) * EAR_RATE) / 1000);
  const index = ear.speaker.subarray(from).findIndex((sample) => Math.abs(sample) > AUDIBLE);
  if (index < 0) throw new Error('a call connected, and played nothing');
  return fromMs + (index * 1000) / EAR_RATE;
}

/** One direction of one call. */
export interface Passage {
  readonly seconds: number;
  /** For each half second of speech that could be found in the output. */
  readonly delaysMs: readonly number[];
  /** How many half seconds could not. */
  readonly unheard: number;
  /** The speech file against the listener's speaker. */
  readonly stoi: number;
  /** The speech file against the microphone's samples, which is all that Sotto had to work with. */
  readonly stoiAtMicrophone: number;
}

/** `mouth` must have been recording since before the microphone opened. */
export function measurePassage(
  speaker: Speaker,
  mouth: Recording,
  ear: Recording,
  startMs: number,
  endMs: number,
): Passage {
  const heard = excerpt(ear, 'speaker', startMs, endMs + ALIGN.maxDelayMs);
  const windows = delays(excerpt(mouth, 'microphone', startMs, endMs), heard, EAR_RATE, ALIGN);
  if (confirmed(windows).length === 0) throw new Error(`${speaker.name}'s speech was not heard`);
  // Windows that no neighbour confirms count too, or a short spike in the delay would go unseen.
  const delaysMs = windows
    .filter(({ correlation }) => correlation >= MIN_CORRELATION)
    .map(({ delayMs }) => delayMs);

  // The file plays from the moment the microphone opens. It is placed early, since delays can't be negative.
  const opening = speaker.speech.samples.subarray(0, 4 * EAR_RATE);
  const found = confirmed(delays(opening, mouth.microphone, EAR_RATE, { ...ALIGN, maxDelayMs: 30_000 }));
  const fileStartMs =
    mouth.startMs +
    percentile(
      found.map(({ delayMs }) => delayMs),
      50,
    ) -
    100;
  const file = { ...mouth, startMs: fileStartMs, microphone: speaker.speech.samples };
  const clean = excerpt(file, 'microphone', startMs, endMs);
  const score = (from: Recording, track: 'microphone' | 'speaker'): number =>
    stoi(
      clean,
      realign(clean, excerpt(from, track, startMs, endMs + ALIGN.maxDelayMs), EAR_RATE, ALIGN),
      EAR_RATE,
    );
  return {
    seconds: (endMs - startMs) / 1000,
    delaysMs,
    unheard: windows.length - delaysMs.length,
    stoi: score(ear, 'speaker'),
    stoiAtMicrophone: score(mouth, 'microphone'),
  };
}

/** The mean of a score, with each passage counted by its length. */
export function meanScore(passages: readonly Passage[], score: 'stoi' | 'stoiAtMicrophone'): number {
  const sum = (value: (passage: Passage) => number): number =>
    passages.reduce((total, one) => total + value(one), 0);
  return sum((passage) => passage[score] * passage.seconds) / sum(({ seconds }) => seconds);
}
