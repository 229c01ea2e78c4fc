/** One version of a table of records: its buckets, each a private table, and the queries that wait for them. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { PirScheme } from '@sotto/shared/pir';
import { type Layout, layoutOf, type ReadShape } from '@sotto/shared/reads/layout';
import type { PrivateTable } from '../pir/private-table.ts';

/** How much is copied into a bucket before the event loop gets a turn. */
const COPY_BYTES_PER_TURN = 2 ** 20;
/** PIR queries with the private tables at once: enough for full batches, and well inside a table's own bounds. */
const MAX_PARTS_IN_FLIGHT = 128;
const MAX_BYTES_IN_FLIGHT = 2 ** 25;

export type TableMaker = (scheme: PirScheme, width: number) => PrivateTable;

interface Call {
  readonly query: Uint8Array;
  readonly answer: Uint8Array;
  partsLeft: number;
  failed: boolean;
  resolve(answer: Uint8Array): void;
  reject(error: Error): void;
}

export class Publication {
  readonly layout: Layout;
  readonly #scheme: PirScheme;
  /** Each is made when it is first read. */
  readonly #tables: PrivateTable[] = [];
  readonly #waiting: Call[] = [];
  #serving = false;
  #closed = false;
  #partsInFlight = 0;
  #onPartDone: () => void = () => {};

  constructor(
    shape: ReadShape,
    private readonly records: Uint8Array,
    private readonly makeTable: TableMaker,
  ) {
    this.layout = layoutOf(shape);
    this.#scheme = shape.scheme;
  }

  /** `query` must have the right length. */
  answer(query: Uint8Array): Promise<Uint8Array> {
    const { buckets, queriesPerBucket, answerBytes } = this.layout;
    return new Promise((resolve, reject) => {
      const [answer, partsLeft] = [new Uint8Array(answerBytes), buckets * queriesPerBucket];
      this.#waiting.push({ query, answer, partsLeft, failed: false, resolve, reject });
      if (!this.#serving) void this.#serve();
    });
  }

  close(): void {
    this.#closed = true;
    for (const table of this.#tables) table.close();
  }

  /** Takes all who wait through the buckets together, so that a worker reads each bucket once for many. */
  async #serve(): Promise<void> {
    this.#serving = true;
    // Calls made in the same turn join the first.
    await Promise.resolve();
    while (this.#waiting.length > 0) {
      const calls = this.#waiting.splice(0);
      try {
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
    const table = this.#tables[bucket] ?? (await this.#open(bucket));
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

  async #open(bucket: number): Promise<PrivateTable> {
    const rows = await this.#rowsOf(bucket);
    if (this.#closed) throw new Error('The table was closed');
    const table = this.makeTable(this.#scheme, this.layout.table.width);
    this.#tables[bucket] = table;
    void table.publish(0, rows);
    return table;
  }

  async #rowsOf(bucket: number): Promise<Uint8Array> {
    const { code } = this.layout;
    const { rows, width } = this.layout.table;
    if (!code && this.records.length === rows * width) return this.records;
    const bytes = new Uint8Array(rows * width);
    const rowsPerTurn = Math.ceil(COPY_BYTES_PER_TURN / Math.max(width, 256));
    for (let position = 0; position < rows; position++) {
      const from = (code?.rowAt(bucket, position) ?? position) * width;
      bytes.set(this.records.subarray(from, from + width), position * width);
      if ((position + 1) % rowsPerTurn === 0) await nextTurn();
    }
    return bytes;
  }
}

function fail(call: Call, error: Error): void {
  call.failed = true;
  call.reject(error);
}
