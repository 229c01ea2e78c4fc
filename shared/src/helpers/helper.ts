/**
 * A helper, on whatever socket, timers and kernel it is handed: a browser's, Node's or a simulation's. It holds a
 * token and no other secret, and is never told of a call.
 */
import { FormatError } from '../bytes.ts';
import type { TransportListener } from '../connection/driver.ts';
import { CLOSE } from '../wire/frames.ts';
import { HELPER_CLOSE, type Standing } from './frames.ts';
import type { KernelCommand, KernelResult } from './kernel.ts';
import type { Timers } from './outbox.ts';
import { Mismatch, Shift } from './shift.ts';
import { checkOffer, type Offer } from './terms.ts';
import type { ProxyToken } from './token.ts';

export interface HelperHost extends Timers {
  /** The listener must not be called before this returns. */
  connect(listener: TransportListener): { send(bytes: Uint8Array): void; close(): void };
  /** A result goes back to `Helper.computed`, at once or later. */
  compute(command: KernelCommand): void;
  random(): number;
  changed(view: HelperView): void;
}

/** The helper tries again in the first four, and has stopped for good in the others. */
export type HelperStatus =
  | 'connecting'
  | 'helping'
  | 'unreachable'
  | 'barred'
  | 'off'
  | 'fastpir'
  | 'revoked'
  | 'refused'
  | 'version'
  | 'other-server'
  | 'misused';

export interface HelperView extends Standing {
  readonly status: HelperStatus;
  /** The slices that it holds now. */
  readonly slices: number;
  /** These three count from the helper's start, as do `accepted` and `late`. */
  readonly products: number;
  readonly receivedBytes: number;
  readonly sentBytes: number;
}

export const STATUS_WORDS: Readonly<Record<HelperStatus, string>> = {
  connecting: 'Connecting…',
  helping: 'Helping.',
  unreachable: "Can't reach the server. Trying again…",
  barred: 'The server found a wrong result, and takes no help from this account for a few minutes.',
  off: 'This server has helping turned off.',
  fastpir: "This server uses FastPIR, whose work can't be lent to helpers.",
  revoked: 'This token has been revoked. Make a new one in Settings.',
  refused: "The server doesn't accept this token or its account.",
  version: 'The server runs another version of Sotto. Update, and try again.',
  'other-server': 'This token was made for another server.',
  misused: 'The server sent work that is malformed or past your limits, so helping has stopped.',
};

const STATUS_BY_CODE: Readonly<Record<number, HelperStatus>> = {
  [HELPER_CLOSE.off]: 'off',
  [HELPER_CLOSE.fastpir]: 'fastpir',
  [HELPER_CLOSE.barred]: 'barred',
  [HELPER_CLOSE.revoked]: 'revoked',
  [CLOSE.unauthorized]: 'refused',
  [CLOSE.disabled]: 'refused',
  [CLOSE.version]: 'version',
};

export const isFinal = (status: HelperStatus): boolean =>
  !['connecting', 'helping', 'unreachable', 'barred'].includes(status);

const RETRY_MS = { first: 1000, longest: 60_000 } as const;

export class Helper {
  #view: HelperView = {
    status: 'connecting',
    slices: 0,
    credit: 0,
    accepted: 0,
    late: 0,
    evictions: 0,
    products: 0,
    receivedBytes: 0,
    sentBytes: 0,
  };
  readonly #counts = { products: 0, receivedBytes: 0, sentBytes: 0 };
  #shift: Shift | undefined;
  /** Ends the connection, or the wait for the next. */
  #end: () => void = () => undefined;
  #retryMs: number = RETRY_MS.first;
  #tickets = 0;

  /** Connects at once. */
  constructor(
    private readonly token: ProxyToken,
    private readonly offer: Offer,
    private readonly host: HelperHost,
  ) {
    checkOffer(offer);
    this.#connect();
  }

  computed(result: KernelResult): void {
    this.#shift?.computed(result);
  }

  stop(): void {
    this.#shift?.close();
    this.#shift = undefined;
    this.#end();
  }

  #connect(): void {
    const { host } = this;
    const before = this.#view;
    const shift: Shift = new Shift(this.token, this.offer, {
      timers: host,
      transmit: (bytes) => {
        this.#counts.sentBytes += bytes.length;
        transport.send(bytes);
      },
      compute: (command) => host.compute(command),
      nextTicket: () => this.#tickets++,
      welcomed: () => {
        this.#retryMs = RETRY_MS.first;
        this.#show({ status: 'helping' });
      },
      standing: ({ credit, accepted, late, evictions }, slices) =>
        this.#show({
          credit,
          evictions,
          slices,
          accepted: before.accepted + accepted,
          late: before.late + late,
        }),
      released: (products) => {
        this.#counts.products += products;
      },
      silent: () => this.#lost('unreachable'),
    });
    const transport = host.connect({
      frame: (bytes) => shift === this.#shift && this.#receive(shift, bytes),
      closed: (code) => shift === this.#shift && this.#lost(STATUS_BY_CODE[code] ?? 'unreachable'),
    });
    this.#shift = shift;
    this.#end = () => transport.close();
  }

  #receive(shift: Shift, bytes: Uint8Array): void {
    this.#counts.receivedBytes += bytes.length;
    try {
      shift.receive(bytes);
    } catch (error) {
      if (!(error instanceof FormatError || error instanceof Mismatch)) throw error;
      this.#lost(error instanceof Mismatch ? error.reason : 'misused');
    }
  }

  #lost(status: HelperStatus): void {
    this.stop();
    if (!isFinal(status)) {
      const delayMs = status === 'barred' ? RETRY_MS.longest : this.#retryMs;
      this.#retryMs = Math.min(2 * this.#retryMs, RETRY_MS.longest);
      this.#end = this.host.setTimer(Math.ceil(delayMs * (0.5 + this.host.random())), () => this.#connect());
    }
    this.#show({ status, slices: 0 });
  }

  #show(change: Partial<HelperView>): void {
    this.#view = { ...this.#view, ...this.#counts, ...change };
    this.host.changed(this.#view);
  }
}
