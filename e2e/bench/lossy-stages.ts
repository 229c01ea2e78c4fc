/** The calls that the lossy-call benchmark holds: a plain one, one that is broken again and again, and a group's. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PROFILES, roundMs } from '@sotto/shared/plan';
import { speech, type Voice } from '../audio/speech.ts';
import { type Cast, Speaker } from '../support/cast.ts';
import { EAR_RATE, excerpt, fitEars, type Recording, recording, startListening } from '../support/ears.ts';
import { ALIGN } from '../support/hearing.ts';
import { AUDIBLE, measurePassage, type Passage } from './call-measures.ts';
import type { Link } from './link/link.ts';

export type Pair = readonly [Speaker, Speaker];

const SPEECH_SECONDS = 180;
/** Far longer than any pause in the speech files. */
const OUTAGE_MS = 400;
const RECOVERY_TIMEOUT_MS = 30_000;
/** Whether the ears' chunks, of 0.1 s each, show an outage and then a second without one. */
const heardAgain = (fromChunk: number): string =>
  `/----#(?!.*----).{10}/.test(earChunks.slice(${fromChunk}).map(({ tracks }) =>
    tracks[1].some((sample) => Math.abs(sample) > ${AUDIBLE * 32767}) ? '#' : '-').join(''))`;
/** Members tune in to each other a round at a time. And a speech file is found by its first 4 s, unmuted. */
const GROUP_SETTLE_MS = 7000;

/** Like `Cast.speaker`, with a longer speech, for a server whose certificate is self-signed. */
export async function speakerAt(cast: Cast, voice: Voice, url: string): Promise<Speaker> {
  const spoken = await speech(voice, SPEECH_SECONDS);
  const browser = await cast.browser({ microphone: spoken.path, args: ['--ignore-certificate-errors'] });
  const speaker = new Speaker(await cast.user({ bypassCSP: true }, browser), spoken);
  await fitEars(speaker.page);
  await speaker.arrive(url, voice.toUpperCase());
  return speaker;
}

/** The first of `people` calls `name`. Resolves with what each recorded, once `during` is over. */
async function hold(
  people: readonly Speaker[],
  name: string,
  during: () => Promise<void>,
): Promise<Recording[]> {
  const [caller, ...called] = people;
  await Promise.all(people.map(({ page }) => startListening(page)));
  await caller?.call(name);
  await Promise.all(called.map((person) => person.answer()));
  await Promise.all(people.map((person) => person.expectPhase('talking')));
  await during();
  await Promise.all(people.slice(1).map((person) => person.hangUp()));
  await Promise.all(people.map((person) => person.expectPhase('idle', 60_000)));
  return Promise.all(people.map(({ page }) => recording(page)));
}

/** Both talk for as long as `during` takes. Returns the two directions. */
export async function talk([a, b]: Pair, during: () => Promise<unknown>): Promise<Passage[]> {
  let [startMs, endMs] = [0, 0];
  const [one, other] = (await hold([a, b], b.name, async () => {
    startMs = Date.now();
    await during();
    endMs = Date.now();
    await sleep(ALIGN.maxDelayMs);
  })) as [Recording, Recording];
  return [measurePassage(a, one, other, startMs, endMs), measurePassage(b, other, one, startMs, endMs)];
}

/** How long after `fromMs` the last outage before `toMs` ended. */
function outageEndMs(ear: Recording, fromMs: number, toMs: number): number {
  let [soundAt, endAt] = [0, 0];
  excerpt(ear, 'speaker', fromMs, toMs).forEach((sample, at) => {
    if (Math.abs(sample) <= AUDIBLE) return;
    if (at - soundAt > (OUTAGE_MS * EAR_RATE) / 1000) endAt = at;
    soundAt = at;
  });
  if (endAt === 0) throw new Error('a broken connection left no gap in the sound');
  return (endAt * 1000) / EAR_RATE;
}

/** Breaks each side's connection in turn. Returns the time from each break until both heard speech again. */
export async function breakCall(pair: Pair, link: Link, breaks: number): Promise<number[]> {
  const spans: [fromMs: number, toMs: number][] = [];
  const ears = await hold(pair, pair[1].name, async () => {
    while (spans.length < breaks) {
      // A client backs off further if its last connection was brief, so each is given a round to settle.
      await sleep((1 + Math.random()) * roundMs(PROFILES.talk));
      const marks = await Promise.all(pair.map(({ page }) => page.evaluate<number>('earChunks.length')));
      const fromMs = Date.now();
      await link.reset(new URL(pair[spans.length % 2]?.page.url() ?? '').hostname);
      await Promise.all(
        pair.map(({ page }, side) =>
          page.waitForFunction(heardAgain(marks[side] ?? 0), null, {
            polling: 200,
            timeout: RECOVERY_TIMEOUT_MS,
          }),
        ),
      );
      spans.push([fromMs, Date.now()]);
    }
  });
  return spans.map((span) => Math.max(...ears.map((ear) => outageEndMs(ear, ...span))));
}

/** Each member of a group speaks for `turnMs` while the rest are muted. Returns a passage for each listener of each. */
export async function takeTurns(
  people: readonly Speaker[],
  group: string,
  turnMs: number,
): Promise<Passage[]> {
  const startsMs: number[] = [];
  const ears = await hold(people, group, async () => {
    await sleep(GROUP_SETTLE_MS);
    for (const speaker of people) {
      await Promise.all(people.map((person) => person.setMuted(person !== speaker)));
      await sleep(ALIGN.maxDelayMs);
      startsMs.push(Date.now());
      await sleep(turnMs + ALIGN.maxDelayMs);
    }
  });
  return people.flatMap((speaker, turn) => {
    const [mouth, startMs] = [ears[turn] as Recording, startsMs[turn] as number];
    return ears
      .filter((ear) => ear !== mouth)
      .map((ear) => measurePassage(speaker, mouth, ear, startMs, startMs + turnMs));
  });
}
