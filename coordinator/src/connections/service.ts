/** What a feature with a socket of its own offers to the hub, once a client has proved its key there. */
import type { Delivery } from '@sotto/shared/wire/frames';

/** A client that has proved its key. */
export interface Peer {
  readonly accountKey: Uint8Array;
  /** Where it is, as limits are counted. Absent for loopback and simulations. */
  readonly network: string | undefined;
  /** The server's signature over the opening exchange, for the welcome. */
  readonly proof: Uint8Array;
  /** Ends the account's older connection to this service, if it has one. */
  supersede(): void;
  /** Stores the account, if it is new. */
  enrol(): void;
  send(bytes: Uint8Array, delivery: Delivery): void;
  /** Sends a lossy frame whose bytes may change once this returns. */
  lend(bytes: Uint8Array): void;
  close(code: number, reason: string): void;
}

export interface Member {
  /** It waits for room, and so has nothing to say. */
  readonly waiting: boolean;
  /** Returns the kind of frame that it was. Throws a `Rejection` or `FormatError` to end the connection. */
  receive(bytes: Uint8Array, nowMs: number): Delivery;
  leave(): void;
}

export interface Service {
  /** How often `close` is called, and so how often an honest client sends its few frames. */
  readonly tickMs: number;
  /** The longest that an honest client goes without a reliable frame. */
  readonly silenceMs: number;
  /** Throws a `Rejection` to refuse. */
  join(peer: Peer): Member;
  /** Ticks must increase, and may skip. Resolves when this one's frames have gone out. */
  close(tick: number): Promise<void>;
}
