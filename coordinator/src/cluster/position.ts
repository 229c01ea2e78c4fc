/** How far a database has followed which cluster's journal. It is kept in that database, and moves with each change. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../storage/database.ts';
import { batchIdOf } from './batch.ts';
import { JOURNAL, journalInfo, readCharter, type Stores } from './stores.ts';

export interface Position {
  readonly cluster: string;
  readonly sequence: number;
  /** The id of the message with that number. It is empty at the founding. */
  readonly batch: string;
}

export function isClusterData(database: Database): boolean {
  return database.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'journal_position'").get() !== undefined;
}

export function readPosition(database: Database): Position | undefined {
  if (!isClusterData(database)) return undefined;
  return database.prepare<[], Position>('SELECT cluster, sequence, batch FROM journal_position').get();
}

/** The table is no migration's, since only a node has it. */
export function markPosition(database: Database, position: Position): void {
  database.transaction(() => {
    forgetPosition(database);
    database.exec(`CREATE TABLE journal_position (
      cluster TEXT NOT NULL,
      sequence INTEGER NOT NULL,
      batch TEXT NOT NULL
    ) STRICT`);
    database.prepare('INSERT INTO journal_position VALUES (:cluster, :sequence, :batch)').run(position);
  })();
}

export function forgetPosition(database: Database): void {
  database.exec('DROP TABLE IF EXISTS journal_position');
}

export type Standing =
  /** The journal holds all that comes after the position, up to `last`. */
  | { readonly kind: 'current'; readonly last: number }
  /** Some of that is now only in the snapshot. */
  | { readonly kind: 'behind' }
  /** The database holds changes that this journal doesn't, so NATS has lost them. */
  | { readonly kind: 'astray' };

/** A replica that has just become the leader may not show its last messages yet. */
const SECOND_LOOK_MS = 1000;

export async function standingOf(stores: Stores, position: Position): Promise<Standing> {
  const standing = await look(stores, position);
  if (standing.kind !== 'astray') return standing;
  await sleep(SECOND_LOOK_MS);
  return look(stores, position);
}

async function look(stores: Stores, { cluster, sequence, batch }: Position): Promise<Standing> {
  const [charter, journal] = await Promise.all([readCharter(stores), journalInfo(stores)]);
  if (journal && journal.config.num_replicas > 1 && !journal.cluster?.leader) {
    throw new Error(`${JOURNAL.stream} has no leader`);
  }
  if (charter?.id !== cluster || !journal || journal.state.last_seq < sequence) return { kind: 'astray' };
  const { first_seq: first, last_seq: last } = journal.state;
  if (first > sequence + 1) return { kind: 'behind' };
  if (batch && first <= sequence) {
    const message = await stores.manager.streams.getMessage(JOURNAL.stream, { seq: sequence });
    if (message && batchIdOf(message.data) !== batch) return { kind: 'astray' };
  }
  return { kind: 'current', last };
}
