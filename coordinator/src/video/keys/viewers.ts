/** Who may read content keys, and how many each has read today. Every node of a cluster keeps the same counts. */
import { toHex } from '../../hex.ts';
import type { Database } from '../../storage/database.ts';
import { type Journal, localJournal } from '../../storage/journal.ts';
import { registerJson } from '../../storage/json-changes.ts';

/** Keys are in hex, in every change. */
interface Spending {
  readonly key: string;
  readonly day: number;
  readonly limit: number;
}

export class Viewers {
  /** The operator's word on one account, which holds whatever `--viewers` says. */
  readonly decide: (change: { readonly key: string; readonly entitled: boolean }) => Promise<void>;
  readonly #database: Database;
  readonly #spend: (change: Spending) => Promise<boolean>;
  readonly #forget: (change: Omit<Spending, 'limit'>) => Promise<void>;

  constructor(database: Database, journal: Journal = localJournal) {
    this.#database = database;
    const run = (sql: string, ...values: unknown[]): void => void database.prepare(sql).run(...values);
    const forgetBefore = (day: number): void => run('DELETE FROM video_key_reads WHERE day < ?', day);

    this.decide = registerJson(journal, 'video.decide', ({ key, entitled }) =>
      run('REPLACE INTO video_viewers VALUES (?, ?)', Buffer.from(key, 'hex'), Number(entitled)),
    );
    const spend = database.transaction(({ key, day, limit }: Spending): boolean => {
      const reads = this.readsOn(day, Buffer.from(key, 'hex'));
      if (reads >= limit) return false;
      // Yesterday's stay, for a node whose clock is still there.
      forgetBefore(day - 1);
      run('REPLACE INTO video_key_reads VALUES (?, ?, ?)', day, Buffer.from(key, 'hex'), reads + 1);
      return true;
    });
    this.#spend = registerJson(journal, 'video.spend', spend);
    const forget = database.transaction(({ key, day }: Omit<Spending, 'limit'>) => {
      run('DELETE FROM video_viewers WHERE account_key = ? AND entitled', Buffer.from(key, 'hex'));
      run('DELETE FROM video_key_reads WHERE account_key = ? AND day < ?', Buffer.from(key, 'hex'), day);
    });
    this.#forget = registerJson(journal, 'video.forget', forget);
  }

  /** Gives nothing if the operator has not spoken. */
  decisionOn(accountKey: Uint8Array): boolean | undefined {
    const sql = 'SELECT entitled FROM video_viewers WHERE account_key = ?';
    const entitled = this.#database.prepare(sql).pluck().get(accountKey);
    return entitled === undefined ? undefined : entitled === 1;
  }

  readsOn(day: number, accountKey: Uint8Array): number {
    const sql = 'SELECT reads FROM video_key_reads WHERE day = ? AND account_key = ?';
    return this.#database.prepare<unknown[], number>(sql).pluck().get(day, accountKey) ?? 0;
  }

  /** Counts one read, unless the day's `limit` is reached. It is durable before this resolves. */
  spend(accountKey: Uint8Array, day: number, limit: number): Promise<boolean> {
    return this.#spend({ key: toHex(accountKey), day, limit });
  }

  /** For a deleted account. A revocation stays, as does today's count. */
  forget(accountKey: Uint8Array, day: number): Promise<void> {
    return this.#forget({ key: toHex(accountKey), day });
  }
}
