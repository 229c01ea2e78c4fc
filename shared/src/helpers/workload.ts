/**
 * A helper's slices on one connection: checks each order against the user's limits, and says when results are due.
 * All of that follows from the orders and their times, so a hostile server can't use it to probe the device's load.
 */
import { expectWithin, FormatError } from '../bytes.ts';
import { MAX_TABLE_WIDTH } from '../pir.ts';
import type { Order } from './frames.ts';
import type { KernelCommand } from './kernel.ts';
import {
  bytesPerMs,
  nominalMs,
  type Offer,
  RELEASE_SLACK_MS,
  ROOM_FOR_CALL,
  rowsMs,
  SLICE_LIMITS,
  scanBytes,
  seatBytes,
} from './terms.ts';

/** The limits hold on average. The server may run ahead of them by this much, and four of its longest periods. */
const BURST_MS = 5000;
/** The memory that a result counts as, however short it is. */
const LEAST_RESULT_BYTES = 4096;

interface Slice {
  readonly width: number;
  readonly rows: number;
  readonly seats: number;
  readonly taken: Set<number>;
  /** The products so far in the present job. */
  products: number;
}

export interface Job {
  readonly bytes: number;
  readonly products: number;
  /** The result leaves at this moment, however soon it is ready. */
  readonly releaseAtMs: number;
}

/** Its methods throw a `FormatError` for an order that is malformed or past the limits. */
export class Workload {
  readonly #slices = new Map<number, Slice>();
  #burstMs = BURST_MS;
  /** When the kernel would be done with all orders so far, if a call took its share. */
  #busyUntilMs = Number.NEGATIVE_INFINITY;
  /** The times until which the orders so far have used up each limit. */
  readonly #spentUntilMs = { processor: 0, download: 0, upload: 0 };
  /** Results that are held or queued, oldest first. One that is given up counts too, or the bound would show it. */
  readonly #unsent: { readonly bytes: number; readonly sentAtMs: number }[] = [];
  #unsentBytes = 0;

  constructor(
    private readonly offer: Offer,
    private readonly compute: (command: KernelCommand) => void,
  ) {}

  get slices(): number {
    return this.#slices.size;
  }

  received(bytes: number, nowMs: number): void {
    this.#spend('download', bytes / bytesPerMs(this.offer), nowMs);
  }

  /** The payload is handed on to the kernel. */
  take(order: Exclude<Order, { type: 'finish' }>, payload: Uint8Array, nowMs: number): void {
    if (order.type === 'open') {
      this.#open(order, nowMs);
      return;
    }
    const [id, slice] = [order.slice, this.#named(order.slice)];
    if (order.type === 'close') {
      this.#charge(nominalMs(this.offer, 0, scanBytes(slice.seats, slice.taken.size)), nowMs);
      this.#slices.delete(id);
      this.compute(order);
    } else if (order.type === 'seat') {
      expectWithin('a seat', order.seat, 0, slice.seats - 1);
      expectWithin("a query's length", payload.length, 0, 4 * slice.rows);
      if (slice.products > 0) throw new FormatError('a seat changed in the middle of a job');
      const isShort = payload.length > 0 && payload.length < 4 * slice.rows;
      const words = isShort ? new Uint8Array(4 * slice.rows) : payload;
      if (isShort) words.set(payload);
      slice.taken[words.length > 0 ? 'add' : 'delete'](order.seat);
      this.#charge(nominalMs(this.offer, 0, words.length), nowMs);
      this.compute({ type: 'seat', slice: id, seat: order.seat, words });
    } else {
      const { first, count } = order;
      expectWithin('a number of rows', count, 1, slice.rows - first);
      const values = count * slice.width;
      const fits = payload.length === values || (payload.length === 2 * values && count % 2 === 0);
      if (!fits || first % 4 !== 0 || slice.taken.size === 0) {
        throw new FormatError(`${payload.length} bytes from row ${first} don't fit the slice`);
      }
      slice.products += slice.taken.size * values;
      this.#charge(rowsMs(this.offer, { ...slice, taken: slice.taken.size }, count, payload.length), nowMs);
      this.compute({ type: 'rows', slice: id, first, count, values: payload });
    }
  }

  finish(id: number, ticket: number, nowMs: number): Job {
    const slice = this.#named(id);
    const { products } = slice;
    if (products === 0) throw new FormatError('a job has no rows');
    slice.products = 0;
    const bytes = 4 * slice.taken.size * slice.width;
    this.#spend('upload', bytes / bytesPerMs(this.offer), nowMs);
    this.#charge(nominalMs(this.offer, 0, bytes), nowMs);
    const releaseAtMs = this.#busyUntilMs + RELEASE_SLACK_MS;
    this.#hold(bytes, releaseAtMs, nowMs);
    this.compute({ type: 'finish', slice: id, bytes, ticket });
    return { bytes, products, releaseAtMs };
  }

  close(): void {
    for (const slice of this.#slices.keys()) this.compute({ type: 'close', slice });
    this.#slices.clear();
  }

  #open({ slice, width, rows, seats, periodMs }: Extract<Order, { type: 'open' }>, nowMs: number): void {
    if (this.#slices.has(slice)) throw new FormatError(`slice ${slice} is open already`);
    expectWithin('the number of slices', this.#slices.size + 1, 1, SLICE_LIMITS.slices);
    expectWithin("a slice's width", width, 1, MAX_TABLE_WIDTH);
    expectWithin("a slice's number of rows", rows, 1, SLICE_LIMITS.rows);
    expectWithin("a slice's number of seats", seats, 1, SLICE_LIMITS.seats);
    expectWithin("a slice's period", periodMs, 1, SLICE_LIMITS.periodMs);
    let bytes = seats * seatBytes(rows, width);
    for (const other of this.#slices.values()) bytes += other.seats * seatBytes(other.rows, other.width);
    expectWithin("the slices' memory", bytes, 1, this.offer.memoryMib * 2 ** 20);
    this.#burstMs = Math.max(this.#burstMs, BURST_MS + 4 * periodMs);
    this.#charge(nominalMs(this.offer, 0, 4 * seats), nowMs);
    this.#slices.set(slice, { width, rows, seats, taken: new Set(), products: 0 });
    this.compute({ type: 'open', slice, width, seats });
  }

  #named(id: number): Slice {
    const slice = this.#slices.get(id);
    if (!slice) throw new FormatError(`slice ${id} is not open`);
    return slice;
  }

  #hold(resultBytes: number, releaseAtMs: number, nowMs: number): void {
    const unsent = this.#unsent;
    while (unsent[0] && unsent[0].sentAtMs <= nowMs) this.#unsentBytes -= unsent.shift()?.bytes ?? 0;
    const bytes = Math.max(LEAST_RESULT_BYTES, resultBytes);
    const startMs = Math.max(releaseAtMs, unsent.at(-1)?.sentAtMs ?? releaseAtMs);
    unsent.push({ bytes, sentAtMs: startMs + resultBytes / bytesPerMs(this.offer) });
    this.#unsentBytes += bytes;
    expectWithin("the unsent results' memory", this.#unsentBytes, 1, this.offer.memoryMib * 2 ** 20);
  }

  #charge(ms: number, nowMs: number): void {
    this.#spend('processor', (ms * 100) / this.offer.cpuPercent, nowMs);
    this.#busyUntilMs = Math.max(this.#busyUntilMs, nowMs) + ROOM_FOR_CALL * ms;
  }

  #spend(limit: 'processor' | 'download' | 'upload', ms: number, nowMs: number): void {
    this.#spentUntilMs[limit] = Math.max(this.#spentUntilMs[limit], nowMs) + ms;
    if (this.#spentUntilMs[limit] - nowMs > this.#burstMs) {
      throw new FormatError(`the server went past the ${limit} limit`);
    }
  }
}
