/** One helper's slice: which query is in which seat, and what the helper and the worker have yet to be told of that. */
import { RateLimit } from '@sotto/shared/rate-limit';
import type { EncryptedQuery } from '../pir/private-table.ts';
import type { Replica } from '../pir/replica.ts';
import type { Request } from '../pir/worker-protocol.ts';
import { KEY_ROWS, type Range } from './costs.ts';
import { lendingRequests, NO_SLOT } from './requests.ts';
import type { Volunteer } from './volunteer.ts';

export interface LentTable {
  readonly name: string;
  readonly width: number;
  readonly periodMs: number;
}

/** A slice has one number on both its helper and its worker. */
let nextId = 0;

export class Slice {
  readonly id: number = nextId++ % 2 ** 32;
  /** How many seats should be taken. */
  target: number;
  /** Its last job has not been answered. */
  isBusy = false;
  isClosed = false;
  /** The bytes of queries sent to the helper that have yet to be counted as a cost. */
  loadedBytes = 0;
  /** A table may be published more often than its period, but the helper's limits are reckoned by that. */
  readonly turns: RateLimit;
  readonly #seats = new Map<number, EncryptedQuery>();
  readonly #free: number[];
  readonly #newToHelper = new Set<number>();
  readonly #newToWorker = new Set<number>();
  #hasSecret = false;

  constructor(
    readonly volunteer: Volunteer,
    private readonly table: LentTable,
    readonly range: Range,
    readonly capacity: number,
    readonly isLarge: boolean,
  ) {
    const { name, width, periodMs } = table;
    this.target = capacity;
    this.turns = new RateLimit(0.98 * periodMs, 2 * periodMs);
    this.#free = Array.from({ length: capacity }, (_, seat) => seat);
    volunteer.holdings.set(name, isLarge);
    volunteer.send({
      type: 'open',
      slice: this.id,
      width,
      rows: range.end - range.first,
      seats: capacity,
      periodMs,
    });
  }

  get taken(): number {
    return this.#seats.size;
  }

  get queries(): Iterable<EncryptedQuery> {
    return this.#seats.values();
  }

  /** Empties the seats whose queries are not to stay, and any beyond the target. */
  keep(stays: (query: EncryptedQuery) => boolean): void {
    for (const [seat, query] of this.#seats) if (!stays(query)) this.#vacate(seat);
    for (const seat of this.#seats.keys()) {
      if (this.taken <= this.target) break;
      this.#vacate(seat);
    }
  }

  seat(query: EncryptedQuery): void {
    const seat = this.#free.pop();
    if (seat === undefined) throw new Error('the slice has no free seat');
    this.#seats.set(seat, query);
    this.#changed(seat);
  }

  /** Has the worker draw a new X, with its next update. */
  dropSecret(): void {
    this.#hasSecret = false;
  }

  updateHelper(): void {
    const { first, end } = this.range;
    for (const seat of this.#newToHelper) {
      const query = this.#seats.get(seat);
      const inSelector = (word: number): number => 4 * Math.max(0, word - KEY_ROWS);
      const parts = query
        ? [
            query.key.subarray(4 * first, 4 * end),
            query.selector.subarray(inSelector(first), inSelector(end)),
          ]
        : [];
      // A copy, since the shard reuses a replaced query's memory, and this may wait to be sent.
      const words = Buffer.concat(parts);
      this.loadedBytes += words.length;
      this.volunteer.send({ type: 'seat', slice: this.id, seat, bytes: words.length }, words);
    }
    this.#newToHelper.clear();
  }

  /** The requests that bring the worker up to date. Every seated query must be one that the replica is to answer. */
  workerUpdate(replica: Replica): Request[] {
    const { first, end } = this.range;
    const update: Request[] = [];
    if (!this.#hasSecret)
      update.push(lendingRequests.openSlice(replica.spec.id, this.id, first, end - first, this.capacity));
    const seats = [...(this.#hasSecret ? this.#newToWorker : this.#seats.keys())].sort((a, b) => a - b);
    const pairs = seats.flatMap((seat) => {
      const query = this.#seats.get(seat);
      return [seat, query ? replica.slotOf(query) : NO_SLOT];
    });
    if (pairs.length > 0) update.push(lendingRequests.seat(replica.spec.id, this.id, pairs));
    this.#newToWorker.clear();
    this.#hasSecret = true;
    return update;
  }

  close(): void {
    this.isClosed = true;
    this.volunteer.holdings.delete(this.table.name);
    this.volunteer.send({ type: 'close', slice: this.id });
  }

  #vacate(seat: number): void {
    this.#seats.delete(seat);
    this.#free.push(seat);
    this.#changed(seat);
  }

  #changed(seat: number): void {
    this.#newToHelper.add(seat);
    this.#newToWorker.add(seat);
  }
}
