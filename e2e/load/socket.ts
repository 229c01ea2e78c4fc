/**
 * A WebSocket client for thousands of connections in one process (RFC 6455). Unlike `ws`, it reads every socket
 * into one buffer, and lets a message be framed once and sent by many.
 */
import { randomBytes } from 'node:crypto';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';

const OPCODE = { binary: 0x82, close: 0x88, ping: 0x89, pong: 0x8a } as const;
const ABNORMAL_CLOSE = 1006;
/** Far above the largest dial table, so that a corrupt length is refused rather than allocated. */
const MAX_MESSAGE_BYTES = 2 ** 24;
const READ_BUFFER = Buffer.allocUnsafeSlow(2 ** 18);

/**
 * Waking this process for each answer would cost a server on the same machine more than sending it does, which
 * clients across a network don't. So after reading it sleeps a moment, which counts in the latency, and reads in bulk.
 */
const NAP = { ms: 0.5, cell: new Int32Array(new SharedArrayBuffer(4)), due: false };

function napSoon(): void {
  if (NAP.due) return;
  NAP.due = true;
  setImmediate(() => {
    Atomics.wait(NAP.cell, 0, 0, NAP.ms);
    NAP.due = false;
  });
}

export interface SocketListener {
  /** `bytes` are overwritten once this returns. */
  message(bytes: Uint8Array): void;
  closed(code: number, reason: string): void;
}

/** The bytes of whole messages, each under a random mask. */
export function framed(messages: readonly Uint8Array[], opcode: number = OPCODE.binary): Buffer {
  return Buffer.concat(
    messages.flatMap((message) => {
      const { length } = message;
      const head = Buffer.alloc(length < 126 ? 2 : length < 2 ** 16 ? 4 : 10);
      head[0] = opcode;
      head[1] = 0x80 | (head.length === 2 ? length : head.length === 4 ? 126 : 127);
      if (head.length === 4) head.writeUInt16BE(length, 2);
      if (head.length === 10) head.writeUInt32BE(length, 6);
      const mask = randomBytes(4);
      const body = Buffer.from(message);
      for (let i = 0; i < length; i++) body[i] = (body[i] as number) ^ (mask[i & 3] as number);
      return [head, mask, body];
    }),
  );
}

export class LeanSocket {
  readonly #socket: Socket;
  readonly #listener: SocketListener;
  #upgraded = false;
  #open = true;
  /** Bytes that make no whole message yet, and how many more are needed before it is worth looking again. */
  #partial: Buffer[] = [];
  #missing = 0;

  /** `url` is an `http:` or `https:` one. */
  constructor(url: URL, listener: SocketListener) {
    this.#listener = listener;
    const secure = url.protocol === 'https:';
    const host = url.hostname.replace(/^\[|\]$/g, '');
    const callback = (length: number): boolean => {
      this.#read(READ_BUFFER.subarray(0, length));
      napSoon();
      return true;
    };
    const options = {
      host,
      port: Number(url.port || (secure ? 443 : 80)),
      onread: { buffer: READ_BUFFER, callback },
    };
    this.#socket = secure
      ? connectTls({ ...options, ...(isIP(host) === 0 && { servername: host }) } as ConnectionOptions)
      : connect(options);
    this.#socket.setNoDelay(true);
    this.#socket.on('error', (error: NodeJS.ErrnoException) =>
      this.#end(ABNORMAL_CLOSE, error.code ?? error.message),
    );
    this.#socket.on('close', () => this.#end(ABNORMAL_CLOSE, 'the connection was cut'));
    this.#socket.write(
      `GET ${url.pathname} HTTP/1.1\r\nHost: ${url.host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n` +
        `Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${randomBytes(16).toString('base64')}\r\n\r\n`,
    );
  }

  get unsentBytes(): number {
    return this.#socket.writableLength;
  }

  /** Takes what `framed` made. */
  write(bytes: Buffer): void {
    if (this.#open) this.#socket.write(bytes);
  }

  /** The listener is not told. */
  destroy(): void {
    this.#open = false;
    this.#socket.destroy();
  }

  #read(chunk: Buffer): void {
    this.#missing -= chunk.length;
    if (this.#missing > 0) {
      this.#partial.push(Buffer.from(chunk));
      return;
    }
    const bytes = this.#partial.length === 0 ? chunk : Buffer.concat([...this.#partial.splice(0), chunk]);
    let at = 0;
    while (this.#open && at < bytes.length) {
      const end = this.#upgraded ? this.#message(bytes, at) : this.#response(bytes);
      if (end > bytes.length) {
        this.#partial.push(Buffer.from(bytes.subarray(at)));
        this.#missing = end - bytes.length;
        return;
      }
      at = end;
    }
  }

  /** This and the next return where the thing at hand ends, which is past `bytes` if it isn't all there. */
  #response(bytes: Buffer): number {
    const end = bytes.indexOf('\r\n\r\n');
    if (end < 0 && bytes.length < READ_BUFFER.length) return bytes.length + 1;
    const status = bytes.toString('latin1', 0, Math.min(80, bytes.indexOf('\r\n')));
    if (end >= 0 && status.startsWith('HTTP/1.1 101')) this.#upgraded = true;
    else this.#end(ABNORMAL_CLOSE, `expected an upgrade, got "${status}"`);
    return end + 4;
  }

  #message(bytes: Buffer, at: number): number {
    const short = bytes[at + 1] ?? 0;
    const start = at + (short < 126 ? 2 : short === 126 ? 4 : 10);
    if (start > bytes.length) return start;
    const length =
      short < 126 ? short : short === 126 ? bytes.readUInt16BE(at + 2) : bytes.readUIntBE(at + 4, 6);
    const end = start + length;
    if (length > MAX_MESSAGE_BYTES) this.#end(ABNORMAL_CLOSE, `a message of ${length} bytes`);
    if (end > bytes.length) return end;

    const body = bytes.subarray(start, end);
    if (bytes[at] === OPCODE.binary) this.#listener.message(body);
    else if (bytes[at] === OPCODE.ping) this.write(framed([body], OPCODE.pong));
    else if (bytes[at] !== OPCODE.close) this.#end(ABNORMAL_CLOSE, `a WebSocket frame of kind ${bytes[at]}`);
    else this.#end(length < 2 ? ABNORMAL_CLOSE : body.readUInt16BE(0), body.toString('utf8', 2));
    return end;
  }

  #end(code: number, reason: string): void {
    if (!this.#open) return;
    this.destroy();
    this.#listener.closed(code, reason);
  }
}
