/** What the coordinator needs of a way to reach a client. It allows for lossy frames being lost. */
import { FormatError } from '@sotto/shared/bytes';
import { CLOSE, type Delivery } from '@sotto/shared/wire/frames';

export interface ServerTransport {
  /** Where the client is, as limits are counted. Absent for loopback. */
  readonly network?: string | undefined;
  /** Bytes handed to `send` that have not left yet. */
  readonly queuedBytes: number;
  send(bytes: Uint8Array, delivery: Delivery): void;
  /** Sends a lossy frame whose bytes may change once this returns. Without it, `send` is given a copy. */
  lend?(bytes: Uint8Array): void;
  close(code: number, reason: string): void;
}

/** Sends a lossy frame whose bytes may change once this returns. */
export function lendTo(transport: ServerTransport, bytes: Uint8Array): void {
  if (transport.lend) transport.lend(bytes);
  else transport.send(new Uint8Array(bytes), 'lossy');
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

/** How a connection ends after `error`. One that is no fault of the client's also goes to `crashed`. */
export function rejectionFor(error: unknown, crashed: (error: unknown) => void): Rejection {
  if (error instanceof Rejection) return error;
  if (error instanceof FormatError) return new Rejection(CLOSE.badFrame, error.message);
  crashed(error);
  return new Rejection(CLOSE.internal, 'the server had an internal error');
}
