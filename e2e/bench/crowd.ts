/** `npm run -s bench -- crowd`: thousands of clients at the paper's setting, and the most that `talk` holds. */
import { readFileSync } from 'node:fs';
import { PROFILES } from '@sotto/shared/plan';
import { Crowd } from '../load/crowd.ts';
import { figuresOf } from '../load/figures.ts';
import type { Outcome } from '../load/tally.ts';
import { Server } from '../support/server.ts';
import { cpuPercent } from './cpu.ts';
import type { Benchmark } from './report.ts';

/** Addra's: 96 B every 480 ms. */
const PAPER = {
  flags: ['--tick-ms', '480', '--mailbox-bytes', '96', '--round-ticks', '32', '--channels', '1'],
  clients: 4096,
  sample: 64,
  seconds: 61.44,
} as const;
/** The search halves this range, in which it tries multiples of `step`. */
const TALK = { sample: 8, seconds: 15.36, step: 128, most: 15 * 128 } as const;
const MOST_MISSED = 0.001;

export interface Trial {
  readonly flags: readonly string[];
  readonly clients: number;
  readonly sample: number;
  readonly seconds: number;
  readonly datagrams?: boolean;
}

export interface Result extends Outcome {
  /** Percentages of one core. */
  readonly cpu: { readonly coordinator: number; readonly workers: number; readonly generator: number };
  readonly serverMib: number;
}

const peakMib = (pid: number): number =>
  Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;

/** The table has a row for each client from the start. The server's own measure of its capacity stays in force. */
export async function trial({ flags, clients, sample, seconds, datagrams = false }: Trial): Promise<Result> {
  const server = await Server.start([
    '--no-echo',
    '--min-rows',
    `${clients}`,
    '--max-users',
    `${clients}`,
    ...flags,
  ]);
  let crowd: Crowd | undefined;
  try {
    crowd = await Crowd.start({ url: server.url, clients, sample, datagrams });
    const { pid, workerPids } = server;
    await crowd.settled();
    const [outcome, [coordinator = 0, workers = 0, generator = 0]] = await Promise.all([
      crowd.measure(seconds),
      cpuPercent([[pid], workerPids, [process.pid]], seconds * 1000),
    ]);
    const serverMib = [pid, ...workerPids].reduce((sum, each) => sum + peakMib(each), 0);
    return { ...outcome, cpu: { coordinator, workers, generator }, serverMib };
  } finally {
    crowd?.stop();
    await server.stop();
  }
}

/** A crowd is held if all of it is let in, next to nothing is missed, and answers come before the next tick closes. */
async function mostInTalk(progress: (message: string) => void): Promise<Result | undefined> {
  let best: Result | undefined;
  for (let [low, high] = [0, TALK.most / TALK.step]; low < high; ) {
    const middle = Math.ceil((low + high) / 2);
    const clients = middle * TALK.step;
    const result = await trial({ ...TALK, flags: [], clients });
    const { wrongFrames, missedShare, latencyMsP99 } = result;
    if (wrongFrames > 0) throw new Error(`${wrongFrames} frames were wrong among ${clients} clients in talk`);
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
  if (paper.wrongFrames > 0)
    throw new Error(`${paper.wrongFrames} of ${paper.checkedFrames} frames were wrong`);
  const talk = await mostInTalk(progress);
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
  ];
};
