/**
 * The server's filter, which doubles and halves with its entries. Copying a million takes 60 ms, for which calls can't
 * wait. So the new one is filled a slice at a time as changes come, and the old one serves until then.
 */
import { BLOCK_BUCKETS, blockOf, bucketsFor, CuckooFilter, type Entry } from '@sotto/shared/discovery/filter';

/** It takes about 4 ms. By the last, the old filter is half a percent fuller. */
export const SLICE = { blocks: 32, everyChanges: 512 } as const;

interface Successor {
  readonly filter: CuckooFilter;
  /** It has the entries of so many of the old filter's blocks. */
  blocks: number;
  changes: number;
}

export class GrowingFilter {
  #filter: CuckooFilter;
  #successor: Successor | undefined;

  /** `expected` saves growing step by step. */
  constructor(expected: number) {
    this.#filter = new CuckooFilter(bucketsFor(expected), true);
  }

  get filter(): CuckooFilter {
    return this.#filter;
  }

  change(entry: Entry, way: 'add' | 'delete'): void {
    const filter = this.#filter;
    filter[way](entry);
    this.#successor ??= this.#begin(way);
    const successor = this.#successor;
    if (!successor) return;
    if (blockOf(entry, filter.buckets) < successor.blocks) successor.filter[way](entry);
    if (successor.changes++ % SLICE.everyChanges !== 0) return;
    filter.copyInto(successor.filter, successor.blocks, successor.blocks + SLICE.blocks);
    successor.blocks += SLICE.blocks;
    if (successor.blocks * BLOCK_BUCKETS < filter.buckets) return;
    this.#filter = successor.filter;
    this.#successor = undefined;
  }

  #begin(way: 'add' | 'delete'): Successor | undefined {
    const { count, buckets } = this.#filter;
    const fitting = bucketsFor(count, buckets);
    // One that is still being filled has its size already.
    if (way === 'add' ? fitting <= buckets : fitting >= buckets) return undefined;
    // One step only, which leaves room for all that can come meanwhile.
    const filter = new CuckooFilter(way === 'add' ? 2 * buckets : buckets / 2, true);
    return { filter, blocks: 0, changes: 0 };
  }
}
