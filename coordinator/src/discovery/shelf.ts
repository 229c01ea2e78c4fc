/** The filter's blocks, as a table for private reads. Its worker starts with the first of them. */
import { pack } from '@sotto/shared/bytes';
import type { CuckooFilter } from '@sotto/shared/discovery/filter';
import { blockShape } from '@sotto/shared/discovery/plan';
import type { PirScheme } from '@sotto/shared/pir';
import { WORKER_PROGRAM } from '../paths.ts';
import { WorkerPool, type WorkerPoolOptions } from '../pir/pool.ts';
import { RecordTable } from '../reads/record-table.ts';
import { isResting } from './edition.ts';

export interface ShelfOptions extends Pick<WorkerPoolOptions, 'threads' | 'memoryMib' | 'log'> {
  readonly scheme: PirScheme;
  now(): number;
}

interface Shelved {
  readonly digest: number;
  readonly filter: CuckooFilter;
}

export class Shelf {
  readonly #options: ShelfOptions;
  readonly #table = new RecordTable((scheme, width) => {
    this.#pool ??= new WorkerPool({ ...this.#options, size: 1, executable: WORKER_PROGRAM });
    return this.#pool.table(scheme, width);
  });
  #pool: WorkerPool | undefined;
  #published: (Shelved & { readonly stash: Uint8Array; readonly atMs: number }) | undefined;

  constructor(options: ShelfOptions) {
    this.#options = options;
  }

  /** The stash, and then the answer. */
  async read({ digest, filter }: Shelved, query: Uint8Array): Promise<Uint8Array> {
    const { scheme, now } = this.#options;
    let last = this.#published;
    const resting = last && isResting(filter, last.atMs, now());
    if (last?.filter !== filter || (last.digest !== digest && !resting)) {
      this.#table.publish(blockShape(scheme, filter.buckets), filter.blocks());
      last = { digest, filter, stash: filter.encodeStash(), atMs: now() };
      this.#published = last;
    }
    return pack([last.stash, await this.#table.answer(query)]);
  }

  async close(): Promise<void> {
    this.#table.close();
    await this.#pool?.close();
  }
}
