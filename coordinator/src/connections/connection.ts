/** One client's connection: the proof of its key, and the limits that keep it from disturbing anyone else. */

import { randomBytes } from 'node:crypto';
import { RateLimit } from '@sotto/shared/rate-limit';
import { clientFrames, serverFrames } from '@sotto/shared/wire/codec';
import {
  CLOSE,
  type ClientFrame,
  type Delivery,
  type FrameOf,
  PROTOCOL_VERSION,
} from '@sotto/shared/wire/frames';
import { proofMessage } from '@sotto/shared/wire/proofs';
import type { ServerKey } from '../storage/server-key.ts';
import type { Member, Service } from './service.ts';
import { isSignedBy } from './signatures.ts';
import {
  lendTo,
  Rejection,
  rejectionFor,
  type ServerTransport,
  type ServerTransportListener,
} from './transport.ts';

export const CONNECTION_LIMITS = {
  /** To prove a key. From then on the service says how long a client may be silent. */
  silenceMs: 15_000,
  /** An honest client sends two or three frames a tick, and its upload again in up to four datagrams. */
  framesPerTick: 12,
  /** A link that stalls delivers this much of its traffic at once. */
  burstMs: 15_000,
  /** With more than this many ticks' answers unsent, further ones are dropped. */
  queuedAnswers: 3,
  /** Unsent bytes, beyond the frame at hand, at which a client is cut off. */
  queuedBytes: 4 * 2 ** 20,
  /** So is one that takes nothing for this long. The system's own buffer for it is then full, and may be megabytes. */
  stalledMs: 30_000,
} as const;

const NOT_READING = 'the client does not read what it is sent';

export interface ConnectionContext {
  readonly serverKey: ServerKey;
  readonly service: Service;
  now(): number;
  /** Admits `connection`, which has proved this key. */
  signIn(accountKey: Uint8Array, proof: Uint8Array, connection: Connection): Member;
  ended(connection: Connection): void;
  crashed(error: unknown): void;
}

export class Connection implements ServerTransportListener {
  readonly #context: ConnectionContext;
  readonly #transport: ServerTransport;
  readonly #hello: FrameOf<'hello'>;
  #member: Member | undefined;
  #open = true;
  #heardAtMs: number;
  /** When its queue was last seen empty or shorter, and how long that was at the last look. */
  #drainedAtMs: number;
  #lastQueuedBytes = 0;
  /** A frame has found the queue empty since then. Under TLS it never is just after one. */
  #emptied = false;
  /** False while one answer at most is unsent. Asking thousands of idle sockets would take milliseconds a tick. */
  #mayBeQueued = false;
  #largestFrameBytes = 0;
  readonly #rate: RateLimit;

  constructor(transport: ServerTransport, context: ConnectionContext) {
    this.#transport = transport;
    this.#context = context;
    this.#heardAtMs = context.now();
    this.#drainedAtMs = this.#heardAtMs;
    const { framesPerTick, burstMs } = CONNECTION_LIMITS;
    this.#rate = new RateLimit(context.service.tickMs / framesPerTick, burstMs);
    this.#hello = {
      type: 'hello',
      minVersion: PROTOCOL_VERSION,
      maxVersion: PROTOCOL_VERSION,
      timeMs: Math.floor(this.#heardAtMs),
      serverKey: context.serverKey.publicKey,
      challenge: randomBytes(32),
    };
    this.send(serverFrames.encode(this.#hello), 'reliable');
  }

  get network(): string | undefined {
    return this.#transport.network;
  }

  /** The unsent bytes at the last review, beyond its largest frame, which even a healthy client may be taking. */
  get backlogBytes(): number {
    return this.#open ? Math.max(0, this.#lastQueuedBytes - this.#largestFrameBytes) : 0;
  }

  /** Replaces the member that it signed in as, which only waited. */
  become(join: () => Member): void {
    this.#guarded(() => this.#adopt(join()));
  }

  frame(bytes: Uint8Array): void {
    this.#guarded((nowMs) => {
      // Datagrams can go on long after the WebSocket has died unnoticed.
      if (this.#member?.receive(bytes, nowMs) !== 'lossy') this.#heardAtMs = nowMs;
      if (!this.#member) this.#authenticate(clientFrames.decode(bytes));
    });
  }

  overhead(): void {
    this.#guarded(() => undefined);
  }

  violation(reason: string): void {
    this.close(CLOSE.badFrame, reason);
  }

  closed(): void {
    if (!this.#open) return;
    this.#open = false;
    this.#member?.leave();
    this.#context.ended(this);
  }

  close(code: number, reason: string): void {
    if (!this.#open) return;
    this.closed();
    this.#transport.close(code, reason);
  }

  /** Closes the connection if it has been silent or stalled too long. */
  review(nowMs: number): void {
    // One that waits for room has nothing to say.
    if (this.#member?.waiting) this.#heardAtMs = nowMs;
    const { silenceMs } = this.#member ? this.#context.service : CONNECTION_LIMITS;
    const queuedBytes = this.#mayBeQueued ? this.#transport.queuedBytes : 0;
    this.#mayBeQueued = queuedBytes > 0;
    if (this.#emptied || queuedBytes === 0 || queuedBytes < this.#lastQueuedBytes) this.#drainedAtMs = nowMs;
    this.#lastQueuedBytes = queuedBytes;
    this.#emptied = false;
    if (nowMs - this.#heardAtMs > silenceMs) {
      this.close(CLOSE.tooSlow, `nothing came for ${silenceMs / 1000} s`);
    } else if (nowMs - this.#drainedAtMs > CONNECTION_LIMITS.stalledMs)
      this.close(CLOSE.tooSlow, NOT_READING);
  }

  send(bytes: Uint8Array, delivery: Delivery): void {
    if (!this.#hasRoom(bytes, delivery)) return;
    this.#transport.send(bytes, delivery);
    this.#mayBeQueued = true;
    this.#largestFrameBytes = Math.max(this.#largestFrameBytes, bytes.length);
  }

  lend(bytes: Uint8Array): void {
    if (this.#hasRoom(bytes, 'lossy')) lendTo(this.#transport, bytes);
  }

  #hasRoom(bytes: Uint8Array, delivery: Delivery): boolean {
    if (!this.#open) return false;
    const { queuedBytes } = this.#transport;
    this.#mayBeQueued = queuedBytes > 0;
    this.#emptied ||= queuedBytes === 0;
    if (queuedBytes > CONNECTION_LIMITS.queuedBytes) this.close(CLOSE.tooSlow, NOT_READING);
    return (
      this.#open && (delivery === 'reliable' || queuedBytes <= CONNECTION_LIMITS.queuedAnswers * bytes.length)
    );
  }

  #authenticate(frame: ClientFrame): void {
    if (frame.type !== 'auth') throw new Rejection(CLOSE.unauthorized, `expected auth, got ${frame.type}`);
    if (frame.version !== PROTOCOL_VERSION) {
      throw new Rejection(
        CLOSE.version,
        `expected protocol version ${PROTOCOL_VERSION}, got ${frame.version}`,
      );
    }
    if (!isSignedBy(frame.accountKey, proofMessage('client', this.#hello, frame), frame.signature)) {
      throw new Rejection(CLOSE.unauthorized, 'the signature does not prove the account key');
    }
    const proof = this.#context.serverKey.sign(proofMessage('server', this.#hello, frame));
    this.#adopt(this.#context.signIn(new Uint8Array(frame.accountKey), proof, this));
  }

  /** The service may have closed the connection while it was joining. */
  #adopt(member: Member): void {
    if (this.#open) this.#member = member;
    else member.leave();
  }

  /** Charges one frame to the rate, and turns any failure into the end of this connection alone. */
  #guarded(handle: (nowMs: number) => void): void {
    if (!this.#open) return;
    try {
      const nowMs = this.#context.now();
      if (!this.#rate.take(nowMs)) {
        throw new Rejection(CLOSE.tooFast, `more than ${CONNECTION_LIMITS.framesPerTick} frames a tick`);
      }
      handle(nowMs);
    } catch (error) {
      const { code, message } = rejectionFor(error, (cause) => this.#context.crashed(cause));
      this.close(code, message);
    }
  }
}
