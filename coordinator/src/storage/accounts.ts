/** Accounts. An account is a public key that has been proved; the server knows nothing else about it. */
import { dayOf } from '@sotto/shared/contacts/chain';
import type { Statement } from 'better-sqlite3';
import type { Database } from './database.ts';

export class Accounts {
  readonly #find: Statement<[Uint8Array], number>;
  readonly #add: Statement<[Uint8Array, number]>;

  constructor(database: Database) {
    this.#find = database
      .prepare<[Uint8Array], number>('SELECT id FROM accounts WHERE public_key = ?')
      .pluck();
    this.#add = database.prepare('INSERT INTO accounts (public_key, created_day) VALUES (?, ?)');
  }

  /** The id of the key's account, if it has one. */
  find(publicKey: Uint8Array): number | undefined {
    return this.#find.get(publicKey);
  }

  add(publicKey: Uint8Array, nowMs: number): number {
    return Number(this.#add.run(publicKey, dayOf(nowMs)).lastInsertRowid);
  }
}
