/** Who has which address, their published keys, and how much they have sent today. */

import { createHash } from 'node:crypto';
import type { Statement } from 'better-sqlite3';
import { toHex } from '../../hex.ts';
import type { Database } from '../../storage/database.ts';
import type { Journal } from '../../storage/journal.ts';
import { registerJson } from '../../storage/json-changes.ts';
import { EVERYONE } from './schema.ts';

export interface MailUser {
  readonly accountKey: Uint8Array;
  /** What stands before the `@`. */
  readonly name: string;
  /** Armoured. */
  readonly publicKey: string;
  readonly fingerprint: string;
}

export type Claimed = 'claimed' | 'name-taken' | 'has-address';

/** So many recipients, of one account or of everyone, against a day's limit. A negative count gives them back. */
export interface Charge {
  readonly accountKey: Uint8Array;
  readonly recipients: number;
  readonly limit: number;
}

type InHex<Change> = Omit<Change, 'accountKey'> & { readonly accountKey: string };
const inHex = <Change extends { readonly accountKey: Uint8Array }>(change: Change): InHex<Change> => ({
  ...change,
  accountKey: toHex(change.accountKey),
});

const hashOf = (name: string, accountKey: Uint8Array = EVERYONE): Buffer =>
  createHash('sha256').update(accountKey).update(name).digest();

const USERS = 'SELECT account_key AS accountKey, name, public_key AS publicKey, fingerprint FROM mail_users';
const HAS_ACCOUNT = 'account_key IN (SELECT accounts.public_key FROM accounts)';

export class MailUsers {
  readonly #database: Database;
  readonly #byKey: Statement<[Uint8Array], MailUser>;
  readonly #byName: Statement<[string], MailUser>;
  readonly #claim: (change: InHex<MailUser>) => Promise<Claimed>;
  readonly #retire: (accountKey: string) => Promise<void>;
  readonly #charge: (change: { day: number; charges: InHex<Charge>[] }) => Promise<boolean>;

  constructor(database: Database, journal: Journal) {
    this.#database = database;
    this.#byKey = database.prepare(`${USERS} WHERE account_key = ?`);
    this.#byName = database.prepare(`${USERS} WHERE name = ? AND ${HAS_ACCOUNT}`);
    const atomic = <Change, Result>(kind: string, apply: (change: Change) => Result) =>
      registerJson<Change, Result>(journal, kind, database.transaction(apply).immediate);
    this.#claim = atomic('mail.claim', (user: InHex<MailUser>) => this.#applyClaim(user));
    this.#retire = atomic('mail.retire', (key: string) => this.#applyRetire(Buffer.from(key, 'hex')));
    this.#charge = atomic('mail.charge', ({ day, charges }: { day: number; charges: InHex<Charge>[] }) =>
      this.#applyCharges(day, charges),
    );
  }

  of(accountKey: Uint8Array): MailUser | undefined {
    return this.#byKey.get(accountKey);
  }

  named(name: string): MailUser | undefined {
    return this.#byName.get(name);
  }

  /** Those whose accounts have been removed, and whose mail has yet to be. */
  departed(): MailUser[] {
    return this.#database.prepare<[], MailUser>(`${USERS} WHERE NOT ${HAS_ACCOUNT}`).all();
  }

  /** With the user's own name, it replaces their key. */
  claim(user: MailUser): Promise<Claimed> {
    return this.#claim(inHex(user));
  }

  /** Nobody else can take the name afterwards, since mail for it will keep coming. It spares an account that is back. */
  retire(accountKey: Uint8Array): Promise<void> {
    return this.#retire(toHex(accountKey));
  }

  /** Makes all of the charges, or none if one would pass its limit. */
  charge(day: number, charges: readonly Charge[]): Promise<boolean> {
    return this.#charge({ day, charges: charges.map(inHex) });
  }

  #applyClaim({ name, publicKey, fingerprint, ...change }: InHex<MailUser>): Claimed {
    const accountKey = Buffer.from(change.accountKey, 'hex');
    if ((this.of(accountKey)?.name ?? name) !== name) return 'has-address';
    const taken = this.#database
      .prepare(
        `SELECT 1 FROM mail_users WHERE name = ? AND account_key != ?
         UNION ALL SELECT 1 FROM mail_retired WHERE name_hash = ? AND owner_hash != ?`,
      )
      .get(name, accountKey, hashOf(name), hashOf(name, accountKey));
    if (taken) return 'name-taken';
    this.#run(
      'INSERT OR REPLACE INTO mail_users VALUES (?, ?, ?, ?)',
      accountKey,
      name,
      publicKey,
      fingerprint,
    );
    return 'claimed';
  }

  #applyRetire(accountKey: Uint8Array): void {
    const name = this.of(accountKey)?.name;
    if (name === undefined || this.named(name)) return;
    this.#run('INSERT OR REPLACE INTO mail_retired VALUES (?, ?)', hashOf(name), hashOf(name, accountKey));
    this.#run('DELETE FROM mail_users WHERE account_key = ?', accountKey);
    this.#run('DELETE FROM mail_sends WHERE account_key = ?', accountKey);
  }

  #applyCharges(day: number, charges: readonly InHex<Charge>[]): boolean {
    const spent = this.#database
      .prepare<[Uint8Array, number], number>(
        'SELECT recipients FROM mail_sends WHERE account_key = ? AND day >= ?',
      )
      .pluck();
    const totals = charges.map(({ accountKey, recipients, limit }) => {
      const key = Buffer.from(accountKey, 'hex');
      const total = Math.max(0, (spent.get(key, day) ?? 0) + recipients);
      return { key, total, fits: recipients <= 0 || total <= limit };
    });
    if (!totals.every(({ fits }) => fits)) return false;
    for (const { key, total } of totals) {
      this.#run(
        `INSERT INTO mail_sends VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET day = max(day, excluded.day), recipients = excluded.recipients`,
        key,
        day,
        total,
      );
    }
    return true;
  }

  #run(sql: string, ...values: unknown[]): void {
    this.#database.prepare(sql).run(...values);
  }
}
