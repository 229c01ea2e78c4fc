/** Seeded choices. The same name gives the same choices on every machine. */
import { type Cipher, createCipheriv, createHash } from 'node:crypto';

export class Random {
  readonly #stream: Cipher;

  constructor(name: string) {
    this.#stream = createCipheriv(
      'aes-256-ctr',
      createHash('sha256').update(name).digest(),
      Buffer.alloc(16),
    );
  }

  bytes(length: number): Buffer {
    return this.#stream.update(Buffer.alloc(length));
  }

  below(bound: number): number {
    return Math.floor((this.bytes(4).readUInt32BE() / 2 ** 32) * bound);
  }

  /** From 1 to `most`, with each order of magnitude as likely as the next. */
  size(most: number): number {
    return 1 + this.below(Math.min(most, 2 ** this.below(2 + Math.floor(Math.log2(most)))));
  }

  chance(share: number): boolean {
    return this.below(1000) < share * 1000;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}
