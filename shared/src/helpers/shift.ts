/** One connection of a helper: the proofs of both keys, then orders in and results out. */
import { equalBytes } from '@noble/curves/utils.js';
import { FormatError, randomBytes } from '../bytes.ts';
import { verify } from '../keys.ts';
import {
  fromHelper,
  HEARTBEAT_MS,
  HELPER_VERSION,
  type Hello,
  helperProof,
  MAX_PAYLOAD_BYTES,
  type Order,
  type Standing,
  type ToHelper,
  toHelper,
} from './frames.ts';
import type { KernelCommand, KernelResult } from './kernel.ts';
import { Outbox, type Timers } from './outbox.ts';
import { bytesPerMs, type Offer } from './terms.ts';
import type { ProxyToken } from './token.ts';
import { Workload } from './workload.ts';

const MAX_JOBS = 32;
const NOTHING = new Uint8Array();

/** The server is not one that this helper can work for. */
export class Mismatch extends Error {
  constructor(readonly reason: 'version' | 'other-server') {
    super(reason);
  }
}

export interface ShiftPorts {
  readonly timers: Timers;
  transmit(bytes: Uint8Array): void;
  compute(command: KernelCommand): void;
  /** A number that no earlier job has had, on any connection. */
  nextTicket(): number;
  welcomed(): void;
  standing(standing: Standing, slices: number): void;
  released(products: number): void;
  silent(): void;
}

export class Shift {
  readonly #outbox: Outbox;
  readonly #workload: Workload;
  /** By ticket, until they are released. */
  readonly #jobs = new Map<number, { sums: Uint8Array; cancel(): void }>();
  /** What the server must sign, once its hello has been answered. */
  #serverProof: Uint8Array | undefined;
  #isWelcome = false;
  #incoming:
    | { readonly order: Extract<Order, { bytes: number }>; readonly payload: Uint8Array; filled: number }
    | undefined;
  #silentBeats = 0;
  #cancelBeat: () => void;

  constructor(
    private readonly token: ProxyToken,
    private readonly offer: Offer,
    private readonly ports: ShiftPorts,
  ) {
    this.#outbox = new Outbox(bytesPerMs(offer), ports.timers, (bytes) => ports.transmit(bytes));
    this.#workload = new Workload(offer, (command) => ports.compute(command));
    this.#cancelBeat = ports.timers.setTimer(HEARTBEAT_MS, () => this.#beat());
  }

  /** Throws a `FormatError` or a `Mismatch`, after which the shift must be closed. */
  receive(bytes: Uint8Array): void {
    const nowMs = this.ports.timers.nowMs();
    this.#silentBeats = 0;
    this.#workload.received(bytes.length, nowMs);
    const incoming = this.#incoming;
    if (!incoming) this.#handle(toHelper.decode(bytes), nowMs);
    else {
      if (incoming.filled + bytes.length > incoming.payload.length)
        throw new FormatError('a payload is too long');
      incoming.payload.set(bytes, incoming.filled);
      incoming.filled += bytes.length;
    }
    if (this.#incoming && this.#incoming.filled === this.#incoming.payload.length) {
      const { order, payload } = this.#incoming;
      this.#incoming = undefined;
      this.#workload.take(order, payload, nowMs);
    }
  }

  computed({ ticket, sums }: KernelResult): void {
    const job = this.#jobs.get(ticket);
    if (job) job.sums = sums;
  }

  close(): void {
    this.#cancelBeat();
    for (const job of this.#jobs.values()) job.cancel();
    this.#outbox.close();
    this.#workload.close();
  }

  #handle(frame: ToHelper, nowMs: number): void {
    if (frame.type === 'hello' && !this.#serverProof) this.#answer(frame);
    else if (frame.type === 'welcome' && this.#serverProof && !this.#isWelcome) {
      if (!verify(this.token.serverKey, this.#serverProof, frame.signature))
        throw new Mismatch('other-server');
      this.#isWelcome = true;
      this.ports.welcomed();
    } else if (frame.type === 'hello' || frame.type === 'welcome' || !this.#isWelcome) {
      throw new FormatError(`a ${frame.type} frame came out of turn`);
    } else if (frame.type === 'standing') this.ports.standing(frame, this.#workload.slices);
    else if (frame.type === 'finish') this.#finish(frame, nowMs);
    else if (frame.type === 'open' || frame.type === 'close') this.#workload.take(frame, NOTHING, nowMs);
    else {
      if (frame.bytes > MAX_PAYLOAD_BYTES)
        throw new FormatError(`a payload of ${frame.bytes} bytes is too long`);
      this.#incoming = { order: frame, payload: new Uint8Array(frame.bytes), filled: 0 };
    }
  }

  #answer(hello: Hello): void {
    if (hello.version !== HELPER_VERSION) throw new Mismatch('version');
    const { serverKey, key, grant } = this.token;
    if (!equalBytes(hello.serverKey, serverKey)) throw new Mismatch('other-server');
    const claim = {
      type: 'auth',
      version: HELPER_VERSION,
      grant,
      offer: this.offer,
      nonce: randomBytes(32),
    } as const;
    this.#serverProof = helperProof('server', hello, claim);
    this.#outbox.send(
      fromHelper.encode({ ...claim, signature: key.sign(helperProof('helper', hello, claim)) }),
    );
  }

  #finish({ slice, job }: Extract<Order, { type: 'finish' }>, nowMs: number): void {
    if (this.#jobs.size >= MAX_JOBS) throw new FormatError(`over ${MAX_JOBS} jobs are open at once`);
    const { timers } = this.ports;
    const ticket = this.ports.nextTicket();
    const held = { sums: NOTHING as Uint8Array, cancel: (): void => undefined };
    this.#jobs.set(ticket, held);
    const { products, releaseAtMs } = this.#workload.finish(slice, ticket, nowMs);
    held.cancel = timers.setTimer(Math.max(0, Math.ceil(releaseAtMs - timers.nowMs())), () => {
      this.#jobs.delete(ticket);
      // Sums that are not ready are given up. Sending them later would show how busy the device is.
      this.#outbox.send(fromHelper.encode({ type: 'result', job, bytes: held.sums.length }), held.sums);
      if (held.sums.length > 0) this.ports.released(products);
    });
  }

  #beat(): void {
    this.#cancelBeat = this.ports.timers.setTimer(HEARTBEAT_MS, () => this.#beat());
    if (++this.#silentBeats > 3) this.ports.silent();
    else if (this.#isWelcome) this.#outbox.send(fromHelper.encode({ type: 'alive' }));
  }
}
