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

export class Deck {
  /** The ranges of each query that are in some slice. */
  readonly #lent = new Map<EncryptedQuery, Range[]>();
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
      for (const query of slice.queries) this.#mark(query, slice.range);
    }
    this.#open = this.#open.filter(
      (query) =>
        (this.#lent.get(query)?.reduce((sum, { first, end }) => sum + end - first, 0) ?? 0) < this.rows,
    );
  }

  /** Seats up to `most` more queries, short of the slice's target. Returns how many. */
  deal(slice: Slice, most: number): number {
    const wanted = Math.min(Math.floor(most), slice.target - slice.taken);
    let dealt = 0;
    if (wanted <= 0) return 0;
    for (const query of shuffled(this.#open)) {
      if (!this.#isFree(query, slice.range)) continue;
      slice.seat(query);
      this.#mark(query, slice.range);
      if (++dealt === wanted) break;
    }
    return dealt;
  }

  #isFree(query: EncryptedQuery, range: Range): boolean {
    return !this.#lent.get(query)?.some((other) => overlap(other, range));
  }

  #mark(query: EncryptedQuery, range: Range): void {
    const ranges = this.#lent.get(query);
    if (ranges) ranges.push(range);
    else this.#lent.set(query, [range]);
  }
}
