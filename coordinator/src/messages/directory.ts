/** The cards of those who have a handle: in SQLite, and laid out in buckets for private reads. */
import { createHash, randomBytes, randomFillSync } from 'node:crypto';
import { SALT_BYTES } from '@sotto/shared/messages/frames';
import { CARD_BYTES, CARD_ID_BYTES, type DirectoryShape } from '@sotto/shared/messages/plan';
import type { Database } from '../storage/database.ts';

const MEAN_CARDS = 8;
/** Chance almost never fills a bucket past this. Crafted ids can, until the salt is changed. */
const MAX_CARDS = 32;

export class Directory {
  readonly #database: Database;
  readonly #cards = new Map<number, { readonly card: Uint8Array; hash: number }>();
  #salt: Uint8Array = randomBytes(SALT_BYTES);
  /** It grows with each change. */
  revision = 0;

  constructor(database: Database) {
    this.#database = database;
    const all = database.prepare<[], { slot: number; card: Uint8Array }>('SELECT slot, card FROM cards');
    for (const { slot, card } of all.iterate()) this.#cards.set(slot, { card, hash: this.#hash(card) });
  }

  holds(slot: number, card: Uint8Array): boolean {
    return Buffer.compare(this.#cards.get(slot)?.card ?? new Uint8Array(), card) === 0;
  }

  /** Replaces the slot's card. If the handle is another's, it returns false and changes nothing. */
  claim(slot: number, card: Uint8Array): boolean {
    const id = card.subarray(0, CARD_ID_BYTES);
    const holder = this.#database.prepare('SELECT slot FROM cards WHERE id = ?').pluck().get(id);
    if (holder !== undefined && holder !== slot) return false;
    this.#database.prepare('REPLACE INTO cards (slot, id, card) VALUES (?, ?, ?)').run(slot, id, card);
    this.#cards.set(slot, { card: new Uint8Array(card), hash: this.#hash(card) });
    this.revision++;
    return true;
  }

  /** As `Backlog.drop`. */
  drop(slot: number): () => void {
    this.#database.prepare('DELETE FROM cards WHERE slot = ?').run(slot);
    return () => {
      if (this.#cards.delete(slot)) this.revision++;
    };
  }

  /** Empty places are random bytes. */
  layOut(): { shape: DirectoryShape; records: Uint8Array } {
    const buckets = Array.from(
      { length: Math.ceil(this.#cards.size / MEAN_CARDS) || 1 },
      (): Uint8Array[] => [],
    );
    for (const { card, hash } of this.#cards.values()) buckets[hash % buckets.length]?.push(card);
    const cards = buckets.reduce((most, { length }) => Math.max(most, length), 1);
    if (cards > MAX_CARDS) {
      this.#salt = randomBytes(SALT_BYTES);
      for (const held of this.#cards.values()) held.hash = this.#hash(held.card);
      return this.layOut();
    }
    const records = randomFillSync(new Uint8Array(buckets.length * cards * CARD_BYTES));
    for (const [index, bucket] of buckets.entries()) {
      for (const [place, card] of bucket.entries()) records.set(card, (index * cards + place) * CARD_BYTES);
    }
    return { shape: { buckets: buckets.length, cards, salt: this.#salt }, records };
  }

  /** Clients work out the same in `bucketOf`. */
  #hash(card: Uint8Array): number {
    return createHash('sha256')
      .update(this.#salt)
      .update(card.subarray(0, CARD_ID_BYTES))
      .digest()
      .readUInt32BE();
  }
}
