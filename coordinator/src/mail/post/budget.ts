/** Bounds the mail that is held in memory on its way in, in all and for each sender. */

export const MAX_HELD_BYTES = 256 * 2 ** 20;
export const MAX_HELD_BYTES_EACH = 64 * 2 ** 20;

export interface Hold {
  /** False, with nothing taken, if there is no room. */
  take(bytes: number): boolean;
  /** Gives back all that was taken. It may be called twice. */
  release(): void;
}

export class MemoryBudget {
  readonly #held = new Map<string, number>();
  #total = 0;

  open(sender: string): Hold {
    let own = 0;
    const change = (bytes: number): void => {
      const held = (this.#held.get(sender) ?? 0) + bytes;
      if (held > 0) this.#held.set(sender, held);
      else this.#held.delete(sender);
      this.#total += bytes;
      own += bytes;
    };
    return {
      take: (bytes) => {
        const held = this.#held.get(sender) ?? 0;
        if (this.#total + bytes > MAX_HELD_BYTES || held + bytes > MAX_HELD_BYTES_EACH) return false;
        change(bytes);
        return true;
      },
      release: () => change(-own),
    };
  }
}
