/** The last rounds' tuples, and the one private read of them that each client makes in a round. */
import { randomBytes } from 'node:crypto';
import { messageServerFrames } from '@sotto/shared/messages/frames';
import {
  LABEL_BYTES,
  LATE_ROUNDS,
  LIVE_ROUNDS,
  type MessagePlan,
  TUPLE_BYTES,
} from '@sotto/shared/messages/plan';
import { pirSizes } from '@sotto/shared/pir';
import type { PrivateTable, Reader } from '../pir/private-table.ts';
import { type Entry, writeRecord } from './backlog.ts';

/** Each round's part is padded with random rows to a multiple of this. */
const ROW_STEP = 8;

interface Column {
  readonly round: number;
  readonly records: Buffer;
  /** Its labels, as a frame. */
  readonly frame: Uint8Array;
}

export class LiveTable {
  readonly #plan: MessagePlan;
  readonly #table: PrivateTable;
  /** By slot, so that nothing can put more in a round than there are accounts. */
  readonly #coming = new Map<number, Entry>();
  #columns: Column[] = [];
  #records: Uint8Array = new Uint8Array();
  readonly #readers = new Set<Reader>();
  #version = 0;
  #answering = false;

  constructor(plan: MessagePlan, table: PrivateTable) {
    this.#plan = plan;
    this.#table = table;
  }

  get rows(): number {
    return this.#records.length / TUPLE_BYTES;
  }

  add(entries: readonly Entry[]): void {
    for (const entry of entries) this.#coming.set(entry.slot, entry);
  }

  /** Makes the table of `round`. Reads of the one before that still wait are dropped. */
  turn(round: number): void {
    const { roundMs } = this.#plan;
    const entries = [...this.#coming.values()].filter(
      ({ timeMs }) => timeMs >= (round - LATE_ROUNDS) * roundMs,
    );
    this.#coming.clear();
    while (entries.length === 0 || entries.length % ROW_STEP > 0) {
      entries.push({ slot: 0, timeMs: round * roundMs, bytes: randomBytes(TUPLE_BYTES) });
    }
    // In the order of their labels, so that a row's number says nothing of whose it is, or whether it is padding.
    entries.sort((a, b) => Buffer.compare(a.bytes, b.bytes));
    const records = Buffer.alloc(entries.length * TUPLE_BYTES);
    const labels = new Uint8Array(entries.length * LABEL_BYTES);
    for (const [row, entry] of entries.entries()) {
      writeRecord(records, row * TUPLE_BYTES, entry);
      labels.set(entry.bytes.subarray(0, LABEL_BYTES), row * LABEL_BYTES);
    }
    const frame = messageServerFrames.encode({ type: 'column', round, labels });
    this.#columns = [...this.#columns, { round, records, frame }].slice(-LIVE_ROUNDS);
    this.#records = Buffer.concat(this.#columns.map((column) => column.records));
    for (const reader of this.#readers) reader.close();
    this.#readers.clear();
  }

  /** The frames with the labels that came after `round`. */
  labelsAfter(round: number): Uint8Array[] {
    return this.#columns.filter((column) => column.round > round).map(({ frame }) => frame);
  }

  /** The query is answered at the next call of `answer`, with all others that have come. Returns what withdraws it. */
  read(query: Uint8Array, reply: (common: Uint8Array, own: Uint8Array) => void): () => void {
    const { rows } = this;
    const { keyBytes } = pirSizes(this.#plan.scheme, { rows, width: TUPLE_BYTES });
    const fromVersion = this.#version + 1;
    const reader = this.#table.addReader(1, ({ version, common, channels: [channel] }) => {
      if (version < fromVersion || !channel?.tag) return;
      close();
      reply(common, channel.own);
    });
    const close = (): void => {
      if (this.#readers.delete(reader)) reader.close();
    };
    reader.setQuery(0, { rows, key: query.subarray(0, keyBytes), selector: query.subarray(keyBytes) }, 1);
    this.#readers.add(reader);
    return close;
  }

  async answer(): Promise<void> {
    if (this.#readers.size === 0 || this.#answering) return;
    this.#answering = true;
    await this.#table.publish(++this.#version, this.#records);
    this.#answering = false;
  }
}
