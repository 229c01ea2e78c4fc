/** The built-in store: mail in the server's database, in pieces small enough for the journal and the event loop. */

import { randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ByteReader, FormatError, pack, u8, u32, u48 } from '@sotto/shared/bytes';
import {
  MAIL_PAGE_ENTRIES,
  MAIL_SOURCES,
  MAX_MAILS,
  type MailEntry,
  type MailPage,
  type MailSource,
} from '@sotto/shared/mail/api';
import { toHex } from '../../hex.ts';
import type { Services } from '../../services.ts';
import type { Database } from '../../storage/database.ts';
import { registerJson } from '../../storage/json-changes.ts';
import type { MailConfig } from '../config.ts';
import { EVERYONE } from './schema.ts';
import type { MailStore, Marks, Owner, StoredMail, Usage } from './store.ts';

export const PIECE_BYTES = 256 * 1024;
/** A mail that is still arriving after so long was cut short, and its sender was never told that it was stored. */
export const ABANDONED_MS = 3_600_000;
/** Pieces that one transaction erases. */
const SWEEP_PIECES = 16;
/** SQLite's own checkpoints run on the event loop, and first sync what is left of the log. */
const SYNC_BYTES = 4 * PIECE_BYTES;
const ID_BYTES = 12;
const PIECE_VERSION = 1;

type Options = Pick<Services, 'database' | 'journal' | 'now'> & Pick<MailConfig, 'quotaBytes' | 'storeBytes'>;
type Added = 'added' | 'mailbox-full' | 'store-full' | 'lost';

interface Item {
  readonly position: number;
  readonly id: string;
  readonly source: number;
  readonly sealed: number;
  readonly bytes: number;
  readonly receivedMs: number;
}

const ITEMS = `SELECT position, id, source, sealed, bytes, received_ms AS receivedMs FROM mail_items
  WHERE account_key = ? AND state = 'ready'`;
const UNREADY = "state != 'ready' AND (state = 'gone' OR received_ms < ?)";

function statementsOf(database: Database) {
  return {
    page: database.prepare<[Uint8Array, number, number], Item>(
      `${ITEMS} AND position > ? ORDER BY position LIMIT ?`,
    ),
    find: database.prepare<[Uint8Array, string], Item>(`${ITEMS} AND id = ?`),
    usage: database.prepare<[Uint8Array], Usage>('SELECT bytes, mails FROM mail_usage WHERE account_key = ?'),
    account: database.prepare('SELECT 1 FROM accounts WHERE public_key = ?'),
    begin: database.prepare(
      `INSERT INTO mail_items (id, account_key, state, source, sealed, bytes, received_ms)
       VALUES (?, ?, 'arriving', ?, ?, ?, ?)`,
    ),
    arriving: database
      .prepare<[string], number>("SELECT position FROM mail_items WHERE id = ? AND state = 'arriving'")
      .pluck(),
    addPiece: database.prepare('INSERT INTO mail_pieces VALUES (?, ?, ?)'),
    piece: database
      .prepare<[number, number], Buffer>('SELECT data FROM mail_pieces WHERE position = ? AND start = ?')
      .pluck(),
    setState: database.prepare('UPDATE mail_items SET state = ? WHERE position = ?'),
    drop: database.prepare("UPDATE mail_items SET state = 'gone' WHERE account_key = ? AND id = ?"),
    dropAll: database.prepare("UPDATE mail_items SET state = 'gone' WHERE account_key = ?"),
    waste: database
      .prepare<[number, number], number>(
        `SELECT position FROM mail_items INDEXED BY mail_items_unready WHERE ${UNREADY} LIMIT ?`,
      )
      .pluck(),
    erasePieces: database.prepare(
      `DELETE FROM mail_pieces WHERE rowid IN
       (SELECT rowid FROM mail_pieces WHERE position = ? ORDER BY start LIMIT ?)`,
    ),
    eraseItem: database.prepare('DELETE FROM mail_items WHERE position = ?'),
  };
}

export class DatabaseStore implements MailStore {
  readonly #options: Options;
  readonly #sql: ReturnType<typeof statementsOf>;
  readonly #addPiece: (change: Uint8Array) => Promise<Added>;
  readonly #drop: (change: { key: string; ids: readonly string[] | 'all' }) => Promise<void>;
  readonly #sweep: (abandonedBeforeMs: number) => Promise<void>;
  #closed = false;

  constructor(options: Options) {
    const { database, journal } = options;
    this.#options = options;
    const sql = statementsOf(database);
    this.#sql = sql;
    const addPiece = database.transaction((change: Uint8Array) => this.#applyPiece(change));
    const drop = database.transaction(({ key, ids }: { key: string; ids: readonly string[] | 'all' }) => {
      const accountKey = Buffer.from(key, 'hex');
      if (ids !== 'all') for (const id of ids) sql.drop.run(accountKey, id);
      else if (!sql.account.get(accountKey)) sql.dropAll.run(accountKey);
    });
    const sweep = database.transaction((beforeMs: number) => this.#applySweep(beforeMs));
    this.#addPiece = journal.register('mail.piece', addPiece.immediate);
    this.#drop = registerJson(journal, 'mail.drop', drop.immediate);
    this.#sweep = registerJson(journal, 'mail.sweep', sweep.immediate);
  }

  async add(owner: Owner, message: Uint8Array, marks: Marks): Promise<MailEntry | 'mailbox-full'> {
    const { quotaBytes, storeBytes } = this.#options;
    const id = randomBytes(ID_BYTES);
    const head = pack([
      u8(PIECE_VERSION),
      id,
      owner.accountKey,
      u8(MAIL_SOURCES.indexOf(marks.source)),
      u8(Number(marks.encryptedOnArrival)),
      u32(message.length),
      u48(marks.receivedMs),
      u48(quotaBytes),
      u48(storeBytes),
    ]);
    for (let start = 0; start === 0 || start < message.length; start += PIECE_BYTES) {
      const added = await this.#addPiece(
        pack([head, u32(start), message.subarray(start, start + PIECE_BYTES)]),
      );
      if (added === 'mailbox-full') return added;
      if (added === 'store-full') throw new Error('the mail store has reached --mail-store-mib');
      if (added === 'lost') throw new Error('a mail was removed while it was being stored');
      await (start > 0 && start % SYNC_BYTES === 0 ? this.#sync() : nextTurn());
    }
    await this.#sync();
    return { id: id.toString('hex'), bytes: message.length, ...marks };
  }

  async list({ accountKey }: Owner, after: string): Promise<MailPage> {
    const items = this.#sql.page.all(accountKey, Number(after) || 0, MAIL_PAGE_ENTRIES);
    const entries = items.map(({ id, source, sealed, bytes, receivedMs }) => ({
      id,
      source: MAIL_SOURCES[source] as MailSource,
      encryptedOnArrival: sealed === 1,
      bytes,
      receivedMs,
    }));
    return { entries, next: items[MAIL_PAGE_ENTRIES - 1]?.position.toString() ?? null };
  }

  async read({ accountKey }: Owner, id: string): Promise<StoredMail | undefined> {
    const item = this.#sql.find.get(accountKey, id);
    return item && { bytes: item.bytes, pieces: this.#pieces(item) };
  }

  remove({ accountKey }: Owner, ids: readonly string[]): Promise<void> {
    return this.#drop({ key: toHex(accountKey), ids });
  }

  /** It does nothing if the account is back by the time that the journal reaches it. */
  erase({ accountKey }: Owner): Promise<void> {
    return this.#drop({ key: toHex(accountKey), ids: 'all' });
  }

  async usage({ accountKey }: Owner): Promise<Usage> {
    return this.#usage(accountKey);
  }

  /** Of all accounts together. */
  get storedBytes(): number {
    return this.#usage(EVERYONE).bytes;
  }

  /** Erases the pieces of mail that has been removed or abandoned. Any number of nodes may do so at once. */
  async sweep(): Promise<void> {
    const beforeMs = this.#options.now() - ABANDONED_MS;
    while (!this.#closed && this.#sql.waste.get(beforeMs, 1) !== undefined) {
      await this.#sweep(beforeMs);
      await nextTurn();
    }
  }

  close(): void {
    this.#closed = true;
  }

  #usage(accountKey: Uint8Array): Usage {
    return this.#sql.usage.get(accountKey) ?? { bytes: 0, mails: 0 };
  }

  async *#pieces({ position, bytes }: Item): AsyncIterable<Uint8Array> {
    for (let start = 0; start < bytes; ) {
      const piece = this.#sql.piece.get(position, start);
      if (!piece) throw new Error('a mail was removed while it was being read');
      start += piece.length;
      yield piece;
      await nextTurn();
    }
  }

  /** A commit alone is not synced. SQLite holds no lock on this file, which closing it would drop. */
  async #sync(): Promise<void> {
    const log = await open(`${this.#options.database.name}-wal`, 'r+');
    await log.datasync().finally(() => log.close());
  }

  /** The first piece takes the whole mail's room, and the last makes it visible. The limits are the sending node's. */
  #applyPiece(change: Uint8Array): Added {
    const input = new ByteReader(change);
    const version = input.u8();
    // Not a `FormatError`: a node that skipped what newer ones apply would differ from them.
    if (version !== PIECE_VERSION)
      throw new Error(`a piece of mail has version ${version}, from a newer Sotto`);
    const [id, accountKey] = [toHex(input.bytes(ID_BYTES)), input.bytes(32)];
    const [source, sealed, bytes, receivedMs] = [input.u8(), input.u8(), input.u32(), input.u48()];
    const [quotaBytes, storeBytes, start, data] = [input.u48(), input.u48(), input.u32(), input.rest()];
    if (start + data.length > bytes) throw new FormatError('a piece reaches past the end of its mail');
    if (start === 0) {
      // Nothing would ever erase the mail of an account that was removed while it was being encrypted.
      if (!this.#sql.account.get(accountKey)) return 'lost';
      const used = this.#usage(accountKey);
      if (used.bytes + bytes > quotaBytes || used.mails >= MAX_MAILS) return 'mailbox-full';
      if (this.storedBytes + bytes > storeBytes) return 'store-full';
      this.#sql.begin.run(id, accountKey, source, sealed, bytes, receivedMs);
    }
    const position = this.#sql.arriving.get(id);
    if (position === undefined) return 'lost';
    this.#sql.addPiece.run(position, start, data);
    if (start + data.length === bytes) this.#sql.setState.run('ready', position);
    return 'added';
  }

  #applySweep(beforeMs: number): void {
    let left = SWEEP_PIECES;
    for (const position of this.#sql.waste.all(beforeMs, SWEEP_PIECES)) {
      this.#sql.setState.run('gone', position);
      left -= this.#sql.erasePieces.run(position, left).changes;
      if (left === 0) return;
      this.#sql.eraseItem.run(position);
    }
  }
}
