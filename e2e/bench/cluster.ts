/** Calls and messages between the nodes of a cluster, while nodes are killed, drained and cut off and NATS restarts. */
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULTS } from '@sotto/coordinator/config';
import { openDatabase } from '@sotto/coordinator/storage/database';
import { PACE, WHOLE_BACKLOG_ROWS } from '@sotto/shared/messages/plan';
import { PROFILES, roundMs } from '@sotto/shared/plan';
import { percentile } from '../audio/percentile.ts';
import { Cluster, type ClusterNode } from '../support/cluster.ts';
import { Crossing, until, untilAlike, within } from '../support/crossing.ts';
import { Absence } from './cluster-absence.ts';
import { exchangeCost } from './cluster-exchange.ts';
import type { Benchmark, Figure } from './report.ts';

const NODES = 3;
const PAIRS = 6;
const QUIET_MS = 10_000;
const STEADY_MS = 2000;
const NATS_DOWN_MS = 1000;
const CUT_MS = 20_000;
const WRITE_EVERY_MS = 2 * DEFAULTS.messageRoundMs;
/** A message that has missed the live table is found by the next read of the backlog. */
const LAST_DELIVERY_MS = 3 * PACE.normal.backlog * DEFAULTS.messageRoundMs;

/** Each fault resolves with the seconds until all calls were heard again, and leaves everyone on their first node. */
class Drill {
  readonly #cluster: Cluster;
  readonly #crossing: Crossing;

  constructor(cluster: Cluster, crossing: Crossing) {
    this.#cluster = cluster;
    this.#crossing = crossing;
  }

  async stopNode(node: ClusterNode, signal: NodeJS.Signals): Promise<number> {
    // How soon a call resumes depends on where in its round it broke.
    await sleep(Math.random() * roundMs(PROFILES.talk));
    const sinceMs = Date.now();
    await node.server.halt(signal);
    const seconds = await this.#recovery(sinceMs);
    await node.resume();
    await this.#goHome();
    return seconds;
  }

  async restartNats(): Promise<number> {
    const sinceMs = Date.now();
    await this.#cluster.nats.halt('SIGKILL');
    await sleep(NATS_DOWN_MS);
    await this.#cluster.nats.resume();
    return this.#recovery(sinceMs);
  }

  async cutOff(node: ClusterNode): Promise<{ recovery: number; rejoin: number }> {
    const sinceMs = Date.now();
    node.wire.cut();
    const [recovery] = await Promise.all([this.#recovery(sinceMs), sleep(CUT_MS)]);
    if (await node.ready()) throw new Error('a node that is cut off says that it is ready');
    const mendedMs = Date.now();
    node.wire.mend();
    await until('the node to rejoin', node.ready);
    const rejoin = (Date.now() - mendedMs) / 1000;
    await this.#goHome();
    return { recovery, rejoin };
  }

  async #recovery(sinceMs: number): Promise<number> {
    const ms = await this.#crossing.recovery(sinceMs, STEADY_MS);
    if (ms === 0) throw new Error('the fault broke no call, so it was not where the callers were');
    return ms / 1000;
  }

  async #goHome(): Promise<void> {
    await this.#cluster.rebalance();
    await this.#crossing.recovery(Date.now(), STEADY_MS);
  }
}

/** The share of speech that arrived and its median delay, while nothing is wrong. */
async function quietSpell(crossing: Crossing): Promise<{ share: number; delayMs: number }> {
  const fromMs = Date.now();
  await sleep(QUIET_MS + 1000);
  const packets = crossing.people.flatMap(({ heard }) =>
    heard.filter(({ spokenAtMs }) => spokenAtMs >= fromMs && spokenAtMs < fromMs + QUIET_MS),
  );
  const delays = packets.map(({ spokenAtMs, atMs }) => atMs - spokenAtMs);
  return {
    share: packets.length / (crossing.ways.length * (QUIET_MS / 20)),
    delayMs: percentile(delays, 50),
  };
}

/** Throws if there are so few that the backlog is sent whole, and not read privately. */
function countAccounts({ server }: ClusterNode): number {
  const database = openDatabase(server.dataDir);
  const count = database.prepare<[], number>('SELECT count(*) FROM slots').pluck().get() ?? 0;
  database.close();
  if (count <= WHOLE_BACKLOG_ROWS)
    throw new Error(`with ${count} accounts the backlog is not read privately`);
  return count;
}

/** The same people and calls on one node, where no row has to cross. */
async function baseline(): Promise<number> {
  const [cluster, crossing] = [await Cluster.start(1), new Crossing()];
  try {
    await crossing.connect(cluster, PAIRS);
    return (await quietSpell(crossing)).delayMs;
  } finally {
    crossing.leave();
    await cluster.stop();
  }
}

export const run: Benchmark = async (progress) => {
  progress('Timing the exchange of rows');
  const exchange = await exchangeCost();
  progress('Calling within one node');
  const oneNodeMs = await baseline();
  const [cluster, crossing] = [await Cluster.start(NODES), new Crossing()];
  const [first, second, third] = cluster.nodes as [ClusterNode, ClusterNode, ClusterNode];
  const absence = new Absence(first, second);
  try {
    const drill = new Drill(cluster, crossing);
    progress('Introducing two people who will be away');
    await absence.meet();
    progress(`Calling between ${NODES} nodes`);
    await crossing.connect(cluster, PAIRS);
    crossing.write();
    crossing.keepWriting(WRITE_EVERY_MS);
    const quiet = await quietSpell(crossing);
    const accounts = countAccounts(second);

    const kills: number[] = [];
    for (const node of [first, second, third]) {
      progress('Killing a node');
      kills.push(await drill.stopNode(node, 'SIGKILL'));
    }
    progress('Restarting NATS');
    const restart = await drill.restartNats();
    progress('Cutting a node off');
    const cut = await drill.cutOff(second);
    progress('Draining a node');
    const drain = await drill.stopNode(third, 'SIGTERM');

    progress('Waiting for the last messages');
    crossing.stopWriting();
    await within(LAST_DELIVERY_MS, () => crossing.undelivered === 0);
    crossing.check();
    const { undelivered } = crossing;
    crossing.leave();

    progress("Writing to someone who is away, and killing the sender's node");
    const stored = await absence.deliver(DEFAULTS.messageRoundMs, LAST_DELIVERY_MS);
    absence.leave();
    await first.resume();
    await untilAlike(cluster.nodes);

    const waits = crossing.ways.flatMap(({ to, sent }) =>
      to.received.map(({ text, atMs }) => (atMs - (sent.find((own) => own.text === text)?.atMs ?? 0)) / 1000),
    );
    const figure = (name: string, value: number, meaning: string, bound = {}): Figure => ({
      name,
      value,
      meaning,
      ...bound,
    });
    return [
      figure('nodes', cluster.nodes.length, 'Processes, joined by one NATS server', { atLeast: 3 }),
      figure('calls', PAIRS, 'Each between two nodes, and held throughout'),
      figure('accounts', accounts, 'Enough for the backlog to be read privately'),
      figure(
        'messages',
        waits.length + undelivered + 1,
        'Written between nodes through every fault, and one to someone who is away',
      ),
      figure('lostMessages', undelivered + (stored ? 0 : 1), 'Never arrived', { atMost: 0 }),
      figure(
        'recoverySeconds',
        Math.max(...kills),
        'From killing a node until all calls are heard: the worst of three',
        { atMost: 10 },
      ),
      figure('drainRecoverySeconds', drain, 'The same after SIGTERM'),
      figure(
        'natsRestartRecoverySeconds',
        restart,
        `The same after killing NATS, which is started ${NATS_DOWN_MS} ms later`,
      ),
      figure('cutOffRecoverySeconds', cut.recovery, "The same after a node's link starts to drop everything"),
      figure(
        'rejoinSeconds',
        cut.rejoin,
        `From mending that link, ${CUT_MS / 1000} s later, until the node is ready`,
      ),
      figure('messageSecondsMedian', percentile(waits, 50), 'From writing to arrival'),
      figure('messageSecondsMax', Math.max(...waits), 'The longest, faults included'),
      figure('heardShare', quiet.share, 'Of the speech between nodes, before the faults'),
      figure('voiceDelayMs', quiet.delayMs, 'Its median, from a packet being made to being opened'),
      figure('oneNodeVoiceDelayMs', oneNodeMs, 'The same with everyone on one node'),
      ...exchange,
    ];
  } finally {
    absence.leave();
    crossing.leave();
    await cluster.stop();
  }
};
