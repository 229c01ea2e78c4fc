/** The directory itself: it has the worker compute each identifier's value, and the journal store the two. */
import { randomBytes } from 'node:crypto';
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { MAX_IDENTIFIER_BYTES, PRF_SEED_BYTES, type PrfSuite } from '@sotto/shared/discovery/prf';
import type { Standing } from '@sotto/shared/discovery/view';
import type { Database } from '../storage/database.ts';
import type { Journal } from '../storage/journal.ts';
import { DISCOVERY_DEFAULTS } from './config.ts';
import type { Directory, Imported, Listed, Outcome } from './directory.ts';
import { Entries, type Way } from './entries.ts';
import { type Epoch, Epochs } from './epochs.ts';
import { PrfWorker } from './prf-worker.ts';
import { Quotas } from './quotas.ts';
import { Sql } from './sql.ts';

/** In one change. Applying it holds the event loop for about 10 ms. */
const ENTRIES_AT_ONCE = 512;

export interface RegisterOptions {
  readonly database: Database;
  readonly journal: Journal;
  /** For new keys. Without it they are of the present key's suite. */
  readonly suite?: PrfSuite | undefined;
  now(): number;
}

function checked(identifier: string): string {
  const bytes = Buffer.byteLength(identifier);
  if (bytes >= 1 && bytes <= MAX_IDENTIFIER_BYTES) return identifier;
  throw new RangeError(`An identifier must have from 1 to ${MAX_IDENTIFIER_BYTES} bytes, not ${bytes}`);
}

function* inParts<T>(all: readonly T[]): Generator<T[]> {
  for (let at = 0; at < all.length; at += ENTRIES_AT_ONCE) yield all.slice(at, at + ENTRIES_AT_ONCE);
}

export class Register implements Directory {
  readonly epochs: Epochs;
  readonly quotas: Quotas;
  readonly entries: Entries;
  readonly worker = new PrfWorker();
  readonly #options: RegisterOptions;
  #rotating: Promise<void> | undefined;
  /** How far the next key had got at the last upkeep. */
  #seen: Epoch | undefined;
  #suiteChecked = false;

  constructor(options: RegisterOptions) {
    const sql = new Sql(options.database);
    this.#options = options;
    this.epochs = new Epochs(sql, options.journal);
    this.quotas = new Quotas(sql, options.journal);
    this.entries = new Entries(sql, options.journal, this.epochs, this.quotas);
  }

  /** The epoch that serves. The first is made here. */
  async current(): Promise<Epoch> {
    while (!this.epochs.current) await this.#begin();
    return this.epochs.current;
  }

  async register(account: Uint8Array, identifier: string, findable = true): Promise<Outcome> {
    const [outcome] = await this.#add(findable ? 'proved' : 'hidden', [
      { identifier: checked(identifier), account },
    ]);
    return outcome as Outcome;
  }

  async remove(account: Uint8Array, identifier?: string): Promise<number> {
    return this.entries.remove(account, identifier === undefined ? undefined : checked(identifier));
  }

  async import(entries: readonly Imported[]): Promise<Outcome[]> {
    for (const { identifier } of entries) checked(identifier);
    const outcomes: Outcome[] = [];
    for (const part of inParts(entries)) outcomes.push(...(await this.#add('imported', part)));
    return outcomes;
  }

  async withdraw(identifiers: readonly string[]): Promise<number> {
    let removed = 0;
    for (const part of inParts(identifiers.map(checked))) {
      removed += await this.entries.withdraw(part);
      // A journal of one's own never waits, so nothing else would get a turn.
      await new Promise(setImmediate);
    }
    return removed;
  }

  listedFor(account: Uint8Array): Listed[] {
    return this.entries.listedFor(account);
  }

  standingOf(account: Uint8Array): Standing {
    return this.quotas.standingOf(account);
  }

  /** If a change of key is under way, this finishes that one. */
  rotate(): Promise<void> {
    this.#rotating ??= this.#rotate().finally(() => {
      this.#rotating = undefined;
    });
    return this.#rotating;
  }

  /** Call it now and then. It changes a key that is old or of another suite, and takes over a change that has stalled. */
  async keepUp(rotateDays: number): Promise<void> {
    const { suite, now } = this.#options;
    await this.quotas.sweep(now());
    const { current, next } = this.epochs;
    const stalled = next !== undefined && next === this.#seen;
    this.#seen = next;
    if (stalled) return this.rotate();
    if (next || !current) return;
    // Only once, so that nodes which disagree don't take turns for ever.
    const unsuited = !this.#suiteChecked && current.suite !== (suite ?? current.suite);
    this.#suiteChecked = true;
    if (unsuited || (rotateDays > 0 && now() >= current.epoch * 1000 + rotateDays * DAY_MS))
      await this.rotate();
  }

  close(): Promise<void> {
    return this.worker.close();
  }

  #begin(): Promise<void> {
    const { suite = this.epochs.current?.suite ?? DISCOVERY_DEFAULTS.suite, now } = this.#options;
    return this.epochs.begin(suite, randomBytes(PRF_SEED_BYTES), now());
  }

  async #rotate(): Promise<void> {
    const { epochs, worker } = this;
    if (!epochs.next) await this.#begin();
    for (let next = epochs.next; next; next = epochs.next) {
      const rows = epochs.unfilled(next, ENTRIES_AT_ONCE);
      const identifiers = rows.map(({ identifier }) => identifier);
      await epochs.fill(next, rows, await worker.evaluate(next, identifiers));
    }
  }

  async #add(way: Way, entries: readonly Imported[]): Promise<Outcome[]> {
    const identifiers = entries.map(({ identifier }) => identifier);
    for (;;) {
      const key = await this.current();
      const values = await this.worker.evaluate(key, identifiers);
      const additions = entries.map((entry, index) => ({ ...entry, value: values[index] as Uint8Array }));
      const outcomes = await this.entries.add(key.epoch, way, additions);
      if (outcomes) return outcomes;
    }
  }
}
