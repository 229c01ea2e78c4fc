/** What it costs to swap the rows of a large table between nodes each tick, through a real NATS server. */
import { randomBytes } from 'node:crypto';
import { LocalRows, type Rows, type Source } from '@sotto/coordinator/calls/rows';
import { Link } from '@sotto/coordinator/cluster/link';
import { type Entry, encodePieces } from '@sotto/coordinator/cluster/pieces';
import { SharedRows } from '@sotto/coordinator/cluster/shared-rows';
import { type NatsConfig, readConfig } from '@sotto/coordinator/config';
import { PROFILES } from '@sotto/shared/plan';
import { Nats } from '../../coordinator/test/cluster/nats.ts';
import { percentile } from '../audio/percentile.ts';
import type { Figure } from './report.ts';

const NODES = 4;
const ROWS = 32_768;
const TICKS = 24;
const OPTIONS = { profile: PROFILES.crowd, minRows: ROWS, maxRows: ROWS };
const WIDTH = OPTIONS.profile.mailboxBytes;

function fill(rows: Rows, mailboxes: readonly Uint8Array[]): void {
  for (const mailbox of mailboxes) {
    const source: Source = { takeMailbox: () => mailbox, takeToken: () => undefined };
    rows.seat(source);
  }
}

/** The median, in milliseconds of this process's processor time. What `prepare` does is not counted. */
async function cpuMsPerTick(prepare: (tick: number) => () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let tick = 1; tick <= TICKS; tick++) {
    const close = prepare(tick);
    const before = process.cpuUsage();
    await close();
    const { user, system } = process.cpuUsage(before);
    times.push((user + system) / 1000);
  }
  return percentile(times, 50);
}

function contents(table: Uint8Array): string {
  const bytes = Buffer.from(table.buffer, table.byteOffset, table.length);
  return Array.from({ length: ROWS }, (_, row) => bytes.toString('latin1', row * WIDTH, (row + 1) * WIDTH))
    .sort()
    .join();
}

/** One node is real. The others' pieces are made beforehand, but sending them from this process is counted. */
async function sharedCost(
  node: Link,
  others: Link,
  mailboxes: readonly Uint8Array[],
): Promise<[number, Uint8Array]> {
  const share = ROWS / NODES;
  const rows = new SharedRows(OPTIONS, {
    leases: { rows: share, limit: share, want: () => undefined },
    linked: () => node.up,
    publish: (piece) => node.publish(`sotto.rows.${node.id}`, piece),
    mistimed: () => undefined,
  });
  node.subscribe('sotto.rows.*', (sender, piece) => rows.receive(sender, piece));
  fill(rows, mailboxes.slice(0, share));
  const theirs = Array.from({ length: NODES - 1 }, (_, index) =>
    mailboxes
      .slice((index + 1) * share, (index + 2) * share)
      .map((mailbox, place): Entry => [place, mailbox]),
  );
  let table: Uint8Array = new Uint8Array();
  const ms = await cpuMsPerTick((tick) => {
    const sent = theirs.map((entries) =>
      encodePieces({ kind: 'mailboxes', at: tick, waiting: 0 }, WIDTH, entries),
    );
    return async () => {
      for (const [sender, pieces] of sent.entries()) {
        for (const piece of pieces) others.publish(`sotto.rows.${sender}`, piece);
      }
      for (const { connection } of [others, node]) await connection.flush();
      await rows.exchange(tick, 0);
      table = rows.mailboxes(tick);
      await node.connection.flush();
    };
  });
  return [ms, table];
}

export async function exchangeCost(): Promise<Figure[]> {
  const mailboxes = Array.from({ length: ROWS }, () => randomBytes(WIDTH));
  const alone = new LocalRows(OPTIONS);
  fill(alone, mailboxes);
  const aloneMs = await cpuMsPerTick((tick) => async () => alone.mailboxes(tick));

  const nats = await Nats.start();
  const config = readConfig({ nats: [nats.url] }).nats as NatsConfig;
  const links = [await Link.open(config), await Link.open(config)] as const;
  try {
    const [sharedMs, table] = await sharedCost(...links, mailboxes);
    if (contents(table) !== contents(alone.mailboxes(TICKS)))
      throw new Error("the node's table lacks some rows");
    return [
      {
        name: 'exchangeMsPerTick',
        value: sharedMs,
        meaning: `Processor time for one of ${NODES} nodes to swap and assemble ${ROWS} rows`,
      },
      { name: 'aloneMsPerTick', value: aloneMs, meaning: 'To assemble as many on a single server' },
    ];
  } finally {
    for (const link of links) await link.close();
    await nats.stop();
  }
}
