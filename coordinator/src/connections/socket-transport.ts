/** A client's WebSocket as a transport. It frames lent bytes itself, so that an answer allocates nothing. */
import type { Writable } from 'node:stream';
import type { WebSocket } from 'ws';
import type { ServerTransport } from './transport.ts';

/** The most that a close frame's reason can hold. */
const MAX_REASON_BYTES = 123;
/** How long a client has to confirm a close, before its socket is dropped. */
const CLOSE_TIMEOUT_MS = 2000;
/** RFC 6455, section 5.2: a whole binary message, and the lengths that take a 16-bit field. */
const HEADER = { bytes: 4, binary: 0x82, least: 126, most: 0xffff } as const;

/** Holds the frame being written. A socket that can't take it at once keeps it, and another is made. */
let spare: Buffer | undefined;

export class SocketTransport implements ServerTransport {
  readonly network: string | undefined;
  readonly #socket: WebSocket;
  readonly #stream: Writable;

  /** `stream` is the one under `socket`. Without compression, `ws` queues nothing of its own in front of it. */
  constructor(socket: WebSocket, stream: Writable, network?: string) {
    this.network = network;
    this.#socket = socket;
    this.#stream = stream;
  }

  get queuedBytes(): number {
    return this.#stream.writableLength;
  }

  send(bytes: Uint8Array): void {
    this.#socket.send(bytes);
  }

  lend(bytes: Uint8Array): void {
    const { length } = bytes;
    if (length < HEADER.least || length > HEADER.most || this.#socket.readyState !== this.#socket.OPEN) {
      this.send(new Uint8Array(bytes));
      return;
    }
    const frame =
      spare?.length === HEADER.bytes + length ? spare : Buffer.allocUnsafeSlow(HEADER.bytes + length);
    frame[0] = HEADER.binary;
    frame[1] = HEADER.least;
    frame.writeUInt16BE(length, 2);
    frame.set(bytes, HEADER.bytes);
    this.#stream.write(frame);
    spare = this.#stream.writableLength === 0 ? frame : undefined;
  }

  close(code: number, reason: string): void {
    this.#socket.close(code, reason.slice(0, MAX_REASON_BYTES));
    setTimeout(() => this.#socket.terminate(), CLOSE_TIMEOUT_MS).unref();
  }
}
