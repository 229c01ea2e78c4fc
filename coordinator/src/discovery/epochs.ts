/**
 * The PRF's keys, each with its edition. A new key is begun, filled with every entry's value a few hundred at a time,
 * and takes over with the last of them. The old one serves until then.
 */

import { ByteReader, pack, u32, u48 } from '@sotto/shared/bytes';
import { type PrfSuite, VALUE_BYTES } from '@sotto/shared/discovery/prf';
import { chunks } from '@sotto/shared/wire/formats';
import { toHex } from '../hex.ts';
import type { Journal } from '../storage/journal.ts';
import { registerJson } from '../storage/json-changes.ts';
import { Edition } from './edition.ts';
import type { Sql } from './sql.ts';

export interface Key {
  /** The second at which it was begun, or later. */
  readonly epoch: number;
  readonly suite: PrfSuite;
  readonly seed: Uint8Array;
}

export interface Epoch extends Key {
  readonly side: 0 | 1;
  /** Null once it serves. */
  readonly filledTo: number | null;
  readonly edition: Edition;
}

export interface EntryRow {
  readonly id: number;
  readonly identifier: string;
  readonly account: Uint8Array | null;
  readonly imported: number;
  readonly value0: Uint8Array | null;
  readonly value1: Uint8Array | null;
}

interface Valued {
  readonly id: number;
  readonly value: Uint8Array;
  readonly listing: Uint8Array | null;
}

interface Beginning extends Omit<Key, 'seed'> {
  readonly after: number;
  readonly seed: string;
}

export const ENTRY_COLUMNS = 'id, identifier, account_key AS account, imported, value0, value1';
const EPOCH_COLUMNS = 'epoch, suite, seed, side, filled_to AS filledTo';

export class Epochs {
  readonly #sql: Sql;
  readonly #begin: (change: Beginning) => Promise<void>;
  readonly #fill: (change: Uint8Array) => Promise<boolean>;
  #current: Epoch | undefined;
  #next: Epoch | undefined;

  constructor(sql: Sql, journal: Journal) {
    this.#sql = sql;
    const count = sql.get<{ count: number }>('SELECT count(*) AS count FROM discovery_entries')?.count ?? 0;
    for (const row of sql.all<Omit<Epoch, 'edition'>>(`SELECT ${EPOCH_COLUMNS} FROM discovery_epochs`)) {
      const edition = new Edition(row.epoch, count);
      const valued = sql.iterate<Valued>(
        `SELECT id, value${row.side} AS value, listing
         FROM discovery_entries LEFT JOIN discovery_listings USING (account_key) WHERE id <= ?`,
        row.filledTo ?? Number.MAX_SAFE_INTEGER,
      );
      for (const entry of valued) load(edition, entry);
      this.#hold({ ...row, edition });
    }
    this.#begin = registerJson(journal, 'discovery.begin', (change: Beginning) => this.#applyBegin(change));
    this.#fill = journal.register('discovery.fill', (change) =>
      sql.transaction(() => this.#applyFill(new ByteReader(change))),
    );
  }

  /** Absent until the server's first use of discovery. */
  get current(): Epoch | undefined {
    return this.#current;
  }

  get next(): Epoch | undefined {
    return this.#next;
  }

  /** The editions that hold the entry, each with its value there. */
  editionsOf(row: EntryRow): { readonly edition: Edition; readonly value: Uint8Array }[] {
    return [this.#current, this.#next].flatMap((epoch) => {
      const value = epoch && row.id <= (epoch.filledTo ?? row.id) && row[`value${epoch.side}`];
      return value ? [{ edition: epoch.edition, value }] : [];
    });
  }

  /** It does nothing if another node has begun one meanwhile. */
  begin(suite: PrfSuite, seed: Uint8Array, nowMs: number): Promise<void> {
    const after = this.#current?.epoch ?? 0;
    const epoch = Math.max(after + 1, Math.floor(nowMs / 1000));
    return this.#begin({ after, epoch, suite, seed: toHex(seed) });
  }

  unfilled({ filledTo }: Epoch, most: number): EntryRow[] {
    return this.#sql.all(
      `SELECT ${ENTRY_COLUMNS} FROM discovery_entries WHERE id > ? ORDER BY id LIMIT ?`,
      filledTo,
      most,
    );
  }

  /** Takes the values of `unfilled`. Resolves with false if another node has filled those meanwhile. */
  fill(
    { epoch, filledTo }: Epoch,
    rows: readonly EntryRow[],
    values: readonly Uint8Array[],
  ): Promise<boolean> {
    const pairs = rows.flatMap(({ id }, index) => [u48(id), values[index] as Uint8Array]);
    return this.#fill(pack([u32(epoch), u48(filledTo ?? 0), ...pairs]));
  }

  #hold(epoch: Epoch): void {
    if (epoch.filledTo !== null) this.#next = epoch;
    else {
      this.#current = epoch;
      if (this.#next?.epoch === epoch.epoch) this.#next = undefined;
    }
  }

  #applyBegin({ after, epoch, suite, seed: hex }: Beginning): void {
    const current = this.#current;
    if (this.#next || (current?.epoch ?? 0) !== after) return;
    const [seed, filledTo] = [Buffer.from(hex, 'hex'), current ? 0 : null];
    const side = current?.side === 0 ? 1 : 0;
    this.#sql.run('INSERT INTO discovery_epochs VALUES (?, ?, ?, ?, ?)', epoch, suite, seed, side, filledTo);
    const edition = new Edition(epoch, current?.edition.filter.count ?? 0);
    this.#hold({ epoch, suite, seed, side, filledTo, edition });
  }

  #applyFill(input: ByteReader): boolean {
    const [sql, next] = [this.#sql, this.#next];
    if (next?.epoch !== input.u32() || next.filledTo !== input.u48()) return false;
    let last = next.filledTo;
    for (const pair of chunks(input.rest(), 6 + VALUE_BYTES)) {
      const [id, value] = [new ByteReader(pair).u48(), pair.subarray(6)];
      // It may have been removed since.
      const entry = sql.get<Pick<Valued, 'listing'>>(
        `UPDATE discovery_entries SET value${next.side} = ? WHERE id = ?
         RETURNING (SELECT listing FROM discovery_listings l WHERE l.account_key = discovery_entries.account_key) AS listing`,
        value,
        id,
      );
      if (entry) sql.afterwards(() => load(next.edition, { id, value, ...entry }));
      last = id;
    }
    const filledTo = sql.get('SELECT 1 FROM discovery_entries WHERE id > ?', last) ? last : null;
    if (filledTo === null) sql.run('DELETE FROM discovery_epochs WHERE epoch != ?', next.epoch);
    sql.run('UPDATE discovery_epochs SET filled_to = ? WHERE epoch = ?', filledTo, next.epoch);
    sql.afterwards(() => this.#hold({ ...next, filledTo }));
    return true;
  }
}

function load(edition: Edition, { id, value, listing }: Valued): void {
  edition.load(value);
  if (listing) edition.setCard(id, value, listing);
}
