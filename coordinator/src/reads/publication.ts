/** One version of a table of records: its buckets, each a private table, and the queries that wait for them. */

import type { Layout } from '@sotto/shared/reads/layout';
import type { PrivateTable } from '../pir/private-table.ts';
import { spread } from './spread.ts';

/** PIR queries with the private tables at once: enough for full batches, and well inside a table's own bounds. */
const MAX_PARTS_IN_FLIGHT = 64;
const MAX_BYTES_IN_FLIGHT = 2 ** 25;

interface Call {
  readonly query: Uint8Array;
  readonly answer: Uint8Array;
  partsLeft: number;
  failed: boolean;
  resolve(answer: Uint8Array): void;
  reject(error: Error): void;
}

export class Publication {
  /** One for each bucket, made when the first query comes. */
  readonly #tables: PrivateTable[] = [];
  #buckets: Uint8Array[] = [];
  readonly #waiting: Call[] = [];
  #serving = false;
  #retired = false;
  #partsInFlight = 0;
  #onPartDone: () => void = () => {};

  constructor(
    readonly layout: Layout,
    private readonly records: Uint8Array,
    /** Gives a private table that holds these rows. */
    private readonly tableOf: (rows: Uint8Array) => PrivateTable,
    /** Buckets' memory that no publication uses. It takes from this, and adds to it. */
    private readonly spareMemory: Uint8Array[],
  ) {}

  /** `query` must have the right length. */
  answer(query: Uint8Array): Promise<Uint8Array> {
    const { buckets, queriesPerBucket, answerBytes } = this.layout;
    return new Promise((resolve, reject) => {
      const [answer, partsLeft] = [new Uint8Array(answerBytes), buckets * queriesPerBucket];
      this.#waiting.push({ query, answer, partsLeft, failed: false, resolve, reject });
      if (!this.#serving) void this.#serve();
    });
  }

  /** Hands back its tables, for the caller to close or use again. It opens no more. */
  retire(): PrivateTable[] {
    this.#retired = true;
    const own = this.#buckets.splice(0).filter((rows) => rows !== this.records);
    if (own.length > 0) this.spareMemory.splice(0, this.spareMemory.length, ...own);
    return this.#tables.splice(0);
  }

  /** Takes all who wait through the buckets together, so that a worker reads each bucket once for many. */
  async #serve(): Promise<void> {
    this.#serving = true;
    // Calls made in the same turn join the first.
    await Promise.resolve();
    while (this.#waiting.length > 0) {
      const calls = this.#waiting.splice(0);
      try {
        if (this.#tables.length < this.layout.buckets) await this.#open();
        for (let bucket = 0; bucket < this.layout.buckets; bucket++) await this.#askBucket(bucket, calls);
      } catch (error) {
        for (const call of calls) fail(call, error as Error);
      }
    }
    this.#serving = false;
  }

  async #askBucket(bucket: number, calls: readonly Call[]): Promise<void> {
    const { queriesPerBucket, sizes } = this.layout;
    const fitting = Math.ceil(MAX_BYTES_IN_FLIGHT / (sizes.keyBytes + sizes.selectorBytes));
    const most = Math.min(MAX_PARTS_IN_FLIGHT, fitting);
    const table = this.#tables[bucket];
    if (!table) throw new Error('The table was closed');
    for (const call of calls) {
      for (let index = 0; index < queriesPerBucket && !call.failed; index++) {
        while (this.#partsInFlight >= most) {
          await new Promise<void>((resolve) => {
            this.#onPartDone = resolve;
          });
        }
        void this.#askPart(table, call, bucket, index);
      }
    }
  }

  async #askPart(table: PrivateTable, call: Call, bucket: number, index: number): Promise<void> {
    const { queriesPerBucket } = this.layout;
    const { keyBytes, selectorBytes, commonBytes, ownBytes } = this.layout.sizes;
    const from = (bucket * queriesPerBucket + index) * (keyBytes + selectorBytes);
    const key = call.query.subarray(from, from + keyBytes);
    const selector = call.query.subarray(from + keyBytes, from + keyBytes + selectorBytes);
    this.#partsInFlight++;
    try {
      const { common, own } = await table.readOnce({ rows: this.layout.table.rows, key, selector });
      const to = bucket * (commonBytes + queriesPerBucket * ownBytes);
      if (index === 0) call.answer.set(common, to);
      call.answer.set(own, to + commonBytes + index * ownBytes);
      if (--call.partsLeft === 0) call.resolve(call.answer);
    } catch (error) {
      fail(call, error as Error);
    }
    this.#partsInFlight--;
    this.#onPartDone();
  }

  async #open(): Promise<void> {
    const buckets = await spread(this.layout, this.records, this.spareMemory);
    if (this.#retired) throw new Error('The table was closed');
    this.#buckets = buckets;
    for (const rows of buckets.slice(this.#tables.length)) this.#tables.push(this.tableOf(rows));
  }
}

function fail(call: Call, error: Error): void {
  call.failed = true;
  call.reject(error);
}
