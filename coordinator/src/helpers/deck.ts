/** One version's queries, dealt to slices at random, so that no helper can choose whose answers it works on. */
import { randomInt } from 'node:crypto';
import type { EncryptedQuery } from '../pir/private-table.ts';
import { overlap, type Range } from './costs.ts';
import type { Slice } from './slice.ts';

/** Yields the items in random order, shuffling only as far as they are taken. */
export function* shuffled<T>(items: T[]): Generator<T> {
  for (let next = 0; next < items.length; next++) {
    const pick = randomInt(next, items.length);
    [items[next], items[pick]] = [items[pick] as T, items[next] as T];
    yield items[next] as T;
  }
}

/** A list of one query's ranges, and the rows in all of them. Queries that are in just one slice share theirs. */
interface Lent {
  readonly range: Range;
  readonly rows: number;
  readonly others?: Lent;
}

const only = (range: Range): Lent => ({ range, rows: range.end - range.first });

export class Deck {
  /** The ranges of each query that are in some slice. */
  readonly #lent = new Map<EncryptedQuery, Lent>();
  /** The queries that may have rows left to lend. */
  #open: EncryptedQuery[];

  /** `rows` counts the key rows too. */
  constructor(
    private readonly queries: ReadonlySet<EncryptedQuery>,
    private readonly rows: number,
  ) {
    this.#open = [...queries];
  }

  /** Leaves each slice those of its queries that are still current, and that no earlier slice has claimed. */
  claim(slices: readonly Slice[]): void {
    for (const slice of slices) {
      slice.keep((query) => this.queries.has(query) && this.#isFree(query, slice.range));
      const lent = only(slice.range);
      for (const query of slice.queries) this.#mark(query, lent);
    }
    this.#open = this.#open.filter((query) => (this.#lent.get(query)?.rows ?? 0) < this.rows);
  }

  /** Seats up to `most` more queries, short of the slice's target. Returns how many. */
  deal(slice: Slice, most: number): number {
    const wanted = Math.min(Math.floor(most), slice.target - slice.taken);
    let dealt = 0;
    if (wanted <= 0) return 0;
    for (const query of shuffled(this.#open)) {
      if (!this.#isFree(query, slice.range)) continue;
      slice.seat(query);
      this.#mark(query, only(slice.range));
      if (++dealt === wanted) break;
    }
    return dealt;
  }

  #isFree(query: EncryptedQuery, range: Range): boolean {
    for (let lent = this.#lent.get(query); lent; lent = lent.others)
      if (overlap(lent.range, range)) return false;
    return true;
  }

  #mark(query: EncryptedQuery, lent: Lent): void {
    const others = this.#lent.get(query);
    this.#lent.set(query, others ? { range: lent.range, rows: lent.rows + others.rows, others } : lent);
  }
}
