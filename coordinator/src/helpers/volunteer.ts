/** One admitted helper, as the server knows it: its limits, its open jobs and how it has done. */
import { FormatError } from '@sotto/shared/bytes';
import {
  fromHelper,
  MIN_PIECE_BYTES,
  type Standing,
  type ToHelper,
  toHelper,
} from '@sotto/shared/helpers/frames';
import { Outbox, type Timers } from '@sotto/shared/helpers/outbox';
import { bytesPerMs, type Offer } from '@sotto/shared/helpers/terms';
import { CLOSE } from '@sotto/shared/wire/frames';
import { Rejection } from '../connections/transport.ts';

/** With this many jobs unanswered, a helper is not late but broken. */
const MAX_OPEN_JOBS = 16;
const MAX_QUEUED_BYTES = 2 ** 20;

/** A result in the pieces in which it came, or why there is none. One of the wrong length is `malformed`. */
export type Reply = readonly Uint8Array[] | 'missed' | 'malformed' | 'gone';

export interface Line {
  /** Bytes that have been sent, and that the network has not taken yet. */
  readonly queuedBytes: number;
  send(bytes: Uint8Array): void;
  close(code: number, reason: string): void;
}

/** A helper's history with one table. */
export interface Conduct {
  /** It rises with each late result, and falls with each good one. */
  lateness: number;
  evictedUntilMs: number;
  /** The last epoch in which a large slice was considered. */
  weighedEpoch: number;
}

interface Job {
  readonly bytes: number;
  resolve(reply: Reply): void;
}

export class Volunteer {
  /** By the table's name, whether its slice there is large. */
  readonly holdings = new Map<string, boolean>();
  /** How many times longer its results take than its offer would have it. It is never below 1. */
  pace = 1;
  accepted = 0;
  late = 0;
  isGone = false;
  readonly #conduct = new Map<string, Conduct>();
  readonly #outbox: Outbox;
  readonly #jobs = new Map<number, Job>();
  #incoming:
    | { readonly id: number; readonly job: Job; readonly pieces: Uint8Array[]; left: number }
    | undefined;
  #nextId = 0;
  /** How many more messages that no job asked for it may send, until the next report. */
  #spareMessages = 8;

  constructor(
    /** The account's key, in hex. */
    readonly account: string,
    readonly issuedAtMs: number,
    readonly offer: Offer,
    readonly line: Line,
    timers: Timers,
    /** Called for a result of the wrong length, also a late one. */
    private readonly cheated: () => void,
    /** Called after each payload has been queued. It may close the line. */
    private readonly queued: (bytes: number) => void,
  ) {
    this.#outbox = new Outbox(
      bytesPerMs(offer),
      timers,
      (bytes) => line.send(bytes),
      () => line.queuedBytes > MAX_QUEUED_BYTES,
    );
  }

  get backlogBytes(): number {
    return this.#outbox.queuedBytes + this.line.queuedBytes;
  }

  get backlogMs(): number {
    return this.#outbox.backlogMs + this.line.queuedBytes / bytesPerMs(this.offer);
  }

  conductIn(table: string): Conduct {
    const conduct = this.#conduct.get(table) ?? { lateness: 0, evictedUntilMs: 0, weighedEpoch: -1 };
    this.#conduct.set(table, conduct);
    return conduct;
  }

  send(frame: ToHelper, ...payload: readonly Uint8Array[]): void {
    if (this.isGone) return;
    this.#outbox.send(toHelper.encode(frame), ...payload);
    for (const { length } of payload) this.queued(length);
  }

  /** Asks for a slice's sums. It resolves when they come, however late, and never rejects. */
  finish(slice: number, bytes: number): Promise<Reply> {
    if (this.#jobs.size >= MAX_OPEN_JOBS)
      this.line.close(CLOSE.tooSlow, `${MAX_OPEN_JOBS} jobs are unanswered`);
    if (this.isGone) return Promise.resolve('gone');
    const job = this.#nextId++ % 2 ** 32;
    return new Promise((resolve) => {
      this.#jobs.set(job, { bytes, resolve });
      this.send({ type: 'finish', slice, job });
    });
  }

  /** Call it at least once in each heartbeat. */
  report(credit: number, nowMs: number): void {
    this.#spareMessages = 8;
    const evictions = [...this.#conduct.values()].filter(
      ({ evictedUntilMs }) => evictedUntilMs > nowMs,
    ).length;
    const standing: Standing = { credit, accepted: this.accepted, late: this.late, evictions };
    this.send({ type: 'standing', ...standing });
  }

  /** Throws a `Rejection` or a `FormatError` to end the connection. */
  receive(bytes: Uint8Array): void {
    const incoming = this.#incoming;
    if (incoming) {
      incoming.left -= bytes.length;
      incoming.pieces.push(bytes);
      if (incoming.left < 0) this.#conclude(incoming.id, incoming.job, 'malformed');
      else if (incoming.left === 0) this.#conclude(incoming.id, incoming.job, incoming.pieces);
      else if (bytes.length < MIN_PIECE_BYTES) this.#conclude(incoming.id, incoming.job, 'malformed');
      return;
    }
    const frame = fromHelper.decode(bytes);
    if (frame.type === 'auth') throw new FormatError('a second auth frame');
    if (frame.type === 'alive') {
      this.overhead();
      return;
    }
    const job = this.#jobs.get(frame.job);
    if (!job) throw new FormatError(`job ${frame.job} is not open`);
    if (frame.bytes === job.bytes) this.#incoming = { id: frame.job, job, pieces: [], left: job.bytes };
    else this.#conclude(frame.job, job, frame.bytes === 0 ? 'missed' : 'malformed');
  }

  /** Counts a message that no job asked for. */
  overhead(): void {
    if (--this.#spareMessages < 0)
      throw new Rejection(CLOSE.tooFast, 'too many frames that no job asked for');
  }

  leave(): void {
    this.isGone = true;
    this.#outbox.close();
    for (const job of this.#jobs.values()) job.resolve('gone');
    this.#jobs.clear();
  }

  #conclude(id: number, job: Job, reply: Reply): void {
    this.#incoming = undefined;
    this.#jobs.delete(id);
    job.resolve(reply);
    if (reply === 'malformed') this.cheated();
  }
}
