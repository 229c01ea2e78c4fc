/** A clock that jumps from one event to the next, and a seeded source of chance. */

interface Timer {
  atMs: number;
  fire: (() => unknown) | undefined;
}

export class VirtualTime {
  #nowMs: number;
  /** Latest first. Timers for one moment fire in the order in which they were set. */
  readonly #timers: Timer[] = [];

  /** Time also stands still after each timer, until this settles. */
  settle: (() => Promise<void>) | undefined;

  constructor(startMs: number) {
    this.#nowMs = startMs;
  }

  get nowMs(): number {
    return this.#nowMs;
  }

  /** If `fire` returns a promise, time stands still until it settles. Returns a function that cancels it. */
  after(delayMs: number, fire: () => unknown): () => void {
    const timer: Timer = { atMs: this.#nowMs + delayMs, fire };
    this.#timers.splice(this.#timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer);
    return () => {
      timer.fire = undefined;
    };
  }

  every(periodMs: number, fire: () => unknown, firstMs = periodMs): () => void {
    const again = (): unknown => {
      cancel = this.after(periodMs, again);
      return fire();
    };
    let cancel = this.after(firstMs, again);
    return () => cancel();
  }

  async pass(ms: number): Promise<void> {
    const endMs = this.#nowMs + ms;
    await this.settle?.();
    while ((this.#timers.at(-1)?.atMs ?? Number.POSITIVE_INFINITY) <= endMs) {
      const timer = this.#timers.pop() as Timer;
      this.#nowMs = timer.atMs;
      await timer.fire?.();
      if (this.settle) await this.settle();
    }
    this.#nowMs = endMs;
  }

  /** Skips ahead. It is for when nothing is running, since timers keep their distance from now. */
  leap(ms: number): void {
    this.#nowMs += ms;
    for (const timer of this.#timers) timer.atMs += ms;
  }

  /** Returns how long it took. */
  async until(what: string, done: () => boolean, limitMs = 30_000): Promise<number> {
    const startMs = this.#nowMs;
    while (!done()) {
      if (this.#nowMs - startMs >= limitMs) throw new Error(`no ${what} within ${limitMs} ms`);
      await this.pass(20);
    }
    return this.#nowMs - startMs;
  }
}

/** Numbers from 0 to 1 that replay from their seed: a counter through a 32-bit integer hash. */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}
