/** Runs statements, each prepared once, and keeps memory in step with the transaction around them. */
import type { Statement } from 'better-sqlite3';
import type { Database } from '../storage/database.ts';

export class Sql {
  readonly #statements = new Map<string, Statement>();
  #effects: (() => void)[] = [];

  constructor(private readonly database: Database) {}

  run(text: string, ...values: unknown[]): void {
    this.#prepared(text).run(...values);
  }

  get<Row>(text: string, ...values: unknown[]): Row | undefined {
    return this.#prepared(text).get(...values) as Row | undefined;
  }

  all<Row>(text: string, ...values: unknown[]): Row[] {
    return this.#prepared(text).all(...values) as Row[];
  }

  iterate<Row>(text: string, ...values: unknown[]): Iterable<Row> {
    return this.#prepared(text).iterate(...values) as Iterable<Row>;
  }

  /** Memory changes only once the database has: what `work` hands to `afterwards` runs if it succeeds. */
  transaction<Result>(work: () => Result): Result {
    this.#effects = [];
    const result = this.database.transaction(work)();
    for (const effect of this.#effects.splice(0)) effect();
    return result;
  }

  afterwards(effect: () => void): void {
    this.#effects.push(effect);
  }

  #prepared(text: string): Statement {
    const statement = this.#statements.get(text) ?? this.database.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  }
}
