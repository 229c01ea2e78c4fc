/**
 * Who is online, over all services: each account takes one place, however many sockets it has. Nobody loses a place
 * when the limit falls. Accounts with priority may wait in line, and no newcomer passes them.
 */

/** The most accounts that wait at a full server. */
export const LINE_PLACES = 256;

export interface Place {
  /** False while the account waits in line. */
  readonly granted: boolean;
  /** Call it once. */
  release(): void;
}

export class Places {
  readonly #limit: () => number;
  /** How many connections each account has, whether it is online or in line. */
  readonly #connections = new Map<string, number>();
  /** In order of arrival. */
  readonly #line = new Set<string>();

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  get taken(): number {
    return this.#connections.size - this.#line.size;
  }

  get waiting(): number {
    return this.#line.size;
  }

  /**
   * Returns nothing if the server is full. A service whose clients can wait gives `claimPriority`, which is asked
   * only if that would help.
   */
  take(account: string, claimPriority?: () => boolean): Place | undefined {
    this.advance();
    const connections = this.#connections.get(account) ?? 0;
    if (this.#line.has(account) && !claimPriority) return undefined;
    if (connections === 0 && this.taken >= this.#limit()) {
      if (this.#line.size >= LINE_PLACES || !claimPriority?.()) return undefined;
      this.#line.add(account);
    }
    this.#connections.set(account, connections + 1);
    const line = this.#line;
    return {
      get granted() {
        return !line.has(account);
      },
      release: () => this.#release(account),
    };
  }

  /** Gives free places to those in line. Call it when the limit may have risen. */
  advance(): void {
    for (const account of this.#line) {
      if (this.taken >= this.#limit()) return;
      this.#line.delete(account);
    }
  }

  #release(account: string): void {
    const left = (this.#connections.get(account) ?? 0) - 1;
    if (left > 0) this.#connections.set(account, left);
    else {
      this.#connections.delete(account);
      this.#line.delete(account);
      this.advance();
    }
  }
}
