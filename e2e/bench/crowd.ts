/** `npm run -s bench -- crowd`: thousands of clients at the paper's setting, the most that `talk` holds, and overload. */
import { readFileSync } from 'node:fs';
import { PROFILES } from '@sotto/shared/plan';
import { Crowd, type CrowdOptions } from '../load/crowd.ts';
import { figuresOf } from '../load/figures.ts';
import type { Outcome } from '../load/tally.ts';
import { Server } from '../support/server.ts';
import { cpuPercent } from './cpu.ts';
import type { Benchmark } from './report.ts';

export interface Trial extends Omit<CrowdOptions, 'url'> {
  readonly flags: readonly string[];
  readonly seconds: number;
}

/** The table has a row for each client from the start. All are let in at once, without the server's slow start. */
const rowsFor = (clients: number): string[] =>
  ['--min-rows', '--min-users', '--max-users'].flatMap((flag) => [flag, `${clients}`]);

/** Addra's: 96 B every 480 ms. */
const PAPER: Trial = {
  flags: [...'--tick-ms 480 --mailbox-bytes 96 --round-ticks 32 --channels 1'.split(' '), ...rowsFor(4096)],
  clients: 4096,
  sample: 64,
  seconds: 61.44,
};
const TALK = { sample: 8, seconds: 15.36 } as const;
/** The search for the most clients halves this range, in which it tries multiples of `step`. */
const SEARCH = { step: 128, most: 15 * 128 } as const;
const BY_DATAGRAMS: Trial = { ...TALK, seconds: 7.68, flags: rowsFor(96), clients: 96, datagrams: true };
/** Far more than fit come to a server that has been told nothing, and those that it refuses go on trying. */
const OVERLOAD: Trial = { ...TALK, flags: [], clients: 2048, joinsPerSecond: 100 };
const MOST_MISSED = 0.001;

export interface Result extends Outcome {
  /** Percentages of one core. */
  readonly cpu: { readonly coordinator: number; readonly workers: number; readonly generator: number };
  readonly serverMib: number;
  readonly refusals: number;
}

const peakMib = (pid: number): number =>
  Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;

/** Throws if a frame is wrong. */
export async function trial({ flags, seconds, ...options }: Trial): Promise<Result> {
  const server = await Server.start(['--no-echo', ...flags]);
  let crowd: Crowd | undefined;
  try {
    crowd = await Crowd.start({ ...options, url: server.url });
    const { pid, workerPids } = server;
    await crowd.settled();
    const [outcome, [coordinator = 0, workers = 0, generator = 0]] = await Promise.all([
      crowd.measure(seconds),
      cpuPercent([[pid], workerPids, [process.pid]], seconds * 1000),
    ]);
    const { clients, wrongFrames, checkedFrames } = outcome;
    if (wrongFrames > 0)
      throw new Error(`${wrongFrames} of ${checkedFrames} frames were wrong, among ${clients} clients`);
    const serverMib = [pid, ...workerPids].reduce((sum, each) => sum + peakMib(each), 0);
    return {
      ...outcome,
      cpu: { coordinator, workers, generator },
      serverMib,
      refusals: crowd.losses.get('4005 the server is full') ?? 0,
    };
  } finally {
    crowd?.stop();
    await server.stop();
  }
}

/** A crowd is held if all of it is let in, next to nothing is missed, and answers come before the next tick closes. */
async function mostInTalk(progress: (message: string) => void): Promise<Result | undefined> {
  let best: Result | undefined;
  for (let [low, high] = [0, SEARCH.most / SEARCH.step]; low < high; ) {
    const middle = Math.ceil((low + high) / 2);
    const clients = middle * SEARCH.step;
    const result = await trial({ ...TALK, flags: rowsFor(clients), clients });
    const { missedShare, latencyMsP99 } = result;
    const held =
      result.clients === clients && missedShare <= MOST_MISSED && latencyMsP99 <= PROFILES.talk.tickMs;
    progress(
      `talk, ${clients} clients: ${held ? 'held' : 'not held'} ` +
        `(${result.clients} let in, missed ${missedShare.toFixed(4)}, P99 ${latencyMsP99} ms)`,
    );
    if (held) [low, best] = [middle, result];
    else high = middle - 1;
  }
  return best;
}

export const run: Benchmark = async (progress) => {
  progress(`${PAPER.clients} clients at the paper's setting`);
  const paper = await trial(PAPER);
  const talk = await mostInTalk(progress);
  progress(`${OVERLOAD.clients} clients at a server that takes fewer`);
  const overload = await trial(OVERLOAD);
  if (overload.refusals === 0) progress('This machine took them all, so it was not overloaded');
  progress(`${BY_DATAGRAMS.clients} clients with data channels`);
  const datagrams = await trial(BY_DATAGRAMS);
  if (datagrams.datagramShare < 0.9)
    throw new Error(`only ${datagrams.datagramShare} of the answers came by datagrams`);
  const tickUs = ({ cpu, clients }: Result): number =>
    (cpu.coordinator * 10 * PROFILES.talk.tickMs) / clients;
  return [
    ...figuresOf(paper, {
      clients: { atLeast: 4096 },
      seconds: { atLeast: 60 },
      wrongFrames: { atMost: 0 },
      missedShare: { atMost: MOST_MISSED },
      latencyMsP99: { atMost: 400 },
    }),
    { name: 'coordinatorCpuPercent', value: paper.cpu.coordinator, meaning: 'As a share of one core' },
    { name: 'workerCpuPercent', value: paper.cpu.workers, meaning: 'The same' },
    { name: 'generatorCpuPercent', value: paper.cpu.generator, meaning: 'The same' },
    {
      name: 'serverMib',
      value: paper.serverMib,
      meaning: 'Peak resident memory of the coordinator and its workers',
    },
    {
      name: 'talkClients',
      value: talk?.clients ?? 0,
      meaning: 'The most clients that the default profile held',
    },
    { name: 'talkLatencyMsP99', value: talk?.latencyMsP99 ?? 'none', meaning: 'With that many' },
    { name: 'talkMissedShare', value: talk?.missedShare ?? 'none', meaning: 'With that many' },
    {
      name: 'talkSocketUs',
      value: talk ? tickUs(talk) : 'none',
      meaning: "The coordinator's time per client and tick",
    },
    { name: 'talkDatagramUs', value: tickUs(datagrams), meaning: 'The same with data channels' },
    {
      name: 'overloadClients',
      value: overload.clients,
      meaning: `Let in, of ${OVERLOAD.clients} that kept trying`,
    },
    {
      name: 'overloadRefusals',
      value: overload.refusals,
      atLeast: 1,
      meaning: 'Tries that were told that the server is full',
    },
    {
      name: 'overloadLatencyMsP99',
      value: overload.latencyMsP99,
      atMost: PROFILES.talk.tickMs,
      meaning: 'For those let in',
    },
    {
      name: 'overloadMissedShare',
      value: overload.missedShare,
      atMost: MOST_MISSED,
      meaning: 'For those let in',
    },
  ];
};
