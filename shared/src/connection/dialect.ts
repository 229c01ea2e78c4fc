/** What a `Sender` needs to know of the service behind its socket: all that comes after the opening exchange. */
import type { Delivery } from '../wire/frames.ts';
import type { Handshake } from './handshake.ts';
import type { Instant } from './messages.ts';

/** One open connection, from its welcome on. Times are on the monotonic clock. */
export interface Session<Parcel> {
  /** When to call `advance`. */
  readonly deadlineMs: number;
  /** When the server has been silent too long. */
  readonly expiresAtMs: number;
  /** How long it goes on after the user has left. */
  readonly lingerMs: number;
  stage(parcel: Parcel): void;
  /** Throws a `FormatError`, `PlanError` or `HaltError` for what no honest server sends. */
  receive(bytes: Uint8Array, now: Instant): void;
  advance(nowMs: number): void;
}

export interface Opening<Event> {
  /** The dialect must finish it. */
  readonly handshake: Handshake;
  /** The frame that followed the client's proof. It is empty if there was none. */
  readonly greeting: Uint8Array;
  readonly roundTripMs: number;
  readonly now: Instant;
  send(bytes: Uint8Array<ArrayBuffer>, delivery: Delivery): void;
  notify(event: Event): void;
}

/** Takes the frame that should be the welcome. */
export type Dialect<Parcel, Event> = (
  welcome: Uint8Array,
  opening: Opening<Event>,
) => { readonly serverKey: Uint8Array; readonly session: Session<Parcel> };
