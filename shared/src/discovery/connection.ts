/** The client's end of one discovery socket: it sends a request, and waits for the reply. */
import { FormatError } from '../bytes.ts';
import type { SenderHost, Transport } from '../connection/driver.ts';
import { Refusal } from '../errors.ts';
import { type DiscoveryReply, type DiscoveryRequest, discoveryReplies, discoveryRequests } from './frames.ts';
import { Assembler, piecesOf } from './pieces.ts';
import { closeRefusal, UNREACHABLE } from './wording.ts';

/** Its socket must be to `DISCOVERY_PATH`. */
export type DiscoveryHost = Pick<SenderHost, 'connect' | 'setTimer'>;

/** The largest filter fits. */
export const MAX_REPLY_BYTES: number = 2 ** 28 + 2 ** 24;
const SILENCE_MS = 120_000;

type Progress = (progress: Assembler['progress']) => void;

interface Waiter {
  resolve(message: Uint8Array): void;
  reject(error: unknown): void;
  progress?: Progress | undefined;
}

export class Connection {
  /** Both ways, so far. */
  bytes = 0;
  readonly #host: DiscoveryHost;
  readonly #transport: Transport;
  readonly #assembler = new Assembler((length) => {
    if (length > MAX_REPLY_BYTES) throw new FormatError(`a reply has ${length} bytes`);
  });
  #waiter: Waiter | undefined;
  #failure: unknown;
  #stopTimer: (() => void) | undefined;

  constructor(host: DiscoveryHost) {
    this.#host = host;
    this.#transport = host.connect({
      frame: (bytes) => this.#receive(bytes),
      closed: (code) => this.close(closeRefusal(code)),
    });
  }

  /** The server speaks first, with an empty message, once the socket is open. */
  async opened(): Promise<void> {
    await this.#next();
  }

  async ask<Type extends DiscoveryReply['type']>(
    request: DiscoveryRequest,
    expected: readonly Type[],
    progress?: Progress,
  ): Promise<Extract<DiscoveryReply, { type: Type }>> {
    if (this.#failure) throw this.#failure;
    const waiting = this.#next(progress);
    for (const piece of piecesOf(discoveryRequests.encode(request))) {
      this.bytes += piece.length;
      this.#transport.send(piece, 'reliable');
    }
    const reply = discoveryReplies.decode(await waiting);
    if (!expected.includes(reply.type as Type))
      throw new FormatError(`a ${reply.type} reply came out of turn`);
    return reply as Extract<DiscoveryReply, { type: Type }>;
  }

  /** What waits, or is asked later, fails with `cause`. */
  close(cause: unknown = new Refusal(UNREACHABLE)): void {
    if (this.#failure) return;
    this.#failure = cause;
    this.#stopTimer?.();
    this.#transport.close();
    this.#waiter?.reject(cause);
  }

  #next(progress?: Progress): Promise<Uint8Array> {
    this.#watch();
    return new Promise((resolve, reject) => {
      this.#waiter = { resolve, reject, progress };
    });
  }

  #watch(): void {
    this.#stopTimer?.();
    this.#stopTimer = this.#host.setTimer(SILENCE_MS, () => this.close());
  }

  #receive(frame: Uint8Array): void {
    if (this.#failure) return;
    const waiter = this.#waiter;
    try {
      if (!waiter) throw new FormatError('a reply came unasked');
      this.bytes += frame.length;
      this.#watch();
      const message = this.#assembler.push(frame);
      waiter.progress?.(message ? { done: message.length, total: message.length } : this.#assembler.progress);
      if (!message) return;
      this.#waiter = undefined;
      waiter.resolve(message);
    } catch (error) {
      this.close(error);
    }
  }
}
