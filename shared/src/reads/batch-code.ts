/**
 * A probabilistic batch code, after Angel et al., "PIR with compressed queries and amortized query processing".
 * The table's rows are cut into stripes. Each of three copies deals every stripe out to buckets of its own, one
 * row to each, starting at a bucket that a hash of the stripe picks. So all buckets are equally long, and a row's
 * places follow from its number alone. The hash need only scatter: which rows a client wants never leaves the client.
 */
import { scatter } from '../scatter.ts';

export const COPIES = 3;

/** The rows in a stripe, which is also the number of buckets in a copy. */
export function stripeRowsFor(reads: number): number {
  return reads <= COPIES ? 1 : Math.ceil((2 * reads) / 5) + 2;
}

export class BatchCode {
  readonly buckets: number;

  constructor(readonly stripeRows: number) {
    this.buckets = COPIES * stripeRows;
  }

  /** Where `row` is in each of its buckets. */
  positionOf(row: number): number {
    return Math.floor(row / this.stripeRows);
  }

  bucketOf(row: number, copy: number): number {
    return copy * this.stripeRows + ((row + this.#shift(this.positionOf(row), copy)) % this.stripeRows);
  }

  /** The row that a bucket holds at `position`, if the table is that long. */
  rowAt(bucket: number, position: number): number {
    const { stripeRows } = this;
    const shift = this.#shift(position, Math.floor(bucket / stripeRows));
    return position * stripeRows + ((bucket + stripeRows - shift) % stripeRows);
  }

  /**
   * Gives each bucket at most one of `rows`, which are distinct. This is cuckoo hashing with a full search: a row
   * is left out only if no arrangement holds both it and the earlier rows that were kept.
   */
  place(rows: Iterable<number>): (number | undefined)[] {
    const held: (number | undefined)[] = Array.from({ length: this.buckets }, () => undefined);
    for (const row of rows) this.#insert(row, held);
    return held;
  }

  #shift(stripe: number, copy: number): number {
    return scatter(COPIES * stripe + copy + 1) % this.stripeRows;
  }

  /** Searches breadth first for a chain of moves that ends in an empty bucket, and makes them. */
  #insert(row: number, held: (number | undefined)[]): void {
    // For each bucket reached, the bucket whose row would move into it. The loop also visits what it adds.
    const sources = new Map<number, number | undefined>();
    const reach = (mover: number, source: number | undefined): void => {
      for (let copy = 0; copy < COPIES; copy++) {
        const bucket = this.bucketOf(mover, copy);
        if (!sources.has(bucket)) sources.set(bucket, source);
      }
    };
    reach(row, undefined);
    for (const bucket of sources.keys()) {
      const occupant = held[bucket];
      if (occupant !== undefined) {
        reach(occupant, bucket);
        continue;
      }
      for (let to: number | undefined = bucket; to !== undefined; to = sources.get(to)) {
        const from = sources.get(to);
        held[to] = from === undefined ? row : held[from];
      }
      return;
    }
  }
}
