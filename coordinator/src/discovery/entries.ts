/** The registered identifiers and their accounts' listings. Each change goes through the journal, so every node has the same. */
import { ByteReader, type Field, pack, u8, u16, u32 } from '@sotto/shared/bytes';
import { VALUE_BYTES } from '@sotto/shared/discovery/prf';
import type { Journal } from '../storage/journal.ts';
import {
  type Imported,
  type Listed,
  MAX_ENTRIES,
  MAX_IDENTIFIERS_PER_ACCOUNT,
  type Outcome,
} from './directory.ts';
import { ENTRY_COLUMNS, type EntryRow, type Epoch, type Epochs } from './epochs.ts';
import type { Quotas } from './quotas.ts';
import type { Sql } from './sql.ts';

/** `hidden` is proved, and left out of the filter. */
const WAYS = ['imported', 'proved', 'hidden'] as const;
export type Way = (typeof WAYS)[number];

export interface Addition extends Imported {
  /** Under the epoch that the change names. */
  readonly value: Uint8Array;
}

type Submit<Result> = (change: Uint8Array) => Promise<Result>;

const short = (bytes: Uint8Array): Field[] => [u8(bytes.length), bytes];
const readShort = (input: ByteReader): Buffer => Buffer.from(input.bytes(input.u8()));
const same = (a: Uint8Array | null | undefined, b: Uint8Array | null | undefined): boolean =>
  a && b ? Buffer.compare(a, b) === 0 : !a && !b;

export class Entries {
  readonly #sql: Sql;
  readonly #epochs: Epochs;
  readonly #quotas: Quotas;
  readonly #submit: {
    readonly add: Submit<Outcome[] | undefined>;
  } & Record<'remove' | 'withdraw', Submit<number>> &
    Record<'list' | 'erase', Submit<void>>;

  constructor(sql: Sql, journal: Journal, epochs: Epochs, quotas: Quotas) {
    this.#sql = sql;
    this.#epochs = epochs;
    this.#quotas = quotas;
    const register = <Result>(kind: string, apply: (input: ByteReader) => Result): Submit<Result> =>
      journal.register(`discovery.${kind}`, (change) => sql.transaction(() => apply(new ByteReader(change))));
    this.#submit = {
      add: register('add', (input) => this.#addAll(input)),
      remove: register('remove', (input) => this.#remove(input.bytes(32), readShort(input).toString())),
      withdraw: register('withdraw', (input) => {
        const rows = Array.from({ length: input.u16() }, () => this.#find(readShort(input).toString()));
        return this.#delete([
          ...new Map(rows.flatMap((row) => (row?.imported ? [[row.id, row]] : []))).values(),
        ]);
      }),
      list: register('list', (input) => this.#list(input.bytes(32), input.rest())),
      erase: register('erase', (input) => this.#erase(input.bytes(32))),
    };
  }

  listedFor(account: Uint8Array): Listed[] {
    return this.#rowsOf(account).map(({ identifier, imported }) => ({
      identifier,
      source: imported ? 'imported' : 'verified',
    }));
  }

  /** Resolves with nothing if the key has changed since the values were worked out. */
  add(epoch: number, way: Way, additions: readonly Addition[]): Promise<Outcome[] | undefined> {
    const fields = additions.flatMap(({ identifier, account = new Uint8Array(), value }) => [
      ...short(Buffer.from(identifier)),
      ...short(account),
      value,
    ]);
    return this.#submit.add(pack([u32(epoch), u8(WAYS.indexOf(way)), u16(additions.length), ...fields]));
  }

  /** With no identifier, it removes all the account's. */
  remove(account: Uint8Array, identifier = ''): Promise<number> {
    return this.#submit.remove(pack([account, ...short(Buffer.from(identifier))]));
  }

  withdraw(identifiers: readonly string[]): Promise<number> {
    const fields = identifiers.flatMap((identifier) => short(Buffer.from(identifier)));
    return this.#submit.withdraw(pack([u16(identifiers.length), ...fields]));
  }

  /** Replaces what the account's cards say. An empty listing leaves it without any. */
  async list(account: Uint8Array, listing: Uint8Array): Promise<void> {
    if (!same(this.#listingOf(account) ?? new Uint8Array(), listing))
      await this.#submit.list(pack([account, listing]));
  }

  /** Erases what is left of deleted accounts: of this one, or of all. */
  async eraseOrphans(account?: Uint8Array): Promise<void> {
    const selects = ['entries', 'listings', 'quotas', 'proofs'].map(
      (table) => `SELECT account_key AS account FROM discovery_${table}
        WHERE account_key ${account ? '= @account' : 'IS NOT NULL'} AND account_key NOT IN (SELECT public_key FROM accounts)`,
    );
    const orphans = this.#sql.all<{ account: Uint8Array }>(
      selects.join(' UNION '),
      ...(account ? [{ account }] : []),
    );
    for (const orphan of orphans) await this.#submit.erase(orphan.account);
  }

  /** Withdraws disabled accounts' cards. A client sends its listing on each connection, so enabling brings them back. */
  async unlistDisabled(): Promise<void> {
    const query =
      'SELECT public_key AS account FROM bans JOIN discovery_listings ON account_key = public_key';
    for (const { account } of this.#sql.all<{ account: Uint8Array }>(query))
      await this.list(account, new Uint8Array());
  }

  #find(identifier: string): EntryRow | undefined {
    return this.#sql.get(`SELECT ${ENTRY_COLUMNS} FROM discovery_entries WHERE identifier = ?`, identifier);
  }

  #rowsOf(account: Uint8Array): EntryRow[] {
    return this.#sql.all(
      `SELECT ${ENTRY_COLUMNS} FROM discovery_entries WHERE account_key = ? ORDER BY id`,
      account,
    );
  }

  #listingOf(account: Uint8Array): Uint8Array | undefined {
    const query = 'SELECT listing FROM discovery_listings WHERE account_key = ?';
    return this.#sql.get<{ listing: Uint8Array }>(query, account)?.listing;
  }

  #exists(account: Uint8Array): boolean {
    return this.#sql.get('SELECT 1 FROM accounts WHERE public_key = ?', account) !== undefined;
  }

  #addAll(input: ByteReader): Outcome[] | undefined {
    const { current } = this.#epochs;
    if (current?.epoch !== input.u32()) return undefined;
    const way = WAYS[input.u8()] ?? 'imported';
    const room = { left: MAX_ENTRIES - current.edition.filter.count };
    return Array.from({ length: input.u16() }, () => {
      const [identifier, key, value] = [
        readShort(input).toString(),
        readShort(input),
        input.bytes(VALUE_BYTES),
      ];
      return this.#add(current, way, { identifier, account: key.length > 0 ? key : undefined, value }, room);
    });
  }

  #add(current: Epoch, way: Way, { identifier, account, value }: Addition, room: { left: number }): Outcome {
    if (account && !this.#exists(account)) return 'no account';
    const known = this.#find(identifier);
    const held = known !== undefined && same(known.account, account);
    if (way === 'imported') {
      if (known && !known.imported) return held || !account ? 'unchanged' : 'taken';
      if (held) return 'unchanged';
      if (this.#quotas.isProved(identifier)) return 'opted out';
    }
    if (way !== 'hidden') {
      if (account && !held && this.#rowsOf(account).length >= MAX_IDENTIFIERS_PER_ACCOUNT) return 'too many';
      if (!known && room.left-- <= 0) return 'full';
    }
    if (account && way !== 'imported') this.#quotas.prove(account, identifier);
    if (way === 'hidden') {
      this.#delete(known ? [known] : []);
      return 'added';
    }
    const row = this.#sql.get<EntryRow>(
      `INSERT INTO discovery_entries (identifier, account_key, imported, value${current.side}) VALUES (?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET account_key = excluded.account_key, imported = excluded.imported
       RETURNING ${ENTRY_COLUMNS}`,
      identifier,
      account ?? null,
      Number(way === 'imported'),
      value,
    ) as EntryRow;
    if (!known) this.#sql.afterwards(() => current.edition.add(value));
    if (!held) this.#reseal(row, account && this.#listingOf(account));
    return held && !known.imported ? 'unchanged' : 'added';
  }

  /** A proof stays behind, which keeps the account verified, and keeps an import from listing it again. */
  #remove(account: Uint8Array, identifier: string): number {
    const rows = this.#rowsOf(account).filter((row) => identifier === '' || row.identifier === identifier);
    for (const row of rows) this.#quotas.prove(account, row.identifier);
    return this.#delete(rows);
  }

  #delete(rows: readonly EntryRow[]): number {
    for (const row of rows) {
      this.#sql.run('DELETE FROM discovery_entries WHERE id = ?', row.id);
      for (const { edition, value } of this.#epochs.editionsOf(row))
        this.#sql.afterwards(() => edition.delete(row.id, value));
    }
    return rows.length;
  }

  #list(account: Uint8Array, bytes: Uint8Array): void {
    const disabled = this.#sql.get('SELECT 1 FROM bans WHERE public_key = ?', account);
    const listing = bytes.length > 0 && this.#exists(account) && !disabled ? bytes : undefined;
    if (listing) this.#sql.run('REPLACE INTO discovery_listings VALUES (?, ?)', account, listing);
    else this.#sql.run('DELETE FROM discovery_listings WHERE account_key = ?', account);
    for (const row of this.#rowsOf(account)) this.#reseal(row, listing);
  }

  #reseal(row: EntryRow, listing: Uint8Array | undefined): void {
    for (const { edition, value } of this.#epochs.editionsOf(row))
      this.#sql.afterwards(() => edition.setCard(row.id, value, listing));
  }

  #erase(account: Uint8Array): void {
    this.#delete(this.#rowsOf(account));
    this.#list(account, new Uint8Array());
    this.#quotas.erase(account);
  }
}
