/** Each account's last tuples: in SQLite, and in memory as the rows that clients read. */
import { randomFillSync } from 'node:crypto';
import { ageCode, LABEL_BYTES, ROW_BYTES, ROW_TUPLES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import type { Statement } from 'better-sqlite3';
import type { Database } from '../storage/database.ts';

/** A tuple or a knock, with who left it and for which round. */
export interface Entry {
  readonly slot: number;
  readonly timeMs: number;
  readonly bytes: Uint8Array;
}

interface Kept {
  readonly id: number;
  readonly timeMs: number;
  readonly label: number;
  /** Where in the row it is. */
  readonly place: number;
}

interface Row {
  /** Oldest first. */
  tuples: Kept[];
  changedMs: number;
}

/** A tuple in a table has its round's time where the deposit had its label. */
export function writeRecord(table: Buffer, offset: number, { timeMs, bytes }: Entry): void {
  table.set(bytes, offset);
  table.writeUIntBE(timeMs, offset, LABEL_BYTES);
}

export class Backlog {
  readonly #database: Database;
  readonly #insert: Statement<[number, number, Uint8Array]>;
  readonly #delete: Statement<[number]>;
  readonly #rows = new Map<number, Row>();
  /** Empty places are random bytes. */
  #table: Buffer = Buffer.alloc(0);

  constructor(database: Database) {
    this.#database = database;
    this.#insert = database.prepare('INSERT INTO tuples (slot, time_ms, tuple) VALUES (?, ?, ?)');
    this.#delete = database.prepare('DELETE FROM tuples WHERE id = ?');
    const all = database.prepare<[], Entry & { id: number }>(
      'SELECT id, slot, time_ms AS timeMs, tuple AS bytes FROM tuples ORDER BY id',
    );
    for (const entry of all.iterate()) this.#keep(entry, entry.id, entry.timeMs);
  }

  /** Stores all or none. There must be at most one for each slot. */
  add(entries: readonly Entry[], nowMs: number): void {
    const ids = this.#database.transaction(() =>
      entries.map(({ slot, timeMs, bytes }) => {
        const pushedOut = this.#rows.get(slot)?.tuples.at(-ROW_TUPLES);
        if (pushedOut) this.#delete.run(pushedOut.id);
        return Number(this.#insert.run(slot, timeMs, bytes).lastInsertRowid);
      }),
    )();
    for (const [index, entry] of entries.entries()) this.#keep(entry, ids[index] as number, nowMs);
  }

  /** The slots that hold a tuple from before `timeMs`. */
  olderThan(timeMs: number): number[] {
    return [...this.#rows].flatMap(([slot, { tuples }]) =>
      tuples.some((kept) => kept.timeMs < timeMs) ? [slot] : [],
    );
  }

  /** Deletes these slots' tuples from before `timeMs`. Returns what forgets them, once that is committed. */
  drop(slots: readonly number[], timeMs: number): () => void {
    const doomed = slots.flatMap((slot) =>
      (this.#rows.get(slot)?.tuples ?? [])
        .filter((kept) => kept.timeMs < timeMs)
        .map((kept) => ({ slot, kept })),
    );
    for (const { kept } of doomed) this.#delete.run(kept.id);
    return () => {
      for (const { slot, kept } of doomed) {
        const row = this.#rows.get(slot) as Row;
        row.tuples = row.tuples.filter((other) => other !== kept);
        if (row.tuples.length === 0) this.#rows.delete(slot);
        randomFillSync(this.#table, slot * ROW_BYTES + kept.place * TUPLE_BYTES, TUPLE_BYTES);
      }
    };
  }

  /** Oldest first. */
  labels(slot: number): Uint8Array {
    const tuples = this.#rows.get(slot)?.tuples ?? [];
    const labels = Buffer.allocUnsafe(tuples.length * LABEL_BYTES);
    for (const [index, { label }] of tuples.entries())
      labels.writeUIntBE(label, index * LABEL_BYTES, LABEL_BYTES);
    return labels;
  }

  /** Absent if the row is empty. */
  changedMs(slot: number): number | undefined {
    return this.#rows.get(slot)?.changedMs;
  }

  /** A copy of `count` rows. */
  copy(first: number, count: number): Uint8Array {
    this.#reserve(first + count);
    return new Uint8Array(this.#table.subarray(first * ROW_BYTES, (first + count) * ROW_BYTES));
  }

  ages(slots: number, nowMs: number, roundMs: number): Uint8Array {
    const ages = new Uint8Array(slots);
    for (const [slot, { changedMs }] of this.#rows) ages[slot] = ageCode((nowMs - changedMs) / roundMs);
    return ages;
  }

  #keep(entry: Entry, id: number, changedMs: number): void {
    const { slot, timeMs, bytes } = entry;
    const tuples = (this.#rows.get(slot)?.tuples ?? []).slice(1 - ROW_TUPLES);
    const used = tuples.reduce((bits, { place }) => bits | (1 << place), 0);
    const place = 31 - Math.clz32(~used & (used + 1));
    const label = Buffer.from(bytes.buffer, bytes.byteOffset).readUIntBE(0, LABEL_BYTES);
    tuples.push({ id, timeMs, label, place });
    this.#rows.set(slot, { tuples, changedMs });
    this.#reserve(slot + 1);
    writeRecord(this.#table, slot * ROW_BYTES + place * TUPLE_BYTES, entry);
  }

  #reserve(slots: number): void {
    if (slots * ROW_BYTES <= this.#table.length) return;
    const table = Buffer.allocUnsafeSlow(Math.ceil(slots * 1.25) * ROW_BYTES);
    randomFillSync(table, this.#table.copy(table));
    this.#table = table;
  }
}
