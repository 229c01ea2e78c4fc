/** Cards that the user is looking for. Each waits for a standing read of the directory, and takes the cover's place. */
import { Refusal } from '../errors.ts';
import { type Address, bucketOf, type Card, findCard } from './cards.ts';
import type { DirectoryShape } from './plan.ts';

/** The user is waiting for the urgent ones, which go first. */
export const MAX_WAITING = { urgent: 8, background: 1024 } as const;

interface Lookup {
  readonly address: Address;
  readonly line: keyof typeof MAX_WAITING;
  resolve(card: Card | undefined): void;
  reject(error: Error): void;
}

export class Lookups {
  #waiting: Lookup[] = [];

  /** `pause` lets a call have the processor between two cards. */
  constructor(private readonly pause: () => Promise<void>) {}

  find(address: Address, line: Lookup['line'] = 'urgent'): Promise<Card | undefined> {
    if (this.#waiting.filter((lookup) => lookup.line === line).length >= MAX_WAITING[line])
      throw new Refusal('Sotto is still looking up other people. Try again in a minute.');
    return new Promise((resolve, reject) => this.#waiting.push({ address, line, resolve, reject }));
  }

  /** A lookup stays in line until a read for it is answered. */
  next(shape: DirectoryShape): { readonly bucket: number; take(cards: Uint8Array): void } | undefined {
    const first = this.#waiting.find(({ line }) => line === 'urgent') ?? this.#waiting[0];
    if (!first) return undefined;
    const bucket = bucketOf(first.address, shape);
    return {
      bucket,
      take: (cards) => {
        const served = new Set(this.#waiting.filter(({ address }) => bucketOf(address, shape) === bucket));
        this.#waiting = this.#waiting.filter((lookup) => !served.has(lookup));
        void this.#serve([...served], cards);
      },
    };
  }

  abandon(): void {
    for (const { reject } of this.#waiting.splice(0))
      reject(new Refusal('You are not online. Go online to look someone up.'));
  }

  async #serve(lookups: readonly Lookup[], cards: Uint8Array): Promise<void> {
    for (const [index, { address, resolve }] of lookups.entries()) {
      if (index > 0) await this.pause();
      resolve(findCard(address, cards));
    }
  }
}
