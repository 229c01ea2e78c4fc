/** The filter's open sockets: their limits, and how each fault ends one. */

import { RateLimit } from '@sotto/shared/rate-limit';
import { CLOSE } from '@sotto/shared/wire/frames';
import {
  Rejection,
  rejectionFor,
  type ServerTransport,
  type ServerTransportListener,
} from '../../connections/transport.ts';
import { toHex } from '../../hex.ts';
import { TicketRefusal } from '../../operations/tickets.ts';
import { WorkerFull, WorkerLost, WorkerRefusal } from '../../pir/worker-process.ts';
import { FilterSession, type Provider } from './session.ts';

export const SOCKET_LIMITS = {
  /** On this node. Each has at most one request under way, which bounds the worker's queue. */
  sockets: 1024,
  socketsPerAccount: 4,
  helloMs: 10_000,
  /** A client connects again when it next has mail. */
  idleMs: 300_000,
  requestsPerSecond: 1000,
  burstMs: 5000,
} as const;

export interface SocketsOptions {
  readonly provider: Provider;
  now(): number;
  crashed(error: unknown): void;
}

interface Open {
  /** In hex, once it is proved. */
  account?: string;
  end(code: number, reason: string): void;
}

/** The faults that only this socket has. */
function ownRejection(error: unknown): Rejection | undefined {
  if (error instanceof TicketRefusal) return new Rejection(CLOSE.unauthorized, error.message);
  if (error instanceof WorkerFull) return new Rejection(CLOSE.full, 'the filter has no memory left');
  if (error instanceof WorkerLost) return new Rejection(CLOSE.internal, "the filter's worker has ended");
  if (error instanceof WorkerRefusal) return new Rejection(CLOSE.badFrame, error.message);
  return undefined;
}

export class FilterSockets {
  readonly #options: SocketsOptions;
  readonly #open = new Set<Open>();

  constructor(options: SocketsOptions) {
    this.#options = options;
  }

  accept(transport: ServerTransport): ServerTransportListener {
    const { provider, now, crashed } = this.#options;
    const limits = SOCKET_LIMITS;
    const rate = new RateLimit(1000 / limits.requestsPerSecond, limits.burstMs);
    let busy = false;
    let timer = setTimeout(() => open.end(CLOSE.tooSlow, 'no ticket came in time'), limits.helloMs);
    const forget = (): boolean => {
      if (!this.#open.delete(open)) return false;
      clearTimeout(timer);
      session.close();
      return true;
    };
    const open: Open = { end: (code, reason) => void (forget() && transport.close(code, reason)) };
    const session = new FilterSession({
      ...provider,
      admit: (ticket) => {
        const account = provider.admit(ticket);
        // The oldest gives way, as it may be one whose end the server never saw.
        const others = this.#of(account);
        if (others.length >= limits.socketsPerAccount)
          others[0]?.end(CLOSE.replaced, 'a newer socket took over');
        open.account = toHex(account);
        clearTimeout(timer);
        timer = setTimeout(() => open.end(CLOSE.tooSlow, 'the socket was idle'), limits.idleMs);
        return account;
      },
    });
    const withinRate = (): boolean => {
      if (!rate.take(now())) open.end(CLOSE.tooFast, `over ${limits.requestsPerSecond} requests a second`);
      return this.#open.has(open);
    };
    const serve = async (request: Uint8Array): Promise<void> => {
      busy = true;
      if (open.account) timer.refresh();
      const reply = await session.serve(request);
      busy = false;
      if (this.#open.has(open)) transport.send(reply, 'reliable');
    };

    this.#open.add(open);
    if (this.#open.size > limits.sockets)
      open.end(CLOSE.full, `over ${limits.sockets} sockets to the filter`);
    return {
      frame(bytes) {
        if (!withinRate()) return;
        if (busy || transport.queuedBytes > 0)
          return open.end(CLOSE.tooFast, 'a request came before the last reply');
        serve(bytes).catch((error: unknown) => {
          const { code, message } = ownRejection(error) ?? rejectionFor(error, crashed);
          open.end(code, message);
        });
      },
      overhead: () => void withinRate(),
      violation: (reason) => open.end(CLOSE.badFrame, reason),
      closed: () => void forget(),
    };
  }

  /** Ends an account's sockets, or all. */
  end(code: number, reason: string, account?: Uint8Array): void {
    for (const open of account ? this.#of(account) : [...this.#open]) open.end(code, reason);
  }

  #of(account: Uint8Array): Open[] {
    const key = toHex(account);
    return [...this.#open].filter((open) => open.account === key);
  }
}
