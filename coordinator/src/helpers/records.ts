/** What lasts of each account's helping: its credit, its bar, and which of its tokens are void. Keys are in hex. */
import type { Statement } from 'better-sqlite3';
import type { Services } from '../services.ts';
import { registerJson } from '../storage/json-changes.ts';

/** In thousandths, as all credit is. It is about ten minutes of helping with calls. */
export const PRIORITY_PRICE = 600_000;
/** Priority, once paid for, holds this long, so that reconnecting costs nothing more. */
const PASS_MS = 600_000;
const ACCOUNTS_PER_CHANGE = 2048;

export interface HelperRecord {
  readonly credit: number;
  readonly barredUntilMs: number;
  readonly revokedUntilMs: number;
}

interface Until {
  readonly account: string;
  readonly untilMs: number;
}

export class Records {
  readonly #find: Statement<[Buffer], HelperRecord>;
  readonly #submitCredit: (amounts: [account: string, amount: number][]) => Promise<void>;
  readonly #submitBar: (change: Until) => Promise<void>;
  readonly #submitRevocation: (change: Until) => Promise<void>;
  /** Earned or spent here, and not yet in the database. */
  readonly #unsaved = new Map<string, number>();
  readonly #saving = new Map<string, number>();
  /** Oldest first. */
  readonly #passes = new Map<string, number>();
  /** Bars that hold here until the journal has them. */
  readonly #bars = new Map<string, number>();

  /** `restricted` is called on every node when an account has been barred, or has revoked tokens. */
  constructor(
    private readonly services: Pick<Services, 'database' | 'journal' | 'accounts' | 'now' | 'log'>,
    restricted: (account: string) => void,
  ) {
    const { database, journal, accounts } = services;
    this.#find = database.prepare(
      `SELECT credit, barred_until_ms AS barredUntilMs, revoked_until_ms AS revokedUntilMs
       FROM helper_accounts WHERE account_key = ?`,
    );
    const setter = (column: string, update: string): ((account: string, value: number) => void) => {
      const statement = database.prepare(
        `INSERT INTO helper_accounts (account_key, ${column}) VALUES (@key, max(0, @value))
         ON CONFLICT DO UPDATE SET ${column} = ${update}`,
      );
      return (account, value) => void statement.run({ key: Buffer.from(account, 'hex'), value });
    };
    const addCredit = setter('credit', 'max(0, credit + @value)');
    this.#submitCredit = registerJson(
      journal,
      'helpers.credit',
      database.transaction((amounts: [string, number][]) => {
        for (const [account, amount] of amounts)
          if (accounts.find(Buffer.from(account, 'hex')) !== undefined) addCredit(account, amount);
      }),
    );
    const restriction = (kind: string, column: string): ((change: Until) => Promise<void>) => {
      const raise = setter(column, `max(${column}, @value)`);
      return registerJson(journal, kind, ({ account, untilMs }: Until) => {
        raise(account, untilMs);
        // Later, so that the listener is no part of the change.
        queueMicrotask(() => restricted(account));
      });
    };
    this.#submitBar = restriction('helpers.bar', 'barred_until_ms');
    this.#submitRevocation = restriction('helpers.revoke', 'revoked_until_ms');
  }

  of(account: string): HelperRecord {
    const saved = this.#find.get(Buffer.from(account, 'hex'));
    const pending = (this.#unsaved.get(account) ?? 0) + (this.#saving.get(account) ?? 0);
    return {
      credit: Math.max(0, (saved?.credit ?? 0) + pending),
      barredUntilMs: Math.max(saved?.barredUntilMs ?? 0, this.#bars.get(account) ?? 0),
      revokedUntilMs: saved?.revokedUntilMs ?? 0,
    };
  }

  earn(account: string, amount: number): void {
    this.#unsaved.set(account, (this.#unsaved.get(account) ?? 0) + Math.round(amount));
  }

  /** Spends the price of priority, if the account has it and no pass. */
  claimPriority(account: string): boolean {
    const nowMs = this.services.now();
    for (const [holder, untilMs] of this.#passes) {
      if (untilMs > nowMs) break;
      this.#passes.delete(holder);
    }
    if (this.#passes.has(account)) return true;
    if (this.of(account).credit < PRIORITY_PRICE) return false;
    this.earn(account, -PRIORITY_PRICE);
    this.#passes.set(account, nowMs + PASS_MS);
    return true;
  }

  bar(account: string, untilMs: number): void {
    this.#bars.set(account, untilMs);
    void this.#submitBar({ account, untilMs })
      .catch((error: unknown) => this.services.log.warn({ err: error }, "a helper's bar could not be saved"))
      .finally(() => this.#bars.delete(account));
  }

  revoke(account: string, untilMs: number): Promise<void> {
    return this.#submitRevocation({ account, untilMs });
  }

  /** For a removed account, on every node. Its key can register again, so a revocation or a bar in force stays. */
  forget(account: string): void {
    const { database, now } = this.services;
    for (const held of [this.#unsaved, this.#passes]) held.delete(account);
    // Removals are announced late, so the server may have stopped.
    if (!database.open) return;
    const key = Buffer.from(account, 'hex');
    database.prepare('UPDATE helper_accounts SET credit = 0 WHERE account_key = ?').run(key);
    database
      .prepare(
        'DELETE FROM helper_accounts WHERE account_key = ? AND revoked_until_ms = 0 AND barred_until_ms <= ?',
      )
      .run(key, now());
  }

  /** A batch that fails is not sent again, as the journal may still apply it. */
  async save(): Promise<void> {
    if (this.#saving.size > 0) return;
    const amounts = [...this.#unsaved];
    this.#unsaved.clear();
    for (const [account, amount] of amounts) this.#saving.set(account, amount);
    const batches: Promise<void>[] = [];
    while (amounts.length > 0) {
      const batch = amounts.splice(0, ACCOUNTS_PER_CHANGE);
      batches.push(
        this.#submitCredit(batch)
          .catch((error: unknown) =>
            this.services.log.warn({ err: error }, "helpers' credit could not be saved"),
          )
          .finally(() => {
            for (const [account] of batch) this.#saving.delete(account);
          }),
      );
    }
    await Promise.all(batches);
  }
}
