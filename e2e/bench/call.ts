/** Calls between two real browsers on loopback, with the default profile. Both people talk at once throughout. */
import { setTimeout as sleep } from 'node:timers/promises';
import { PROFILES, roundMs } from '@sotto/shared/plan';
import { percentile } from '../audio/percentile.ts';
import { Cast, type Speaker } from '../support/cast.ts';
import { recording, startListening } from '../support/ears.ts';
import type { Server } from '../support/server.ts';
import { befriend } from '../support/user.ts';
import { firstSoundMs, meanScore, measurePassage, momentOf, type Passage, watch } from './call-measures.ts';
import { cpuPercent } from './cpu.ts';
import type { Benchmark, Figure } from './report.ts';

const CALLS = 20;
/** A speech file starts over with each call, so only a long call has a minute in which nothing repeats. */
const TALK_MS = { first: 62_000, others: 4000 } as const;
/** For the last words to arrive before the recordings are taken. */
const TAIL_MS = 1000;
const IDLE_MS = 15_000;

interface CallResult {
  readonly ringMs: number;
  readonly connectMs: number;
  readonly passages: readonly Passage[];
}

const randomPhase = (): Promise<void> => sleep(Math.random() * roundMs(PROFILES.talk));

async function measureCall(caller: Speaker, callee: Speaker, talkMs: number): Promise<CallResult> {
  const both = [caller, callee] as const;
  await Promise.all(both.map(({ page }) => startListening(page)));
  await randomPhase();
  await caller.call(callee.name);
  await callee.expectPhase('incoming');
  const ringMs = (await momentOf(callee, 'incoming')) - (await momentOf(caller, 'click'));
  await randomPhase();
  await callee.answer();
  await Promise.all(both.map((speaker) => speaker.expectPhase('talking')));
  const answeredMs = await momentOf(callee, 'click');
  const [callerTalksMs, calleeTalksMs] = [
    await momentOf(caller, 'talking'),
    await momentOf(callee, 'talking'),
  ];
  await sleep(talkMs + TAIL_MS);
  await caller.hangUp();
  await callee.expectPhase('idle');

  const [one, other] = [await recording(caller.page), await recording(callee.page)];
  const startMs = Math.max(callerTalksMs, calleeTalksMs);
  return {
    ringMs,
    connectMs: Math.max(firstSoundMs(one, callerTalksMs), firstSoundMs(other, calleeTalksMs)) - answeredMs,
    passages: [
      measurePassage(caller, one, other, startMs, startMs + talkMs),
      measurePassage(callee, other, one, startMs, startMs + talkMs),
    ],
  };
}

/** One user is online, in a browser without any of the taps. */
async function measureIdle(server: Server): Promise<Figure[]> {
  const cast = new Cast();
  try {
    const browser = await cast.browser();
    await (await cast.user({}, browser)).arrive(server.url, 'Idle');
    await sleep(4 * roundMs(PROFILES.talk));
    const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
    const groups = [[server.pid, ...server.workerPids], processInfo.map(({ id }) => id)];
    const [serverShare = 0, tabShare = 0] = await cpuPercent(groups, IDLE_MS);
    return [
      {
        name: 'idleServerCpuPercent',
        value: serverShare,
        meaning: 'Coordinator and worker with one user, of one core',
      },
      {
        name: 'idleTabCpuPercent',
        value: tabShare,
        meaning: "All of that user's browser processes, of one core",
      },
    ];
  } finally {
    await cast.close();
  }
}

function prepareTimesMs({ log }: Server): number[] {
  const ticks = log.filter((line) => line.includes('"msg":"tick"')).map((line) => JSON.parse(line));
  return ticks.map(({ prepareMs }: { prepareMs: number }) => prepareMs).filter((ms) => ms > 0);
}

export const run: Benchmark = async (progress) => {
  const cast = new Cast();
  try {
    const server = await cast.server('--no-echo', '--log-level', 'debug');
    progress('Measuring an idle user');
    const idle = await measureIdle(server);

    const pair = [await cast.speaker('a', server.url, 'A'), await cast.speaker('b', server.url, 'B')] as [
      Speaker,
      Speaker,
    ];
    await befriend(...pair);
    await Promise.all(pair.map(watch));
    const calls: CallResult[] = [];
    while (calls.length < CALLS) {
      const call = await measureCall(...pair, calls.length === 0 ? TALK_MS.first : TALK_MS.others);
      calls.push(call);
      pair.reverse();
      const heard = call.passages.map(
        ({ delaysMs, stoi, stoiAtMicrophone }) =>
          `${Math.round(Math.max(...delaysMs))} ms at most, STOI ${stoi.toFixed(2)} of ${stoiAtMicrophone.toFixed(2)}`,
      );
      progress(
        `Call ${calls.length} of ${CALLS}: rang in ${call.ringMs} ms, connected in ${Math.round(call.connectMs)} ms; ${heard.join('; ')}`,
      );
    }
    if (cast.errors.length > 0) throw new Error(`a page had errors:\n${cast.errors.join('\n')}`);

    const passages = calls.flatMap((call) => call.passages);
    const delaysMs = passages.flatMap((passage) => passage.delaysMs);
    const unheard = passages.reduce((sum, passage) => sum + passage.unheard, 0);
    const p95 = (name: 'ringMs' | 'connectMs'): number =>
      percentile(
        calls.map((call) => call[name]),
        95,
      );
    return [
      { name: 'calls', value: calls.length, meaning: 'Each begun and answered at a random phase' },
      {
        name: 'speechSeconds',
        value: passages.reduce((sum, { seconds }) => sum + seconds, 0),
        meaning: 'Both directions',
      },
      {
        name: 'mouthToEarMsP50',
        value: percentile(delaysMs, 50),
        atMost: 350,
        meaning: 'Microphone samples to output samples',
      },
      {
        name: 'mouthToEarMsP99',
        value: percentile(delaysMs, 99),
        atMost: 480,
        meaning: 'The same, over half-second windows',
      },
      {
        name: 'unheardShare',
        value: unheard / (unheard + delaysMs.length),
        meaning: 'Windows not found in the output, and so not timed',
      },
      { name: 'ringMsP95', value: p95('ringMs'), atMost: 2500, meaning: 'Click on Call to ringing' },
      {
        name: 'connectMsP95',
        value: p95('connectMs'),
        atMost: 4000,
        meaning: 'Click on Answer to audio both ways',
      },
      {
        name: 'stoi',
        value: meanScore(passages, 'stoi'),
        atLeast: 0.9,
        meaning: 'Speech file against output samples',
      },
      {
        name: 'stoiAtMicrophone',
        value: meanScore(passages, 'stoiAtMicrophone'),
        meaning: "Baseline: after the browser's own processing alone",
      },
      {
        name: 'prepareMsP50',
        value: percentile(prepareTimesMs(server), 50),
        atMost: 35,
        meaning: 'Prepare, per tick, at 64 rows',
      },
      ...idle,
    ];
  } finally {
    await cast.close();
  }
};
