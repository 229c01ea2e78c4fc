/** Each account's last knock: in SQLite, and in memory in the order of arrival. */
import { pack, u32, u48 } from '@sotto/shared/bytes';
import { MAX_KNOCK_ENTRIES } from '@sotto/shared/messages/plan';
import type { Statement } from 'better-sqlite3';
import type { Database } from '../storage/database.ts';
import type { Entry } from './backlog.ts';

export const writeEntry = ({ slot, timeMs, bytes }: Entry): Uint8Array =>
  pack([u32(slot), u48(timeMs), bytes]);

export class Knocks {
  readonly #database: Database;
  readonly #put: Statement<[number, number, Uint8Array]>;
  readonly #delete: Statement<[number]>;
  readonly #bySlot = new Map<
    number,
    { readonly serial: number; readonly timeMs: number; readonly entry: Uint8Array }
  >();
  #serial = 0;

  constructor(database: Database) {
    this.#database = database;
    this.#put = database.prepare('REPLACE INTO knocks (slot, time_ms, knock) VALUES (?, ?, ?)');
    this.#delete = database.prepare('DELETE FROM knocks WHERE slot = ?');
    const all = database.prepare<[], Entry>(
      'SELECT slot, time_ms AS timeMs, knock AS bytes FROM knocks ORDER BY 2',
    );
    for (const entry of all.iterate()) this.#keep(entry);
  }

  /** It grows with each knock. */
  get serial(): number {
    return this.#serial;
  }

  /** They are passed on even if they can't be stored. */
  add(entries: readonly Entry[]): void {
    for (const entry of entries) this.#keep(entry);
    this.#database.transaction(() => {
      for (const { slot, timeMs, bytes } of entries) this.#put.run(slot, timeMs, bytes);
    })();
  }

  /** The newest of those that came after `serial`, as a frame has them. */
  since(serial: number): Uint8Array {
    const newer = [...this.#bySlot.values()].filter((knock) => knock.serial > serial);
    return pack(newer.slice(-MAX_KNOCK_ENTRIES).map(({ entry }) => entry));
  }

  olderThan(timeMs: number): number[] {
    return [...this.#bySlot].flatMap(([slot, knock]) => (knock.timeMs < timeMs ? [slot] : []));
  }

  /** As `Backlog.drop`. */
  drop(slots: readonly number[], timeMs: number): () => void {
    const doomed = slots.filter((slot) => (this.#bySlot.get(slot)?.timeMs ?? timeMs) < timeMs);
    for (const slot of doomed) this.#delete.run(slot);
    return () => {
      for (const slot of doomed) this.#bySlot.delete(slot);
    };
  }

  #keep(entry: Entry): void {
    this.#bySlot.delete(entry.slot);
    this.#bySlot.set(entry.slot, { serial: ++this.#serial, timeMs: entry.timeMs, entry: writeEntry(entry) });
  }
}
