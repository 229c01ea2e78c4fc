/**
 * A slow start for admission. Nobody is put out once they are in, so a rush must not be let in on the model's word alone:
 * past a part of its figure, the crowd grows only while the slowest ticks show room. It reads no clock.
 */
import type { Profile } from '@sotto/shared/plan';

/** The model knows the mean tick of an otherwise idle machine. This share of its figure is taken on trust. */
const TRUSTED = 0.45;
const STEP = 1.1;
/** The tick in which queries are replaced takes far longer than the others, and must end by this share of its time. */
const PROMPT = 0.5;
const LEAST_WINDOW_MS = 4000;

export class Ramp {
  readonly #promptMs: number;
  readonly #windowTicks: number;
  #window = { ticks: 0, slow: 0, leastUsers: Number.POSITIVE_INFINITY };
  /** The crowd that was last served promptly for a whole window. */
  #proved = 0;

  constructor({ tickMs, roundTicks }: Profile) {
    this.#promptMs = PROMPT * tickMs;
    this.#windowTicks = Math.max(2 * roundTicks, Math.ceil(LEAST_WINDOW_MS / tickMs));
  }

  /** `modelled` is how many the cost model says fit. */
  limit(modelled: number): number {
    return Math.ceil(Math.max(TRUSTED * modelled, STEP * this.#proved));
  }

  /** Takes one tick, whose last answer left `afterMs` after it closed. */
  observe(users: number, afterMs: number): void {
    const window = this.#window;
    window.leastUsers = Math.min(window.leastUsers, users);
    if (afterMs > this.#promptMs) window.slow++;
    if (++window.ticks < this.#windowTicks) return;
    // A window has two of the long ticks, so one slow tick is put down to chance.
    this.#proved =
      window.slow < 2 ? Math.max(this.#proved, window.leastUsers) : Math.min(this.#proved, users / STEP);
    this.#window = { ticks: 0, slow: 0, leastUsers: Number.POSITIVE_INFINITY };
  }
}
