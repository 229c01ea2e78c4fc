/** All that messaging keeps on the server. Each change goes through the journal, so every node has the same. */
import { ByteReader, pack, u32, u48 } from '@sotto/shared/bytes';
import { KNOCK_BYTES, TUPLE_BYTES } from '@sotto/shared/messages/plan';
import { chunks } from '@sotto/shared/wire/formats';
import type { Database } from '../storage/database.ts';
import { type Journal, MAX_CHANGE_BYTES } from '../storage/journal.ts';
import { Backlog, type Entry } from './backlog.ts';
import { Directory, type Listings } from './directory.ts';
import { Knocks, writeEntry } from './knocks.ts';

export interface Holder {
  readonly slot: number;
  readonly generation: number;
}

export interface PostStoreOptions {
  readonly database: Database;
  readonly journal: Journal;
  readonly maxSlots: number;
  readonly listings?: Listings | undefined;
  now(): number;
  /** Gets every node's deposits, even if they then can't be stored. */
  deposited(entries: readonly Entry[]): void;
}

const ENTRY_HEADER_BYTES = 10;
const MAX_EXPIRED_AT_ONCE = 1024;

type Submit<Result> = (change: Uint8Array) => Promise<Result>;

export class PostStore {
  readonly backlog: Backlog;
  readonly knocks: Knocks;
  readonly directory: Directory;
  readonly #options: PostStoreOptions;
  readonly #taken: Set<number>;
  #slots: number;
  readonly #submit: {
    readonly enter: Submit<Holder | undefined>;
    readonly claim: Submit<boolean>;
  } & Record<'deposit' | 'knock' | 'expire' | 'erase', Submit<void>>;

  constructor(options: PostStoreOptions) {
    const { database, journal } = options;
    this.#options = options;
    this.backlog = new Backlog(database);
    this.knocks = new Knocks(database);
    this.directory = new Directory(database, options.listings);
    const taken = database.prepare<[], number>('SELECT slot FROM slots ORDER BY slot').pluck().all();
    this.#taken = new Set(taken);
    this.#slots = (taken.at(-1) ?? -1) + 1;
    const register = <Result>(kind: string, apply: (input: ByteReader) => Result): Submit<Result> =>
      journal.register(`messages.${kind}`, (change) => apply(new ByteReader(change)));
    this.#submit = {
      enter: register('enter', (input) => this.#enter(input.bytes(32), input.u48())),
      deposit: register('deposit', (input) => {
        const entries = this.#entries(input, TUPLE_BYTES);
        options.deposited(entries);
        this.backlog.add(entries, options.now());
      }),
      knock: register('knock', (input) => this.knocks.add(this.#entries(input, KNOCK_BYTES))),
      claim: register('claim', (input) => this.#claim(input.u32(), input.rest())),
      expire: register('expire', (input) => this.#expire(input.u48(), chunks(input.rest(), 4))),
      erase: register('erase', (input) => this.#erase(input.bytes(32))),
    };
  }

  /** One more than the highest slot that has been given out. */
  get slots(): number {
    return this.#slots;
  }

  /** How many accounts have a slot. */
  get taken(): number {
    return this.#taken.size;
  }

  /** Absent if the account has no slot. */
  generationOf(accountKey: Uint8Array): number | undefined {
    return this.#find(accountKey)?.generation;
  }

  /** Gives an account its slot, and records a newer generation. Resolves with nothing if no slot is free. */
  async enter(accountKey: Uint8Array, generation: number): Promise<Holder | undefined> {
    const known = this.#find(accountKey);
    return known && known.generation >= generation
      ? known
      : this.#submit.enter(pack([accountKey, u48(generation)]));
  }

  /** There must be at most one entry for each slot. */
  async add(kind: 'deposit' | 'knock', entries: readonly Entry[]): Promise<void> {
    const most = Math.floor(MAX_CHANGE_BYTES / (ENTRY_HEADER_BYTES + TUPLE_BYTES));
    const changes = Array.from({ length: Math.ceil(entries.length / most) }, (_, part) =>
      pack(entries.slice(part * most, (part + 1) * most).map(writeEntry)),
    );
    await Promise.all(changes.map(this.#submit[kind]));
  }

  /** Resolves with false if the handle is another's. An empty card gives up the slot's handle. */
  async claim(slot: number, card: Uint8Array): Promise<boolean> {
    return this.directory.holds(slot, card) || this.#submit.claim(pack([u32(slot), card]));
  }

  /** Deletes tuples and knocks from before `timeMs`, for a bounded number of accounts at each call. */
  async expire(timeMs: number): Promise<void> {
    const slots = [...new Set([...this.backlog.olderThan(timeMs), ...this.knocks.olderThan(timeMs)])];
    if (slots.length > 0)
      await this.#submit.expire(pack([u48(timeMs), ...slots.slice(0, MAX_EXPIRED_AT_ONCE).map(u32)]));
  }

  erase(accountKey: Uint8Array): Promise<void> {
    return this.#submit.erase(accountKey);
  }

  #find(accountKey: Uint8Array): Holder | undefined {
    const { database } = this.#options;
    return database
      .prepare<[Uint8Array], Holder>('SELECT slot, generation FROM slots WHERE account_key = ?')
      .get(accountKey);
  }

  #enter(accountKey: Uint8Array, generation: number): Holder | undefined {
    const known = this.#find(accountKey);
    if (known && known.generation >= generation) return known;
    const slot = known?.slot ?? this.#lowestFree();
    if (slot >= this.#options.maxSlots) return undefined;
    this.#options.database.prepare('REPLACE INTO slots VALUES (?, ?, ?)').run(slot, accountKey, generation);
    this.#taken.add(slot);
    this.#slots = Math.max(this.#slots, slot + 1);
    return { slot, generation };
  }

  #lowestFree(): number {
    let slot = this.#taken.size === this.#slots ? this.#slots : 0;
    while (this.#taken.has(slot)) slot++;
    return slot;
  }

  /** An account may have been erased since they were sent. */
  #entries(input: ByteReader, bytes: number): Entry[] {
    return chunks(input.rest(), ENTRY_HEADER_BYTES + bytes)
      .map((chunk) => new ByteReader(chunk))
      .map((entry) => ({ slot: entry.u32(), timeMs: entry.u48(), bytes: entry.rest() }))
      .filter(({ slot }) => this.#taken.has(slot));
  }

  #claim(slot: number, card: Uint8Array): boolean {
    if (card.length > 0) return this.#taken.has(slot) && this.directory.claim(slot, card);
    this.directory.drop(slot)();
    return true;
  }

  #expire(timeMs: number, encoded: readonly Uint8Array[]): void {
    const slots = encoded.map((slot) => new ByteReader(slot).u32());
    this.#commit(() => [this.backlog.drop(slots, timeMs), this.knocks.drop(slots, timeMs)]);
  }

  #erase(accountKey: Uint8Array): void {
    const slot = this.#find(accountKey)?.slot;
    if (slot === undefined) return;
    const all = Number.MAX_SAFE_INTEGER;
    this.#commit(() => {
      this.#options.database.prepare('DELETE FROM slots WHERE slot = ?').run(slot);
      return [this.backlog.drop([slot], all), this.knocks.drop([slot], all), this.directory.drop(slot)];
    });
    this.#taken.delete(slot);
  }

  /** Memory changes only once the database has. */
  #commit(change: () => (() => void)[]): void {
    for (const forget of this.#options.database.transaction(change)()) forget();
  }
}
