/** Copies of the database in the object store. They start new nodes off, and let the journal be trimmed. */
import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import Sqlite from 'better-sqlite3';
import type { Database } from '../storage/database.ts';
import { markPosition, type Position, readPosition } from './position.ts';
import {
  BUCKETS,
  JOURNAL,
  journalInfo,
  LEASE_MS,
  readCharter,
  type Snapshot,
  type Stores,
  unlessTaken,
  writeCharter,
} from './stores.ts';

const OBJECTS_STREAM = `OBJ_${BUCKETS.snapshots}`;
const LEASE_KEY = 'snapshot';
/** A quiet journal is trimmed too, since it holds what the database has long overwritten. */
const MAX_AGE_MS = 3_600_000;

/** Uploads a copy of `database`, which may change meanwhile. A founder's copy is marked with `founding`. */
export async function storeSnapshot(
  stores: Stores,
  database: Database,
  founding?: Position,
): Promise<Snapshot> {
  const path = `${database.name}.outgoing`;
  try {
    await writeFile(path, '', { mode: 0o600 });
    await database.backup(path);
    const copy = new Sqlite(path);
    if (founding) markPosition(copy, founding);
    const position = readPosition(copy)?.sequence ?? 0;
    copy.close();

    const name = randomUUID();
    const storedFrom = (await stores.manager.streams.info(OBJECTS_STREAM)).state.last_seq + 1;
    await stores.snapshots.put(
      { name },
      Readable.toWeb(createReadStream(path)) as ReadableStream<Uint8Array>,
    );
    return { name, position, timeMs: Date.now(), storedFrom };
  } finally {
    await rm(path, { force: true });
  }
}

/** The object store checks the digest. */
export async function fetchSnapshot(stores: Stores, { name }: Snapshot, path: string): Promise<void> {
  const object = await stores.snapshots.get(name);
  if (!object) throw new Error(`${BUCKETS.snapshots} has no object ${name}`);
  const file = createWriteStream(path, { mode: 0o600, flush: true });
  await Promise.all([object.error, pipeline(object.data, file, { signal: stores.link.signal })]);
}

/**
 * If the journal is half full or the snapshot is old, stores a new one and then trims the journal. Any node may.
 * The lease only spares the others the work; it is the charter's revision that decides between two.
 */
export async function compact(stores: Stores, database: Database): Promise<void> {
  const { link, leases, manager } = stores;
  const [charter, journal] = await Promise.all([readCharter(stores), journalInfo(stores)]);
  const position = readPosition(database);
  if (!charter || !journal || position?.cluster !== charter.id) return;
  const previous = charter.snapshot;
  const { bytes, messages, last_seq: last } = journal.state;
  const crowded = bytes > (journal.config.max_bytes > 0 ? journal.config.max_bytes : JOURNAL.maxBytes) / 2;
  const old = Date.now() - previous.timeMs > MAX_AGE_MS && position.sequence > previous.position;
  if (!(crowded || old) || position.sequence < previous.position) return;
  if (!(await unlessTaken(leases.create(LEASE_KEY, link.name)))) return;

  const renewal = setInterval(() => leases.put(LEASE_KEY, link.name).catch(() => undefined), LEASE_MS / 4);
  try {
    const snapshot = await storeSnapshot(stores, database);
    if (!(await writeCharter(stores, { ...charter, snapshot }, charter.revision))) return;
    // Some of the journal stays for nodes that lag a little, and the last snapshot for those that are fetching it.
    const through = Math.min(snapshot.position, Math.max(previous.position, last - Math.floor(messages / 2)));
    if (through > 0) await manager.streams.purge(JOURNAL.stream, { seq: through + 1 });
    if (previous.storedFrom > 1) await manager.streams.purge(OBJECTS_STREAM, { seq: previous.storedFrom });
  } finally {
    clearInterval(renewal);
    if (link.up) await leases.delete(LEASE_KEY);
  }
}
