/** Invitation codes. Only their hashes are kept, so neither a backup nor the journal gives one away. */
import { createHash } from 'node:crypto';
import type { Database } from './database.ts';
import type { Journal } from './journal.ts';
import { registerJson } from './json-changes.ts';

export interface NewCodes {
  readonly hashes: readonly string[];
  /** How many accounts each can make. */
  readonly uses: number;
  readonly expiresMs: number;
}

/** A code has 100 random bits, so it needs neither salt nor stretching. */
export const hashOf = (code: string): string => createHash('sha256').update(code).digest('hex');

/** What the operator calls a code. */
export const idOf = (hash: string): string => hash.slice(0, 12);

export class Codes {
  readonly create: (codes: NewCodes) => Promise<void>;
  /** Resolves with whether there was such a code. The accounts that it made stay. */
  readonly revoke: (id: string) => Promise<boolean>;
  readonly #database: Database;

  constructor(database: Database, journal: Journal) {
    this.#database = database;
    const insert = database.prepare(
      'INSERT INTO codes (id, hash, uses_left, expires_ms) VALUES (?, ?, ?, ?)',
    );
    const create = database.transaction(({ hashes, uses, expiresMs }: NewCodes) => {
      for (const hash of hashes) insert.run(idOf(hash), hash, uses, expiresMs);
    });
    this.create = registerJson(journal, 'codes.create', create);
    this.revoke = registerJson(
      journal,
      'codes.revoke',
      (id: string) => database.prepare('DELETE FROM codes WHERE id = ?').run(id).changes > 0,
    );
  }

  isLive(hash: string, nowMs: number): boolean {
    const live = 'SELECT 1 FROM codes WHERE hash = ? AND uses_left > 0 AND expires_ms > ?';
    return this.#database.prepare(live).get(hash, nowMs) !== undefined;
  }

  /** Takes one use of a live code, and returns its id. It belongs inside a change of the journal. */
  spend(hash: string, nowMs: number): string | undefined {
    if (!this.isLive(hash, nowMs)) return undefined;
    this.#database.prepare('UPDATE codes SET uses_left = uses_left - 1 WHERE hash = ?').run(hash);
    return idOf(hash);
  }
}
