/** The versions of the backlog and the directory that clients read. They change only between rounds. */
import {
  type BacklogReads,
  backlogShape,
  type DirectoryShape,
  directoryShape,
  LIVE_ROUNDS,
  type MessagePlan,
  PACE,
} from '@sotto/shared/messages/plan';
import type { PirScheme } from '@sotto/shared/pir';
import { batchPays, readSizes } from '@sotto/shared/reads/layout';
import type { PrivateTable } from '../pir/private-table.ts';
import { RecordTable } from '../reads/record-table.ts';
import type { PostStore } from './post-store.ts';

/** The rows that a client reads on connecting. */
const BURST_READS = 8;
const MAX_BURST_BYTES = 2 ** 23;
/** Up to this many rows, a newcomer reads a version that is no older than the live table. */
const FRESH_UP_TO_ROWS = 4096;

export interface ShelvesOptions {
  readonly plan: MessagePlan;
  readonly store: PostStore;
  /** For tests: use the batch code from this size on, whether or not it pays. */
  readonly batchFromRows?: number | undefined;
  tables(scheme: PirScheme, width: number): PrivateTable;
}

export class Shelves {
  readonly #options: ShelvesOptions;
  readonly #tables: Record<'backlog' | 'batch' | 'directory', RecordTable>;
  #backlog:
    | { readonly round: number; readonly standing: BacklogReads; readonly burst: BacklogReads }
    | undefined;
  #directory:
    | { readonly round: number; readonly revision: string; readonly shape: DirectoryShape }
    | undefined;

  /** Since the last version of the backlog. */
  #newcomers = 0;

  constructor(options: ShelvesOptions) {
    this.#options = options;
    const table = (): RecordTable => new RecordTable(options.tables);
    this.#tables = { backlog: table(), batch: table(), directory: table() };
  }

  /** Call it once a round at most, before anyone is told of the backlog. */
  backlog(round: number, nowMs: number, newcomers: number): Record<'standing' | 'burst', BacklogReads> {
    const { plan, store, batchFromRows = Number.POSITIVE_INFINITY } = this.#options;
    const { slots } = store;
    this.#newcomers += newcomers;
    const lifetime = newcomers > 0 && slots <= FRESH_UP_TO_ROWS ? LIVE_ROUNDS : PACE.normal.backlog;
    if (this.#backlog && round - this.#backlog.round < lifetime) return this.#backlog;

    const rows = store.backlog.copy(0, slots);
    const ages = store.backlog.ages(slots, nowMs, plan.roundMs);
    const standing = { timeMs: Math.floor(nowMs), ages, times: 1, reads: 1, batched: false };
    this.#tables.backlog.publish(backlogShape(plan.scheme, slots), rows);
    const batch = backlogShape(plan.scheme, slots, BURST_READS, true);
    // Each bucket needs a Prepare, so a batch pays only on a large table at which many arrive.
    const pays = slots >= batchFromRows || (this.#newcomers > 0 && batchPays(batch, this.#newcomers));
    this.#newcomers = 0;
    const batched = pays && readSizes(batch).queryBytes <= MAX_BURST_BYTES;
    if (batched) this.#tables.batch.publish(batch, rows);
    const burst = batched
      ? { ...standing, reads: batch.reads, batched }
      : { ...standing, times: BURST_READS };
    this.#backlog = { round, standing, burst };
    return this.#backlog;
  }

  /** Likewise for the directory. A small one follows each change, and a large one at its readers' pace. */
  directory(round: number): DirectoryShape {
    const { plan, store } = this.#options;
    const { revision } = store.directory;
    const last = this.#directory;
    const resting =
      last && last.shape.buckets > FRESH_UP_TO_ROWS / 16 && round - last.round < PACE.normal.backlog;
    if (last && (last.revision === revision || resting)) return last.shape;
    const { shape, records } = store.directory.layOut();
    this.#tables.directory.publish(directoryShape(plan.scheme, shape), records);
    this.#directory = { round, revision, shape };
    return shape;
  }

  answer(table: 'backlog' | 'batch' | 'directory', query: Uint8Array): Promise<Uint8Array> {
    return this.#tables[table].answer(query);
  }

  close(): void {
    for (const table of Object.values(this.#tables)) table.close();
  }
}
