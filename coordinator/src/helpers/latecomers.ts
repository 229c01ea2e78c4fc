/** Each account's recent lateness, which its new connections start with, so that reconnecting undoes nothing. */
import type { Conduct, Volunteer } from './volunteer.ts';

type Lateness = Pick<Conduct, 'lateness' | 'evictedUntilMs'>;

export class Latecomers {
  readonly #accounts = new Map<
    string,
    { readonly tables: Map<string, Lateness>; readonly untilMs: number }
  >();

  /** Call it after each late result. */
  note(volunteer: Volunteer, table: string, untilMs: number): void {
    const tables = this.#accounts.get(volunteer.account)?.tables ?? new Map<string, Lateness>();
    const { lateness, evictedUntilMs } = volunteer.conductIn(table);
    tables.set(table, {
      lateness,
      evictedUntilMs: Math.max(evictedUntilMs, tables.get(table)?.evictedUntilMs ?? 0),
    });
    this.#accounts.set(volunteer.account, { tables, untilMs });
  }

  passOn(newcomer: Volunteer): void {
    for (const [table, lateness] of this.#accounts.get(newcomer.account)?.tables ?? [])
      Object.assign(newcomer.conductIn(table), lateness);
  }

  expire(nowMs: number): void {
    for (const [account, { untilMs }] of this.#accounts) if (untilMs <= nowMs) this.#accounts.delete(account);
  }
}
