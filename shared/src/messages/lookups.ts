/** Handles that the user is looking for. Each waits for a standing read of the directory, and takes the cover's place. */
import { Refusal } from '../errors.ts';
import { type Address, bucketOf, type Card, findCard } from './cards.ts';
import type { DirectoryShape } from './plan.ts';

const MAX_WAITING = 8;

interface Lookup {
  readonly address: Address;
  resolve(card: Card | undefined): void;
  reject(error: Error): void;
}

export class Lookups {
  #waiting: Lookup[] = [];

  find(address: Address): Promise<Card | undefined> {
    if (this.#waiting.length >= MAX_WAITING)
      throw new Refusal('Sotto is still looking up other handles. Try again in a minute.');
    return new Promise((resolve, reject) => this.#waiting.push({ address, resolve, reject }));
  }

  /** A lookup stays in line until a read for it is answered. */
  next(shape: DirectoryShape): { readonly bucket: number; take(cards: Uint8Array): void } | undefined {
    const [first] = this.#waiting;
    if (!first) return undefined;
    const bucket = bucketOf(first.address, shape);
    return {
      bucket,
      take: (cards) => {
        const served = this.#waiting.filter(({ address }) => bucketOf(address, shape) === bucket);
        this.#waiting = this.#waiting.filter((lookup) => !served.includes(lookup));
        for (const { address, resolve } of served) resolve(findCard(address, cards));
      },
    };
  }

  abandon(): void {
    for (const { reject } of this.#waiting.splice(0))
      reject(new Refusal('You are not online. Go online to look up a handle.'));
  }
}
