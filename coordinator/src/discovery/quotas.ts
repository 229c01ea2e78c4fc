/**
 * Who may look contacts up, and how many more. A quota is kept as the time at which it will be full again. It follows
 * the identifier that earned it, or proving one number on account after account would give any number of lookups.
 */
import { createHash } from 'node:crypto';
import { ByteReader, pack, u48 } from '@sotto/shared/bytes';
import { DAY_MS } from '@sotto/shared/contacts/chain';
import type { Quota, Standing } from '@sotto/shared/discovery/view';
import type { Journal } from '../storage/journal.ts';
import type { DiscoveryConfig } from './config.ts';
import type { Sql } from './sql.ts';

type Rate = Pick<DiscoveryConfig, 'quota' | 'refillPerDay'>;

const digestOf = (identifier: string): Uint8Array =>
  createHash('sha256').update(identifier).digest().subarray(0, 16);
const costMs = ({ refillPerDay }: Rate): number => Math.ceil(DAY_MS / refillPerDay);

export class Quotas {
  readonly #sql: Sql;
  readonly #spend: (change: Uint8Array) => Promise<boolean>;
  readonly #sweep: (change: Uint8Array) => Promise<void>;

  constructor(sql: Sql, journal: Journal) {
    this.#sql = sql;
    this.#spend = journal.register('discovery.spend', (change) => {
      const input = new ByteReader(change);
      const [account, nowMs, priceMs, burstMs] = [input.bytes(32), input.u48(), input.u48(), input.u48()];
      const fullMs = Math.max(nowMs, this.#fullMs(account)) + priceMs;
      if (fullMs - nowMs > burstMs || this.standingOf(account) === 'none') return false;
      this.#owe(account, fullMs);
      return true;
    });
    this.#sweep = journal.register('discovery.sweep', (change) =>
      sql.run(
        'DELETE FROM discovery_proofs WHERE account_key IS NULL AND full_ms <= ?',
        new ByteReader(change).u48(),
      ),
    );
  }

  standingOf(account: Uint8Array): Standing {
    const found = this.#sql.get<{ invited: number; verified: number }>(
      `SELECT code_id IS NOT NULL AS invited,
         EXISTS (SELECT 1 FROM discovery_proofs WHERE account_key = public_key)
           OR EXISTS (SELECT 1 FROM discovery_entries WHERE account_key = public_key) AS verified
       FROM accounts WHERE public_key = ?`,
      account,
    );
    if (found?.verified) return 'verified';
    return found?.invited ? 'invited' : 'none';
  }

  quotaOf(account: Uint8Array, rate: Rate, nowMs: number): Quota {
    const owed = Math.ceil(Math.max(0, this.#fullMs(account) - nowMs) / costMs(rate));
    const left = this.standingOf(account) === 'none' ? 0 : Math.max(0, rate.quota - owed);
    return { left, most: rate.quota, perDay: rate.refillPerDay };
  }

  /** Resolves with false, having spent nothing, if less is left. The journal decides, so two nodes can't both spend the last. */
  async spend(account: Uint8Array, count: number, rate: Rate, nowMs: number): Promise<boolean> {
    // What is bound to fail stays out of the journal.
    if (this.quotaOf(account, rate, nowMs).left < count) return false;
    const times = [Math.floor(nowMs), count * costMs(rate), rate.quota * costMs(rate)];
    return this.#spend(pack([account, ...times.map(u48)]));
  }

  /** Forgets deleted accounts' debts that have run out. */
  async sweep(nowMs: number): Promise<void> {
    if (this.#sql.get('SELECT 1 FROM discovery_proofs WHERE account_key IS NULL AND full_ms <= ?', nowMs))
      await this.#sweep(pack([u48(Math.floor(nowMs))]));
  }

  /** Whether a living account has proved it. */
  isProved(identifier: string): boolean {
    const query = 'SELECT 1 FROM discovery_proofs WHERE digest = ? AND account_key IS NOT NULL';
    return this.#sql.get(query, digestOf(identifier)) !== undefined;
  }

  /** Belongs inside a change of the journal. The account takes over the proof, and its last holder's debt. */
  prove(account: Uint8Array, identifier: string): void {
    const digest = digestOf(identifier);
    const last = this.#sql.get<{ holder: Uint8Array | null; fullMs: number | null }>(
      'SELECT account_key AS holder, full_ms AS fullMs FROM discovery_proofs WHERE digest = ?',
      digest,
    );
    const inheritedMs = last?.holder ? this.#fullMs(last.holder) : (last?.fullMs ?? 0);
    if (inheritedMs > this.#fullMs(account)) this.#owe(account, inheritedMs);
    this.#sql.run('REPLACE INTO discovery_proofs VALUES (?, ?, NULL)', digest, account);
  }

  /** Likewise. */
  erase(account: Uint8Array): void {
    const orphan = 'UPDATE discovery_proofs SET account_key = NULL, full_ms = ? WHERE account_key = ?';
    this.#sql.run(orphan, this.#fullMs(account), account);
    this.#sql.run('DELETE FROM discovery_quotas WHERE account_key = ?', account);
  }

  #fullMs(account: Uint8Array): number {
    const query = 'SELECT full_ms AS fullMs FROM discovery_quotas WHERE account_key = ?';
    return this.#sql.get<{ fullMs: number }>(query, account)?.fullMs ?? 0;
  }

  #owe(account: Uint8Array, fullMs: number): void {
    this.#sql.run('REPLACE INTO discovery_quotas VALUES (?, ?)', account, fullMs);
  }
}
