/**
 * Spreads a crowd's new queries over a few ticks. All of them come in the same tick of a round, and taking them in at
 * once would keep the event loop from that tick's uploads. Until its turn, a client is answered on its old query.
 */
import type { Profile } from '@sotto/shared/plan';

/** About a tenth of the event loop's time. */
const BYTES_PER_MS = 100_000;

interface Deferred {
  readonly bytes: number;
  install(): void;
}

export class QueryGate<Client> {
  readonly #profile: Profile;
  /** At most one for each client, oldest first. */
  readonly #deferred = new Map<Client, Deferred>();
  #bytesLeft: number;
  /** What each tick takes in while any wait, so that all are in within half a round. */
  #catchUpBytes = 0;

  constructor(profile: Profile) {
    this.#profile = profile;
    this.#bytesLeft = BYTES_PER_MS * profile.tickMs;
  }

  /** Calls `install` at once and returns true, or else in a later tick. */
  pass(client: Client, bytes: number, install: () => void): boolean {
    // It may be for another channel.
    this.#deferred.get(client)?.install();
    this.#deferred.delete(client);
    if (this.#bytesLeft > 0) {
      this.#bytesLeft -= bytes;
      install();
      return true;
    }
    this.#deferred.set(client, { bytes, install });
    this.#catchUpBytes = Math.max(
      this.#catchUpBytes,
      (2 * this.#deferred.size * bytes) / this.#profile.roundTicks,
    );
    return false;
  }

  forget(client: Client): void {
    this.#deferred.delete(client);
  }

  /** Call it when a tick's answers have gone out. */
  open(): void {
    this.#bytesLeft = Math.max(BYTES_PER_MS * this.#profile.tickMs, this.#catchUpBytes);
    for (const [client, { bytes, install }] of this.#deferred) {
      if (this.#bytesLeft <= 0) return;
      this.#bytesLeft -= bytes;
      this.#deferred.delete(client);
      install();
    }
    this.#catchUpBytes = 0;
  }
}
