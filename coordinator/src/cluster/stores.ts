/** What a cluster keeps in JetStream. The first node makes each store, and later ones leave its settings alone. */
import {
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstream,
  StorageType,
  type StreamInfo,
} from '@nats-io/jetstream';
import { type KV, Kvm } from '@nats-io/kv';
import { type ObjectStore, Objm } from '@nats-io/obj';
import { nanos } from '@nats-io/transport-node';
import { messageOf, OperatorError } from '../errors.ts';
import type { Link } from './link.ts';

export const JOURNAL = { stream: 'SOTTO_JOURNAL', subject: 'sotto.journal', maxBytes: 2 ** 30 } as const;
export const BUCKETS = { cluster: 'sotto', leases: 'sotto-leases', snapshots: 'sotto-snapshots' } as const;
/** How long JetStream remembers a message's id, and so how long a retry is safe. */
export const DUPLICATE_WINDOW_MS = 120_000;
export const LEASE_MS = 10_000;
export const REQUEST_TIMEOUT_MS = 5000;

export interface Snapshot {
  /** Its name in the object store. */
  readonly name: string;
  /** The last of the journal's messages that it holds. */
  readonly position: number;
  readonly timeMs: number;
  /** All that lies before this message of the object store is older. */
  readonly storedFrom: number;
}

/** The one record that makes a cluster. Its snapshot and the journal after it are always the whole of the data. */
export interface Charter {
  readonly id: string;
  /** The public key, in hex. */
  readonly serverKey: string;
  readonly snapshot: Snapshot;
}

export interface Stores {
  readonly link: Link;
  readonly client: JetStreamClient;
  readonly manager: JetStreamManager;
  readonly cluster: KV;
  /** Its keys expire unless they are renewed. */
  readonly leases: KV;
  readonly snapshots: ObjectStore;
}

export async function openStores(link: Link): Promise<Stores> {
  const { info } = link.connection;
  if (!info?.jetstream && !info?.cluster) {
    throw new OperatorError('NATS has no JetStream. Start nats-server with --jetstream and --store_dir');
  }
  const replicas = info.cluster ? 3 : 1;
  try {
    const client = jetstream(link.connection, { timeout: REQUEST_TIMEOUT_MS });
    const manager = await client.jetstreamManager();
    if (!(await journalInfo({ manager }))) {
      await manager.streams.add({
        name: JOURNAL.stream,
        subjects: [JOURNAL.subject],
        storage: StorageType.File,
        num_replicas: replicas,
        max_bytes: JOURNAL.maxBytes,
        // A full journal refuses changes. Only a snapshot lets old ones go.
        discard: DiscardPolicy.New,
        duplicate_window: nanos(DUPLICATE_WINDOW_MS),
      });
    }
    // A direct read may be answered by a replica that is behind.
    const bucket = { replicas, allow_direct: false };
    const buckets = new Kvm(client);
    return {
      link,
      client,
      manager,
      cluster: await buckets.create(BUCKETS.cluster, bucket),
      leases: await buckets.create(BUCKETS.leases, { ...bucket, ttl: LEASE_MS }),
      snapshots: await new Objm(client).create(BUCKETS.snapshots, { replicas }),
    };
  } catch (error) {
    throw new OperatorError(
      `can't set up JetStream, which must have room for a stream of ${JOURNAL.maxBytes / 2 ** 20} MiB` +
        `${replicas > 1 ? ` on ${replicas} servers` : ''}: ${messageOf(error)}`,
    );
  }
}

/** Resolves to nothing in place of JetStream's error with one of these codes. */
async function unless<T>(codes: readonly number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof JetStreamApiError && codes.includes(error.code)) return undefined;
    throw error;
  }
}

/** A newer, replicated NATS gives the second while the other write is still on its way. */
const TAKEN = [JetStreamApiCodes.StreamWrongLastSequence, JetStreamApiCodes.StreamWrongLastSequenceUnknown];

/** The key's new revision, or nothing if another node wrote it first. */
export const unlessTaken = (write: Promise<number>): Promise<number | undefined> => unless(TAKEN, write);

export const journalInfo = ({ manager }: Pick<Stores, 'manager'>): Promise<StreamInfo | undefined> =>
  unless([JetStreamApiCodes.StreamNotFound], manager.streams.info(JOURNAL.stream));

const CHARTER_KEY = 'charter';

export async function readCharter(stores: Stores): Promise<(Charter & { revision: number }) | undefined> {
  const entry = await unless([JetStreamApiCodes.StreamNotFound], stores.cluster.get(CHARTER_KEY));
  return entry?.operation === 'PUT' ? { ...entry.json<Charter>(), revision: entry.revision } : undefined;
}

/** Replaces the charter of that revision, or writes the first. False if another node got there before. */
export async function writeCharter(
  { cluster }: Stores,
  { id, serverKey, snapshot }: Charter,
  revision?: number,
): Promise<boolean> {
  const value = JSON.stringify({ id, serverKey, snapshot });
  const write = revision ? cluster.update(CHARTER_KEY, value, revision) : cluster.create(CHARTER_KEY, value);
  return (await unlessTaken(write)) !== undefined;
}
