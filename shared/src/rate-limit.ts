/** Allows one event every `costMs`, and `burstMs` worth of them at once. It reads no clock. */
export class RateLimit {
  readonly #costMs: number;
  readonly #burstMs: number;
  /** The time until which the events so far have used up the allowance. */
  #spentUntilMs = Number.NEGATIVE_INFINITY;

  constructor(costMs: number, burstMs: number) {
    this.#costMs = costMs;
    this.#burstMs = burstMs;
  }

  take(nowMs: number): boolean {
    const untilMs = Math.max(this.#spentUntilMs, nowMs) + this.#costMs;
    if (untilMs - nowMs > this.#burstMs) return false;
    this.#spentUntilMs = untilMs;
    return true;
  }
}
