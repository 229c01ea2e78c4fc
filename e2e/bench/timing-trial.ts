/**
 * Records when the uploads of two real browsers of one kind arrive, while they take turns to call Echo.
 *
 * Each is compared with itself, and a block is a turn of each, in random order. One call is always going on.
 * So neither the browser, the moment nor the machine's load says whether a client is talking.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { PROFILES, phaseOf, roundMs, tickTimeMs } from '@sotto/shared/plan';
import { speech, type Voice } from '../audio/speech.ts';
import type { Cast } from '../support/cast.ts';
import { leaking } from '../support/leaks.ts';
import { tickAt } from '../support/traces.ts';
import type { User } from '../support/user.ts';
import { type Patch, Wiretap } from '../support/wiretap.ts';
import type { Window } from './timing-classifier.ts';

const PLAN = PROFILES.talk;
/** For the screens to finish changing. */
const SETTLE_MS = 500;

/** In a call, each upload waits for up to `mostMs`, as it might if the sender waited for the encoder. */
const lateInCalls = (mostMs: number): Patch =>
  leaking(`const send = RTCDataChannel.prototype.send;
  let waiting = [];
  RTCDataChannel.prototype.send = function (bytes) {
    if (phase !== 'talking') send.call(this, bytes);
    else if (waiting.push(bytes) === 1) {
      setTimeout(() => waiting.splice(0).forEach((one) => send.call(this, one)), Math.random() * ${mostMs});
    }
  };`);

interface Subject {
  readonly user: User;
  readonly tap: Wiretap;
}

export interface TrialOptions {
  readonly blocks: number;
  /** In each turn. Each is one window. */
  readonly rounds: number;
  /** Makes both clients leaky: late by up to this much in a call. */
  readonly leakMs?: number;
}

interface Turn {
  readonly block: number;
  readonly talking: Subject;
  readonly fromTick: number;
}

async function subject(cast: Cast, url: string, voice: Voice, patch?: Patch): Promise<Subject> {
  const tap = await Wiretap.start(url, patch);
  cast.defer(() => tap.stop());
  const user = await cast.user({}, await cast.browser({ microphone: (await speech(voice, 90)).path }));
  await user.arrive(tap.url, `Speaker ${voice}`);
  return { user, tap };
}

/** Resolves with the first tick of the rounds to be measured. */
async function talk(user: User, first: boolean, rounds: number): Promise<number> {
  await (first ? user.tryEcho() : user.call('Echo'));
  await user.expectPhase('talking');
  const fromTick = tickAt(Date.now() + SETTLE_MS);
  await sleep(SETTLE_MS + rounds * roundMs(PLAN));
  await user.hangUp();
  // Echo takes one call at a time.
  await sleep(2 * SETTLE_MS);
  return fromTick;
}

/** For each tick, when the first datagram of its upload came. */
function offsetsOf({ seen }: Wiretap): Map<number, number> {
  const offsets = new Map<number, number>();
  for (const one of seen) {
    if (one.kind !== 'datagram' || one.frame.type !== 'upload' || offsets.has(one.frame.tick)) continue;
    offsets.set(one.frame.tick, one.atMs - tickTimeMs(PLAN, one.frame.tick));
  }
  return offsets;
}

function windowsOf(one: Subject, turns: readonly Turn[], rounds: number): Window[] {
  const { tap, user } = one;
  const offsets = offsetsOf(tap);
  const windows = turns.flatMap(({ block, talking, fromTick }) =>
    Array.from({ length: rounds }, (_, round) => {
      const first = fromTick + round * PLAN.roundTicks;
      const ticks = Array.from({ length: PLAN.roundTicks }, (_, i) => first + i);
      const offsetsMs = ticks
        .sort((a, b) => phaseOf(PLAN, a) - phaseOf(PLAN, b))
        .map((tick) => offsets.get(tick));
      return { client: user.name, block, talking: talking === one, offsetsMs };
    }),
  );
  const all = windows.flatMap(({ offsetsMs }) => offsetsMs);
  const missing = all.filter((offset) => offset === undefined).length;
  if (missing > all.length / 4)
    throw new Error(`${missing} of ${all.length} uploads did not come as datagrams`);
  return windows;
}

export async function runTrial(
  cast: Cast,
  { blocks, rounds, leakMs }: TrialOptions,
  progress: (message: string) => void = () => undefined,
): Promise<Window[]> {
  const { url } = await cast.server();
  const patch = leakMs === undefined ? undefined : lateInCalls(leakMs);
  const pair = [await subject(cast, url, 'a', patch), await subject(cast, url, 'b', patch)];
  const turns: Turn[] = [];
  for (let block = 0; block < blocks; block++) {
    progress(`Block ${block + 1} of ${blocks}`);
    for (const talking of Math.random() < 0.5 ? pair : pair.toReversed()) {
      turns.push({ block, talking, fromTick: await talk(talking.user, block === 0, rounds) });
    }
  }
  return pair.flatMap((one) => windowsOf(one, turns, rounds));
}
