/** What the coordinator needs of a way to reach a client. It allows for lossy frames being lost. */
import type { Delivery } from '@sotto/shared/wire/frames';

export interface ServerTransport {
  /** Bytes handed to `send` that have not left yet. */
  readonly queuedBytes: number;
  send(bytes: Uint8Array, delivery: Delivery): void;
  close(code: number, reason: string): void;
}

export interface ServerTransportListener {
  frame(bytes: Uint8Array): void;
  /** Traffic of the transport's own, such as a ping. It counts against the client's rate. */
  overhead(): void;
  /** The client broke the transport's own rules. */
  violation(reason: string): void;
  closed(): void;
}

/** Ends one client's connection, with a code from `CLOSE` and the message as the reason. */
export class Rejection extends Error {
  override readonly name = 'Rejection';
  readonly code: number;

  constructor(code: number, reason: string) {
    super(reason);
    this.code = code;
  }
}
