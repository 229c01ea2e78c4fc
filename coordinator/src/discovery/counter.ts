/** Takes the discovery sockets, and bounds what they can hold: in number, in bytes and in time. */

import { FormatError } from '@sotto/shared/bytes';
import { discoveryRequests } from '@sotto/shared/discovery/frames';
import { Assembler, piecesOf } from '@sotto/shared/discovery/pieces';
import { RateLimit } from '@sotto/shared/rate-limit';
import { CLOSE } from '@sotto/shared/wire/frames';
import {
  Rejection,
  rejectionFor,
  type ServerTransport,
  type ServerTransportListener,
} from '../connections/transport.ts';
import { toHex } from '../hex.ts';
import { Check, type CheckOptions } from './check.ts';

/** Accounts that are checking on one node. Each has one connection. */
export const MAX_CHECKS = 256;
/** Replies that may still be waiting to leave when the next request comes. */
const MAX_UNREAD_BYTES = 2 ** 23;
/** For a ticket that has a quota, and then for any sign of life. */
export const PATIENCE_MS = { stranger: 10_000, known: 120_000 } as const;
const PINGS = { costMs: 1000, burstMs: 10_000 } as const;

export interface CounterOptions extends CheckOptions {
  crashed(error: unknown): void;
}

type End = (code: number, reason: string) => void;

export class Counter {
  readonly #options: CounterOptions;
  readonly #all = new Set<End>();
  readonly #byAccount = new Map<string, End>();

  constructor(options: CounterOptions) {
    this.#options = options;
  }

  accept(transport: ServerTransport): ServerTransportListener {
    const { now, crashed } = this.#options;
    let [account, queuedBytes, busy] = ['', 0, false];
    const pings = new RateLimit(PINGS.costMs, PINGS.burstMs);

    const leave = (): boolean => {
      if (!this.#all.delete(end)) return false;
      if (this.#byAccount.get(account) === end) this.#byAccount.delete(account);
      clearTimeout(timer);
      check.close();
      return true;
    };
    const end: End = (code, reason) => {
      if (leave()) transport.close(code, reason);
    };
    const fail = (error: unknown): void => {
      // Once the connection has ended, what it had under way is expected to fail.
      if (!this.#all.has(end)) return;
      const { code, message } = rejectionFor(error, crashed);
      end(code, message);
    };
    const expire = (): void => {
      // A slow link may still be taking the filter.
      const draining = transport.queuedBytes < queuedBytes;
      queuedBytes = transport.queuedBytes;
      if (draining) timer.refresh();
      else end(CLOSE.tooSlow, 'the client was silent for too long');
    };
    let timer = setTimeout(expire, PATIENCE_MS.stranger);
    const send = (message: Uint8Array<ArrayBuffer>): void => {
      for (const piece of piecesOf(message)) transport.send(piece, 'reliable');
      queuedBytes = transport.queuedBytes;
    };

    const check = new Check(this.#options, (key) => {
      account = toHex(key);
      this.#seat(account, end);
      clearTimeout(timer);
      timer = setTimeout(expire, PATIENCE_MS.known);
    });
    const assembler = new Assembler((length) => {
      if (busy || transport.queuedBytes > MAX_UNREAD_BYTES)
        throw new FormatError('a request came before the last reply was read');
      if (length > check.maxRequestBytes)
        throw new FormatError(`a request has ${length} bytes, and may have ${check.maxRequestBytes}`);
    });
    const receive = async (frame: Uint8Array): Promise<void> => {
      const request = assembler.push(frame);
      if (account) timer.refresh();
      if (!request) return;
      busy = true;
      try {
        const reply = await check.answer(discoveryRequests.decode(request));
        if (!this.#all.has(end)) return;
        timer.refresh();
        send(reply);
      } finally {
        busy = false;
      }
    };

    this.#all.add(end);
    send(new Uint8Array());
    return {
      frame: (frame) => {
        if (this.#all.has(end)) receive(frame).catch(fail);
      },
      overhead: () => void (pings.take(now()) || end(CLOSE.tooFast, 'too many pings')),
      violation: (reason) => end(CLOSE.badFrame, reason),
      closed: leave,
    };
  }

  dismiss(account: Uint8Array): void {
    this.#byAccount.get(toHex(account))?.(CLOSE.unauthorized, 'the account is gone');
  }

  shutDown(): void {
    for (const end of this.#all) end(CLOSE.shutdown, 'the server is stopping');
  }

  #seat(account: string, end: End): void {
    this.#byAccount.get(account)?.(CLOSE.replaced, 'the account has begun another check');
    if (this.#byAccount.size >= MAX_CHECKS)
      throw new Rejection(CLOSE.full, `${MAX_CHECKS} checks are running`);
    this.#byAccount.set(account, end);
  }
}
