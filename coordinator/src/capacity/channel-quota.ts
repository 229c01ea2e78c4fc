/**
 * Rations data channels. One costs the server as much as eight clients on WebSockets, so a busy server takes the
 * newest back, and carries their voice by the WebSocket, before it refuses anyone.
 */

/** New channels are given only this far below the limit, so that its wavering doesn't take them straight back. */
const GRANT_SHARE = 0.9;

export class ChannelQuota {
  readonly #limit: () => number;
  /** Oldest first. */
  readonly #holders = new Set<() => void>();

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  get taken(): number {
    return this.#holders.size;
  }

  /** Returns the function that gives the channel back, or nothing if there is no room for one. */
  take(withdraw: () => void): (() => void) | undefined {
    if (this.#holders.size >= GRANT_SHARE * this.#limit()) return undefined;
    this.#holders.add(withdraw);
    return () => void this.#holders.delete(withdraw);
  }

  /** Call it when the limit may have fallen. */
  enforce(): void {
    if (this.#holders.size <= this.#limit()) return;
    for (const withdraw of [...this.#holders].slice(this.#limit())) {
      this.#holders.delete(withdraw);
      withdraw();
    }
  }
}
