/** Messages through a real server: how soon they arrive, what a crowd of 2,000 costs, and reads of a large table. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULTS } from '@sotto/coordinator/config';
import { PACE } from '@sotto/shared/messages/plan';
import { loadPir } from '@sotto/wasm';
import { percentile } from '../audio/percentile.ts';
import { Server } from '../support/server.ts';
import { waitFor } from '../support/wait.ts';
import { cpuSeconds } from './cpu.ts';
import { measureReads } from './many-reads.ts';
import { Chats, MEAN_GAP_MS, PEOPLE } from './messages-chats.ts';
import type { IdlersReport } from './messages-idlers-process.ts';
import type { Benchmark, Figure } from './report.ts';

const CLIENTS = 2000;
const CHAT_MS = 100_000;
/** Each client reads the backlog once in this time, and the directory twice. */
const CROWD_MS = PACE.normal.backlog * DEFAULTS.messageRoundMs;

async function report(idlers: ChildProcess): Promise<IdlersReport> {
  idlers.send('report');
  const [answer] = (await once(idlers, 'message')) as [IdlersReport];
  if (answer.failures.length > 0)
    throw new Error(`${answer.failures.length} clients were cut off: ${answer.failures[0]}`);
  return answer;
}

async function inCrowd(
  server: Server,
  chats: Chats,
  progress: (message: string) => void,
): Promise<[Figure[], number]> {
  const count = CLIENTS - PEOPLE;
  const idlers = fork(new URL('./messages-idlers-process.ts', import.meta.url), [server.url, `${count}`]);
  try {
    progress(`${count} more clients connect`);
    await sleep(3000);
    await waitFor('crowd', async () => (await report(idlers)).online === count, 120_000);
    await sleep(3 * DEFAULTS.messageRoundMs);

    progress(`${CLIENTS} clients for ${CROWD_MS / 1000} s`);
    const read = async (): Promise<IdlersReport['counts'] & { coordinator: number; workers: number }> => ({
      ...(await report(idlers)).counts,
      coordinator: cpuSeconds(server.pid),
      workers: server.workerPids.reduce((sum, pid) => sum + cpuSeconds(pid), 0),
    });
    const before = await read();
    const [after, { seconds, lost }] = await Promise.all([sleep(CROWD_MS).then(read), chats.chat(CROWD_MS)]);
    const grew = (name: keyof typeof before): number => after[name] - before[name];
    const carried = Math.min(grew('stored'), grew('liveAnswered'));
    const answered =
      (grew('liveAnswered') + grew('otherAnswered')) / (grew('liveAsked') + grew('otherAsked'));
    const cores = (name: 'coordinator' | 'workers'): number => grew(name) / (CROWD_MS / 1000);
    return [
      [
        {
          name: 'messagesPerCoreMinute',
          value: (60 * carried) / (grew('coordinator') + grew('workers')),
          atLeast: 50_000,
          meaning: `Tuples stored, each with a private read answered, with ${CLIENTS} clients online`,
        },
        {
          name: 'coordinatorCores',
          value: cores('coordinator'),
          meaning: 'What the coordinator used for that',
        },
        { name: 'workerCores', value: cores('workers'), meaning: 'And the workers' },
        { name: 'answeredShare', value: answered, meaning: 'Of all the reads in that time' },
        {
          name: 'crowdDeliverySecondsP95',
          value: percentile(seconds, 95),
          meaning: 'Delivery amid that crowd',
        },
      ],
      lost,
    ];
  } finally {
    idlers.kill();
  }
}

async function measureServer(progress: (message: string) => void): Promise<Figure[]> {
  // Its own estimate of its capacity supposes that everyone has calls on.
  const server = await Server.start(['--no-echo', '--min-users', `${CLIENTS}`]);
  const chats = new Chats(server.url, await loadPir());
  try {
    progress(`${PEOPLE} people become contacts`);
    await chats.start();
    progress(`Each writes every ${MEAN_GAP_MS / 1000} s, for ${CHAT_MS / 1000} s`);
    const { seconds, lost } = await chats.chat(CHAT_MS);
    const [crowd, lostInCrowd] = await inCrowd(server, chats, progress);
    return [
      {
        name: 'lost',
        value: lost + lostInCrowd,
        atMost: 0,
        meaning: 'Messages that never arrived, alone or in the crowd',
      },
      {
        name: 'deliverySecondsP50',
        value: percentile(seconds, 50),
        meaning: `From writing to arrival, of ${seconds.length}`,
      },
      { name: 'deliverySecondsP95', value: percentile(seconds, 95), atMost: 10, meaning: 'The same' },
      ...crowd,
    ];
  } finally {
    chats.stop();
    await server.stop();
  }
}

export const run: Benchmark = async (progress) => [
  ...(await measureServer(progress)),
  ...(await measureReads(progress)),
];
