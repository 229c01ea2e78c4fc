/**
 * Memory for standing queries, used again and again. Everyone replaces a query in the same tick, and taking fresh
 * pages for them all would cost several times as much as the copying.
 */
import type { EncryptedQuery } from './private-table.ts';

export class QueryMemory {
  readonly #spare: Uint8Array[] = [];

  /** The key and the selector share one buffer. */
  copy({ rows, key, selector }: EncryptedQuery): EncryptedQuery {
    const length = key.length + selector.length;
    const spare = this.#spare.pop();
    const bytes = spare?.length === length ? spare : new Uint8Array(length);
    bytes.set(key);
    bytes.set(selector, key.length);
    return { rows, key: bytes.subarray(0, key.length), selector: bytes.subarray(key.length) };
  }

  /** Takes back what `copy` made, which nobody may read any more. */
  recycle({ key }: EncryptedQuery): void {
    this.#spare.push(new Uint8Array(key.buffer));
  }

  /** Lets go of all but `most` spare buffers. */
  trim(most: number): void {
    this.#spare.splice(most);
  }
}
