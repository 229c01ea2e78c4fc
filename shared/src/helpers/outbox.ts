/** Sends frames and payloads in order, at a steady rate, so that they never crowd a call out of the same link. */
import { MAX_PIECE_BYTES, MIN_PIECE_BYTES } from './frames.ts';

/** About this much of the rate goes at once. */
const BURST_MS = 50;

export interface Timers {
  /** By a clock that never goes back. */
  nowMs(): number;
  /** Returns a function that cancels the timer. */
  setTimer(delayMs: number, fire: () => void): () => void;
}

/** It copies nothing. Its users bound what they queue, by `queuedBytes` or `backlogMs`. */
export class Outbox {
  readonly #pieceBytes: number;
  readonly #queue: Uint8Array[] = [];
  #queuedBytes = 0;
  /** When a link of this rate would have finished all that has been sent. */
  #freeAtMs = Number.NEGATIVE_INFINITY;
  #cancel: (() => void) | undefined;

  constructor(
    private readonly bytesPerMs: number,
    private readonly timers: Timers,
    private readonly transmit: (bytes: Uint8Array) => void,
    /** While the link is slower than the rate, the rest waits here. */
    private readonly isCongested: () => boolean = () => false,
  ) {
    this.#pieceBytes = Math.min(MAX_PIECE_BYTES, Math.max(MIN_PIECE_BYTES, Math.ceil(bytesPerMs * BURST_MS)));
  }

  get queuedBytes(): number {
    return this.#queuedBytes;
  }

  get backlogMs(): number {
    return this.#queuedBytes / this.bytesPerMs;
  }

  send(...parts: readonly Uint8Array[]): void {
    for (const part of parts) {
      for (let at = 0; at < part.length; at += this.#pieceBytes) {
        this.#queue.push(part.subarray(at, at + this.#pieceBytes));
      }
      this.#queuedBytes += part.length;
    }
    if (!this.#cancel) this.#drain(this.timers.nowMs());
  }

  close(): void {
    this.#cancel?.();
    this.#queue.length = 0;
  }

  /** `fromMs` is when this was due, so that a late timer loses none of the rate. */
  #drain(fromMs: number): void {
    const nowMs = this.timers.nowMs();
    this.#cancel = undefined;
    this.#freeAtMs = Math.max(this.#freeAtMs, fromMs, nowMs - BURST_MS);
    while (this.#queue.length > 0 && this.#freeAtMs < nowMs + BURST_MS * 0.9) {
      if (this.isCongested()) {
        this.#freeAtMs = nowMs + BURST_MS;
        break;
      }
      const piece = this.#queue.shift() as Uint8Array;
      this.#queuedBytes -= piece.length;
      this.#freeAtMs += piece.length / this.bytesPerMs;
      this.transmit(piece);
    }
    if (this.#queue.length === 0) return;
    this.#cancel = this.timers.setTimer(Math.ceil(this.#freeAtMs - nowMs), () => this.#drain(this.#freeAtMs));
  }
}
