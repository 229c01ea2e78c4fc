/** The cards of those who have a handle: in SQLite, and laid out in buckets for private reads. */
import { createHash, randomBytes, randomFillSync } from 'node:crypto';
import { SALT_BYTES } from '@sotto/shared/messages/frames';
import { CARD_BYTES, CARD_ID_BYTES, type DirectoryShape, isMatchId } from '@sotto/shared/messages/plan';
import type { Database } from '../storage/database.ts';

const MEAN_CARDS = 8;
/** Chance almost never fills a bucket past this. Crafted ids can, until the salt is changed. */
const MAX_CARDS = 32;

/** Contact discovery's cards. They share the buckets with those of handles, so that one read serves for both. */
export interface Listings {
  /** It differs whenever `cards` would. */
  readonly revision: string;
  cards(): Iterable<Uint8Array>;
  /** An empty listing withdraws the account's cards. */
  set(accountKey: Uint8Array, listing: Uint8Array): Promise<void>;
}

export class Directory {
  readonly #database: Database;
  readonly #listings: Listings | undefined;
  readonly #cards = new Map<number, Uint8Array>();
  #hashes = new WeakMap<Uint8Array, number>();
  #salt: Uint8Array = randomBytes(SALT_BYTES);
  #revision = 0;

  constructor(database: Database, listings?: Listings) {
    this.#database = database;
    this.#listings = listings;
    const all = database.prepare<[], { slot: number; card: Uint8Array }>('SELECT slot, card FROM cards');
    for (const { slot, card } of all.iterate()) this.#cards.set(slot, card);
    for (const card of this.#all()) this.#hash(card);
  }

  /** It differs after each change. */
  get revision(): string {
    return `${this.#revision}/${this.#listings?.revision}`;
  }

  holds(slot: number, card: Uint8Array): boolean {
    return Buffer.compare(this.#cards.get(slot) ?? new Uint8Array(), card) === 0;
  }

  /** Replaces the slot's card. If the handle is another's, it returns false and changes nothing. */
  claim(slot: number, card: Uint8Array): boolean {
    const id = card.subarray(0, CARD_ID_BYTES);
    if (isMatchId(id)) return false;
    const holder = this.#database.prepare('SELECT slot FROM cards WHERE id = ?').pluck().get(id);
    if (holder !== undefined && holder !== slot) return false;
    this.#database.prepare('REPLACE INTO cards (slot, id, card) VALUES (?, ?, ?)').run(slot, id, card);
    this.#cards.set(slot, new Uint8Array(card));
    this.#revision++;
    return true;
  }

  /** As `Backlog.drop`. */
  drop(slot: number): () => void {
    this.#database.prepare('DELETE FROM cards WHERE slot = ?').run(slot);
    return () => {
      if (this.#cards.delete(slot)) this.#revision++;
    };
  }

  /** Empty places are random bytes. */
  layOut(): { shape: DirectoryShape; records: Uint8Array } {
    const all = this.#all();
    const buckets = Array.from({ length: Math.ceil(all.length / MEAN_CARDS) || 1 }, (): Uint8Array[] => []);
    for (const card of all) buckets[this.#hash(card) % buckets.length]?.push(card);
    const cards = buckets.reduce((most, { length }) => Math.max(most, length), 1);
    if (cards > MAX_CARDS) {
      this.#salt = randomBytes(SALT_BYTES);
      this.#hashes = new WeakMap();
      return this.layOut();
    }
    const records = randomFillSync(new Uint8Array(buckets.length * cards * CARD_BYTES));
    for (const [index, bucket] of buckets.entries()) {
      for (const [place, card] of bucket.entries()) records.set(card, (index * cards + place) * CARD_BYTES);
    }
    return { shape: { buckets: buckets.length, cards, salt: this.#salt }, records };
  }

  #all(): Uint8Array[] {
    return [...this.#cards.values(), ...(this.#listings?.cards() ?? [])];
  }

  /** Clients work out the same in `bucketOf`. */
  #hash(card: Uint8Array): number {
    const hash =
      this.#hashes.get(card) ??
      createHash('sha256').update(this.#salt).update(card.subarray(0, CARD_ID_BYTES)).digest().readUInt32BE();
    this.#hashes.set(card, hash);
    return hash;
  }
}
