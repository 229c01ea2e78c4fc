/** Makes a data folder fit to be a node's: founds the cluster with it, finds it current, or fills it from the snapshot. */

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { OperatorError } from '../errors.ts';
import { toHex } from '../hex.ts';
import { type Database, openDatabase } from '../storage/database.ts';
import { loadServerKey } from '../storage/server-key.ts';
import { markPosition, readPosition, standingOf } from './position.ts';
import { fetchSnapshot, storeSnapshot } from './snapshots.ts';
import { type Charter, JOURNAL, journalInfo, readCharter, type Stores, writeCharter } from './stores.ts';

/** What becomes of the database that is there. One that may hold something that the cluster lacks is kept. */
type Verdict = 'use' | 'replace' | 'set aside';

/** Resolves to a notice for the operator, if a database was set aside. */
export async function admit(stores: Stores, dataDir: string): Promise<string | undefined> {
  const path = join(dataDir, 'sotto.db');
  const existed = existsSync(path);
  const verdict = await withDatabase(dataDir, async (database) => {
    const charter = (await readCharter(stores)) ?? (await found(stores, database));
    return judge(stores, charter, database);
  });
  if (verdict === 'use') return undefined;

  const incoming = `${path}.incoming`;
  const kept = verdict === 'set aside' && existed ? `${path}.replaced-${Date.now()}` : undefined;
  try {
    await fetchSnapshot(stores, (await requireCharter(stores)).snapshot, incoming);
    await clearAway(path, kept);
    await rename(incoming, path);
  } finally {
    await rm(incoming, { force: true });
  }
  const position = await withDatabase(dataDir, async (database) => readPosition(database));
  if (!position || (await standingOf(stores, position)).kind !== 'current') {
    throw new OperatorError(
      `${JOURNAL.stream} does not continue the cluster's snapshot, so NATS has lost data. ` +
        'See "If NATS loses its data" in docs/cluster.md',
    );
  }
  return kept && `this node now has the cluster's data, and its own is kept as ${kept}`;
}

/** SQLite's log outlasts our connection if a backup is reading, and would be taken for the new database's. */
async function clearAway(path: string, kept: string | undefined): Promise<void> {
  for (const suffix of ['', '-wal', '-shm']) {
    if (kept && existsSync(path + suffix)) await rename(path + suffix, kept + suffix);
    else await rm(path + suffix, { force: true });
  }
}

async function withDatabase<T>(dataDir: string, use: (database: Database) => Promise<T>): Promise<T> {
  const database = openDatabase(dataDir);
  try {
    return await use(database);
  } finally {
    database.close();
  }
}

const keyOf = (database: Database): string => toHex(loadServerKey(database).publicKey);

async function requireCharter(stores: Stores): Promise<Charter> {
  const charter = await readCharter(stores);
  if (!charter) throw new Error("the cluster's charter has been deleted");
  return charter;
}

/** Resolves to the charter, which is another node's if that was quicker. */
async function found(stores: Stores, database: Database): Promise<Charter> {
  const serverKey = keyOf(database);
  const sequence = (await journalInfo(stores))?.state.last_seq ?? 0;
  const position = { cluster: randomUUID(), sequence, batch: '' };
  const snapshot = await storeSnapshot(stores, database, position);
  const charter = { id: position.cluster, serverKey, snapshot };
  if (await writeCharter(stores, charter)) {
    markPosition(database, position);
    return charter;
  }
  await stores.snapshots.delete(snapshot.name);
  return requireCharter(stores);
}

async function judge(stores: Stores, charter: Charter, database: Database): Promise<Verdict> {
  const position = readPosition(database);
  const sameKey = keyOf(database) === charter.serverKey;
  if (position && sameKey) {
    const { kind } = await standingOf(stores, position);
    return ({ current: 'use', behind: 'replace', astray: 'set aside' } as const)[kind];
  }
  if (!database.prepare('SELECT 1 FROM accounts').get()) return 'set aside';
  if (position) {
    throw new OperatorError(
      `${database.name} is from a cluster with another server key. NATS may have lost its data, and an empty ` +
        "node founded a new cluster. Don't empty this folder: if it has your users' accounts, stop the other " +
        'nodes, delete the four stores, and start this one first. See "If NATS loses its data" in docs/cluster.md',
    );
  }
  throw new OperatorError(
    `${database.name} ${sameKey ? 'has been used outside the cluster' : "has another server key than the cluster's"}, ` +
      "and two servers' data can't be merged. To join, give this node an empty --data folder",
  );
}
