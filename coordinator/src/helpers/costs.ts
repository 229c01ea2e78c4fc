/** The cost model: how large a slice a helper can return in time, and what that saves the server. */

import { MAX_PAYLOAD_BYTES } from '@sotto/shared/helpers/frames';
import {
  bytesPerMs,
  nominalMs,
  type Offer,
  RELEASE_SLACK_MS,
  ROOM_FOR_CALL,
  rowsMs,
  SLICE_LIMITS,
  seatBytes,
} from '@sotto/shared/helpers/terms';
import { pirSizes } from '@sotto/shared/pir';
import { greatest } from '../greatest.ts';

/** The rows that Prepare puts before a table's own, and so the words of a query's key. */
export const KEY_ROWS: number = pirSizes('matrix', { rows: 1, width: 1 }).keyBytes / 4;
const CHECK_ROWS = 40;

/** The server's processor time for traffic, with pipes and garbage collection. The benchmark shows how well it fits. */
const NETWORK_MS = { perByteSent: 2.5e-6, perByteReceived: 6e-6, perJob: 0.15 } as const;
/** Stands in for the workers' speed in the metrics, until a product has been large enough to time. */
const TYPICAL_MS_PER_PRODUCT = 1e-8;
/** Loading a slice is charged as if its helper stayed this long. */
const STAY_MS = 600_000;
const LEAST_TIMED_PRODUCTS = 2 ** 24;
/** A slice is sized to take this share of the time to its deadline, and of its helper's processor limit. */
const MARGIN = 0.85;

/** Consecutive words of a query, and so rows of the matrix that it multiplies. */
export interface Range {
  readonly first: number;
  readonly end: number;
}

export const overlap = (a: Range, b: Range): boolean => a.first < b.end && b.first < a.end;

/** A range of one version of a table. */
export interface Stripe {
  readonly width: number;
  /** What a seat holds. The next two are fewer in all if the table ends inside the range. */
  readonly words: number;
  readonly keyRows: number;
  readonly tableRows: number;
}

export function stripeOf({ first, end }: Range, rows: number, width: number): Stripe {
  const keyRows = Math.max(0, Math.min(end, KEY_ROWS) - first);
  const tableRows = Math.max(0, Math.min(end, KEY_ROWS + rows) - Math.max(first, KEY_ROWS));
  return { width, words: end - first, keyRows, tableRows };
}

export const productsOf = ({ keyRows, tableRows, width }: Stripe, seats: number): number =>
  seats * (keyRows + tableRows) * width;
export const rowBytesOf = ({ keyRows, tableRows, width }: Stripe): number =>
  (2 * keyRows + tableRows) * width;
export const resultBytesOf = ({ width }: Stripe, seats: number): number => 4 * seats * width;

export function networkMs(sentBytes: number, receivedBytes: number, jobs: number): number {
  const { perByteSent, perByteReceived, perJob } = NETWORK_MS;
  return sentBytes * perByteSent + receivedBytes * perByteReceived + jobs * perJob;
}

/** The most rows that go in one order. */
export const rowsPerOrder = (rowBytes: number): number => 16 * Math.floor(MAX_PAYLOAD_BYTES / rowBytes / 16);

/** What a job counts as against the helper's processor limit, if `loads` of its seats are new. */
export function processorMs(offer: Offer, stripe: Stripe, seats: number, loads: number): number {
  const { width, words, keyRows, tableRows } = stripe;
  const ordersMs = (rows: number, rowBytes: number): number => {
    const orderMs = (count: number): number =>
      count > 0 ? rowsMs(offer, { width, seats, taken: seats }, count, count * rowBytes) : 0;
    const most = rowsPerOrder(rowBytes);
    return Math.floor(rows / most) * orderMs(most) + orderMs(rows % most);
  };
  return (
    loads * nominalMs(offer, 0, 4 * words) +
    ordersMs(keyRows, 2 * width) +
    ordersMs(tableRows, width) +
    nominalMs(offer, 0, resultBytesOf(stripe, seats))
  );
}

/** From a job's first byte out to its last byte back, by the offer. A helper multiplies rows as they come. */
export function turnaroundMs(offer: Offer, stripe: Stripe, seats: number, loads: number): number {
  const { width, words, keyRows, tableRows } = stripe;
  const rate = bytesPerMs(offer);
  const stageMs = (products: number, bytes: number): number =>
    Math.max(bytes / rate, ROOM_FOR_CALL * nominalMs(offer, products, bytes));
  return (
    stageMs(0, 4 * words * loads) +
    stageMs(seats * keyRows * width, 2 * keyRows * width) +
    stageMs(seats * tableRows * width, tableRows * width) +
    resultBytesOf(stripe, seats) / rate +
    RELEASE_SLACK_MS
  );
}

/** Other work only ever adds to a timing, so this follows the best of late, and creeps up if that gets worse. */
const recentBest = (old: number | undefined, sample: number): number =>
  Math.min(sample, (old ?? sample) * 1.05);

/** What has been measured of one table on one worker. */
export class Costs {
  #msPerProduct: number | undefined;
  #msPerCheckProduct: number | undefined;
  #replaced = 0;
  #seen = 0;

  constructor(
    private readonly periodMs: number,
    private readonly epochMs: number,
    private readonly threads: number,
  ) {}

  /** The share of the queries that is new in each version. */
  get churn(): number {
    return this.#seen > 0 ? this.#replaced / this.#seen : 1;
  }

  get isMeasured(): boolean {
    return this.#msPerProduct !== undefined && this.#seen > 0;
  }

  countQueries(replaced: number, all: number): void {
    const memory = Math.exp(-this.periodMs / this.epochMs);
    this.#replaced = this.#replaced * memory + replaced;
    this.#seen = this.#seen * memory + all;
  }

  timeProduct(products: number, wallMs: number): void {
    if (products < LEAST_TIMED_PRODUCTS) return;
    this.#msPerProduct = recentBest(this.#msPerProduct, (wallMs * this.threads) / products);
  }

  timeCheck(stripe: Stripe, seats: number, ms: number): void {
    const products = checkProducts(stripe, seats);
    if (products >= LEAST_TIMED_PRODUCTS)
      this.#msPerCheckProduct = recentBest(this.#msPerCheckProduct, ms / products);
  }

  /** The workers' processor time for this much work. */
  workMs(products: number): number {
    return products * (this.#msPerProduct ?? TYPICAL_MS_PER_PRODUCT);
  }

  /** How long all of their threads together take for it. */
  redoMs(products: number): number {
    return this.workMs(products) / this.threads;
  }

  /** The processor time that such a slice saves in each version, net of its check, its set-up and its bytes. */
  savingMs(stripe: Stripe, seats: number): number {
    const loads = (this.churn + this.periodMs / STAY_MS) * seats;
    const combined = CHECK_ROWS * stripe.words * loads;
    const checkMs =
      (checkProducts(stripe, seats) + combined) * (this.#msPerCheckProduct ?? 2 * this.workMs(1));
    const sentBytes = rowBytesOf(stripe) + 4 * stripe.words * loads;
    return (
      this.workMs(productsOf(stripe, seats)) - checkMs - networkMs(sentBytes, resultBytesOf(stripe, seats), 1)
    );
  }

  /** The most seats that a helper of this pace has the memory, the processor and the time for. */
  capacity(offer: Offer, pace: number, stripe: Stripe, deadlineMs: number): number {
    const most = Math.min(
      SLICE_LIMITS.seats,
      (offer.memoryMib * 2 ** 20) / seatBytes(stripe.words, stripe.width),
    );
    return greatest(most, (seats) => {
      const loads = this.churn * seats;
      return (
        pace * turnaroundMs(offer, stripe, seats, loads) <= MARGIN * deadlineMs &&
        processorMs(offer, stripe, seats, loads) <= (MARGIN * this.periodMs * offer.cpuPercent) / 100
      );
    });
  }
}

function checkProducts(stripe: Stripe, seats: number): number {
  return productsOf(stripe, CHECK_ROWS) + CHECK_ROWS * seats * stripe.width;
}
