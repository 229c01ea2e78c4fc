/** Accounts. An account is a public key that has been proved; the server knows next to nothing else about it. */

import { DAY_MS, dayOf } from '@sotto/shared/contacts/chain';
import { CLOSE } from '@sotto/shared/wire/frames';
import type { Statement } from 'better-sqlite3';
import type { Config } from '../config.ts';
import { Rejection } from '../connections/transport.ts';
import { toHex } from '../hex.ts';
import { Codes, hashOf } from './codes.ts';
import type { Database } from './database.ts';
import { type Journal, localJournal } from './journal.ts';
import { registerJson } from './json-changes.ts';

/** New accounts that may wait for the journal at once. One that is left out is stored when it next connects. */
const MAX_ENROLLING = 4096;

export interface AccountsOptions {
  readonly journal?: Journal;
  readonly registration?: Config['registration'];
  /** Told when a new account could not be stored. */
  readonly failed?: (error: unknown) => void;
}

export type Redeemed = 'registered' | 'bad code' | 'refused';

/** Keys are in hex, in every change. */
interface Dated {
  readonly key: string;
  readonly nowMs: number;
}

const bytes = (key: string): Buffer => Buffer.from(key, 'hex');

export class Accounts {
  readonly codes: Codes;
  readonly #options: AccountsOptions;
  readonly #find: Statement<[Uint8Array], number>;
  readonly #add: Statement<[Uint8Array, number, string | null]>;
  readonly #banned: Statement<[Uint8Array]>;
  readonly #enrol: (change: Dated) => Promise<void>;
  readonly #redeem: (change: Dated & { readonly codeHash: string }) => Promise<Redeemed>;
  readonly #disable: (key: string) => Promise<void>;
  readonly #enable: (key: string) => Promise<void>;
  readonly #remove: (key: string) => Promise<void>;
  readonly #listeners = new Set<(publicKey: Uint8Array) => void>();
  readonly #removalListeners = new Set<(publicKey: Uint8Array) => void>();
  readonly #enrolling = new Set<string>();
  readonly #vouched = new Set<string>();

  constructor(database: Database, options: AccountsOptions = {}) {
    const { journal = localJournal } = options;
    this.#options = options;
    this.codes = new Codes(database, journal);
    this.#find = database
      .prepare<[Uint8Array], number>('SELECT id FROM accounts WHERE public_key = ?')
      .pluck();
    this.#add = database.prepare('INSERT INTO accounts (public_key, created_day, code_id) VALUES (?, ?, ?)');
    this.#banned = database.prepare('SELECT 1 FROM bans WHERE public_key = ?');
    const run = (sql: string, key: string): void => void database.prepare(sql).run(bytes(key));

    this.#enrol = registerJson(journal, 'accounts.enrol', ({ key, nowMs }: Dated) => {
      if (this.find(bytes(key)) === undefined) this.add(bytes(key), nowMs);
    });
    const redeem = database.transaction(
      ({ key, nowMs, codeHash }: Dated & { codeHash: string }): Redeemed => {
        if (this.isDisabled(bytes(key))) return 'refused';
        if (this.find(bytes(key)) !== undefined) return 'registered';
        const codeId = this.codes.spend(codeHash, nowMs);
        if (codeId === undefined) return 'bad code';
        this.#add.run(bytes(key), dayOf(nowMs), codeId);
        return 'registered';
      },
    );
    this.#redeem = registerJson(journal, 'accounts.redeem', redeem.immediate);
    this.#disable = registerJson(journal, 'accounts.disable', (key: string) => {
      run('INSERT OR IGNORE INTO bans (public_key) VALUES (?)', key);
      // Later, so that a listener is no part of the change.
      for (const listener of this.#listeners) queueMicrotask(() => listener(Uint8Array.from(bytes(key))));
    });
    this.#enable = registerJson(journal, 'accounts.enable', (key: string) =>
      run('DELETE FROM bans WHERE public_key = ?', key),
    );
    this.#remove = registerJson(journal, 'accounts.remove', (key: string) => {
      run('DELETE FROM accounts WHERE public_key = ?', key);
      // Later still, so that whoever asked is told first.
      for (const listener of this.#removalListeners)
        setImmediate(() => listener(Uint8Array.from(bytes(key))));
    });
  }

  /** The id of the key's account, if it has one. */
  find(publicKey: Uint8Array): number | undefined {
    return this.#find.get(publicKey);
  }

  /** Writes to this node's database alone, so it belongs inside a change of the journal. Otherwise use `enrol`. */
  add(publicKey: Uint8Array, nowMs: number): number {
    return Number(this.#add.run(publicKey, dayOf(nowMs), null).lastInsertRowid);
  }

  /** Throws a `Rejection` unless this key may use the server. It stores nothing. */
  admit(publicKey: Uint8Array): void {
    if (this.isDisabled(publicKey)) throw disabledRejection();
    const { registration = 'open' } = this.#options;
    if (registration === 'open' || this.find(publicKey) !== undefined || this.#vouched.has(toHex(publicKey)))
      return;
    throw registration === 'code'
      ? new Rejection(CLOSE.needsCode, 'a new account needs an invitation code')
      : new Rejection(CLOSE.closed, 'this server takes no new accounts');
  }

  /** Stores an admitted key's account if it is new. Nobody waits for that. */
  enrol(publicKey: Uint8Array, nowMs: number): void {
    const key = toHex(publicKey);
    if (
      this.find(publicKey) !== undefined ||
      this.#enrolling.has(key) ||
      this.#enrolling.size >= MAX_ENROLLING
    )
      return;
    this.#enrolling.add(key);
    void this.#enrol({ key, nowMs: startOfDay(nowMs) })
      .catch(this.#options.failed)
      .finally(() => this.#enrolling.delete(key));
  }

  /** Lets one of this node's own clients in, such as the echo contact, however registration is set. */
  vouchFor(publicKey: Uint8Array): void {
    this.#vouched.add(toHex(publicKey));
  }

  /** A key that needs no code spends none, so a request whose answer was lost can be made again. */
  async redeem(publicKey: Uint8Array, code: string, nowMs: number): Promise<Redeemed> {
    const { registration = 'open' } = this.#options;
    if (this.isDisabled(publicKey)) return 'refused';
    if (registration === 'open' || this.find(publicKey) !== undefined) return 'registered';
    if (registration === 'closed') return 'refused';
    const codeHash = hashOf(code);
    // Guesses stay out of the journal.
    if (!this.codes.isLive(codeHash, nowMs)) return 'bad code';
    return this.#redeem({ key: toHex(publicKey), nowMs, codeHash });
  }

  isDisabled(publicKey: Uint8Array): boolean {
    return this.#banned.get(publicKey) !== undefined;
  }

  /** The listener runs on every node, whichever of them was told to disable the key. */
  onDisabled(listener: (publicKey: Uint8Array) => void): void {
    this.#listeners.add(listener);
  }

  /** Likewise. A connection that outlived its account could not be found and disabled. */
  onRemoved(listener: (publicKey: Uint8Array) => void): void {
    this.#removalListeners.add(listener);
  }

  disable(publicKey: Uint8Array): Promise<void> {
    return this.#disable(toHex(publicKey));
  }

  enable(publicKey: Uint8Array): Promise<void> {
    return this.#enable(toHex(publicKey));
  }

  /** A disabled key stays disabled. */
  remove(publicKey: Uint8Array): Promise<void> {
    return this.#remove(toHex(publicKey));
  }
}

export const disabledRejection = (): Rejection =>
  new Rejection(CLOSE.disabled, 'this account has been disabled');

/** Only the day is kept, so the journal needs no more. */
const startOfDay = (nowMs: number): number => dayOf(nowMs) * DAY_MS;
