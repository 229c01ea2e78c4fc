/** The codes that have been sent, and the limits on sending and guessing them. The journal counts both for all nodes. */

import { createHmac, randomInt } from 'node:crypto';
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { kindOf } from '@sotto/shared/discovery/books/identifier';
import {
  CODE_DIGITS,
  CODE_MINUTES,
  MAX_CODES_PER_ACCOUNT,
  MAX_CODES_PER_IDENTIFIER,
  MAX_TRIES_PER_CODE,
  RESEND_SECONDS,
} from '@sotto/shared/discovery/verification';
import { derive } from '@sotto/shared/keys';
import { toHex } from '../../hex.ts';
import type { Database } from '../../storage/database.ts';
import type { Journal } from '../../storage/journal.ts';
import { registerJson } from '../../storage/json-changes.ts';

/** Keys and hashes are in hex. */
interface Attempt {
  readonly account: string;
  readonly identifierMac: string;
  readonly codeMac: string;
  readonly nowMs: number;
}

interface Sending extends Attempt {
  readonly kind: string;
  /** Of this kind, from the whole server. It travels with the change, since nodes may be set differently. */
  readonly mostPerDay: number;
}

type Obstacle = 'too-soon' | 'too-many-codes' | 'server-limit';
type Verdict = 'right' | 'wrong-code' | 'no-code';

const OWN = 'account_key = unhex(@account) AND identifier_mac = @identifierMac';

export class SentCodes {
  readonly #database: Database;
  readonly #secret: Uint8Array;
  readonly #send: (change: Sending) => Promise<Obstacle | undefined>;
  readonly #guess: (change: Attempt) => Promise<Verdict>;
  readonly #refund: (change: Attempt) => Promise<void>;
  readonly #spend: (change: Pick<Attempt, 'identifierMac'>) => Promise<void>;
  readonly #prune: (change: Pick<Attempt, 'nowMs'>) => Promise<void>;

  constructor(database: Database, journal: Journal) {
    this.#database = database;
    this.#secret = derive(
      database.prepare('SELECT private_key FROM server').pluck().get() as Buffer,
      'sent codes',
    );
    const run = (sql: string, values: object): void => void database.prepare(sql).run(values);

    const send = database.transaction((change: Sending) => {
      const obstacle = this.#obstacle(change);
      if (obstacle) return obstacle;
      run(`UPDATE sent_codes SET code_mac = NULL WHERE ${OWN}`, change);
      run(
        `INSERT INTO sent_codes (account_key, kind, identifier_mac, code_mac, time_ms)
         VALUES (unhex(@account), @kind, @identifierMac, @codeMac, @nowMs)`,
        change,
      );
      return undefined;
    });
    this.#send = registerJson(journal, 'verification.send', send);
    this.#guess = registerJson(journal, 'verification.guess', (change: Attempt): Verdict => {
      const live = this.#live(change);
      if (!live) return 'no-code';
      if (live.codeMac === change.codeMac) return 'right';
      run('UPDATE sent_codes SET wrong_tries = wrong_tries + 1 WHERE id = @id', live);
      return live.wrongTries + 1 < MAX_TRIES_PER_CODE ? 'wrong-code' : 'no-code';
    });
    // One that has been guessed at still counts, or a broken relay would allow guesses without end.
    this.#refund = registerJson(journal, 'verification.refund', (change: Attempt) =>
      run(`DELETE FROM sent_codes WHERE ${OWN} AND code_mac = @codeMac AND wrong_tries = 0`, change),
    );
    this.#spend = registerJson(journal, 'verification.spend', (change: object) =>
      run('UPDATE sent_codes SET code_mac = NULL WHERE identifier_mac = @identifierMac', change),
    );
    this.#prune = registerJson(journal, 'verification.prune', (change: object) =>
      run(`DELETE FROM sent_codes WHERE time_ms <= @nowMs - ${DAY_MS}`, change),
    );
  }

  /** Draws a code and records it. It replaces any that this account had for the identifier. */
  async issue(
    account: Uint8Array,
    identifier: string,
    nowMs: number,
    mostPerDay: number,
  ): Promise<{ readonly code: string } | Obstacle> {
    const code = String(randomInt(10 ** CODE_DIGITS)).padStart(CODE_DIGITS, '0');
    const change = {
      ...this.#attempt(account, identifier, code, nowMs),
      kind: kindOf(identifier),
      mostPerDay,
    };
    // What is plainly over a limit stays out of the journal.
    return this.#obstacle(change) ?? (await this.#send(change)) ?? { code };
  }

  /** For a code that certainly never left. */
  refund(account: Uint8Array, identifier: string, code: string): Promise<void> {
    return this.#refund(this.#attempt(account, identifier, code, 0));
  }

  /** A right code stays good until `spend`. */
  async guess(account: Uint8Array, identifier: string, code: string, nowMs: number): Promise<Verdict> {
    const attempt = this.#attempt(account, identifier, code, nowMs);
    return this.#live(attempt) ? this.#guess(attempt) : 'no-code';
  }

  /** Ends every account's code for the identifier, so that whoever had it before can't take it back. */
  spend(identifier: string): Promise<void> {
    return this.#spend({ identifierMac: this.#mac([identifier]) });
  }

  /** Forgets what no limit counts any more. */
  async prune(nowMs: number): Promise<void> {
    if (this.#count(`time_ms <= @nowMs - ${DAY_MS}`, { nowMs }) > 0) await this.#prune({ nowMs });
  }

  #mac(parts: readonly string[]): string {
    return createHmac('sha256', this.#secret).update(JSON.stringify(parts)).digest('hex');
  }

  #attempt(key: Uint8Array, identifier: string, code: string, nowMs: number): Attempt {
    const account = toHex(key);
    return {
      account,
      identifierMac: this.#mac([identifier]),
      codeMac: this.#mac([identifier, account, code]),
      nowMs,
    };
  }

  #count(condition: string, values: object): number {
    return this.#database
      .prepare(`SELECT count(*) FROM sent_codes WHERE ${condition}`)
      .pluck()
      .get(values) as number;
  }

  #obstacle(change: Sending): Obstacle | undefined {
    const today = (condition: string): number =>
      this.#count(`${condition} AND time_ms > @nowMs - ${DAY_MS}`, change);
    if (today(`${OWN} AND time_ms > @nowMs - ${RESEND_SECONDS * 1000}`) > 0) return 'too-soon';
    if (
      today('account_key = unhex(@account)') >= MAX_CODES_PER_ACCOUNT ||
      today('identifier_mac = @identifierMac') >= MAX_CODES_PER_IDENTIFIER
    )
      return 'too-many-codes';
    return today('kind = @kind') >= change.mostPerDay ? 'server-limit' : undefined;
  }

  #live(attempt: Attempt): { id: number; codeMac: string; wrongTries: number } | undefined {
    return this.#database
      .prepare<[Attempt], { id: number; codeMac: string; wrongTries: number }>(
        `SELECT id, code_mac AS codeMac, wrong_tries AS wrongTries FROM sent_codes
         WHERE ${OWN} AND code_mac IS NOT NULL AND wrong_tries < ${MAX_TRIES_PER_CODE}
           AND time_ms > @nowMs - ${CODE_MINUTES * 60_000}`,
      )
      .get(attempt);
  }
}
