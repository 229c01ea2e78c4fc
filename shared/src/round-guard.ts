/**
 * Keeps a client from using any tick twice, also across reloads and whatever rounds a server names.
 *
 * Tokens and nonces are functions of the time, so a second use would show which are real, or break the cipher.
 * Time is reserved in storage ahead of its use, and a new start begins after the last reservation.
 */
import { type Profile, tickTimeMs } from './plan.ts';

/** A reservation is renewed when this much of it is left, to give storage time. */
const RENEW_AHEAD_MS = 900;
/** How much further each renewal reaches. A reload has to sit out this and the above, at worst. */
const RENEW_BY_MS = 1500;

export class RoundGuard {
  /** Nothing before this belongs to the present run. */
  readonly startMs: number;
  readonly #save: (untilMs: number) => Promise<void>;
  #nextMs: number;
  #savedUntilMs: number;
  #saving = false;

  /** `save` reports its own failures. Until it succeeds, no further tick is granted. */
  constructor(reservedUntilMs: number, save: (untilMs: number) => Promise<void>) {
    this.startMs = this.#nextMs = this.#savedUntilMs = reservedUntilMs;
    this.#save = save;
  }

  /** No tick from this time on has been granted. */
  get reachMs(): number {
    return this.#savedUntilMs;
  }

  /** Whether `tick` may carry anything derived from a lasting key. It says yes once at most. */
  claim(profile: Profile, tick: number): boolean {
    const timeMs = tickTimeMs(profile, tick);
    const granted = timeMs >= this.#nextMs && timeMs < this.#savedUntilMs;
    if (granted) this.#nextMs = timeMs + 1;
    const neededMs = timeMs + Math.max(RENEW_AHEAD_MS, profile.tickMs);
    if (neededMs >= this.#savedUntilMs && !this.#saving) void this.#reserve(neededMs + RENEW_BY_MS);
    return granted;
  }

  async #reserve(untilMs: number): Promise<void> {
    this.#saving = true;
    try {
      await this.#save(untilMs);
      this.#savedUntilMs = untilMs;
    } catch {
      // The next tick tries again.
    } finally {
      this.#saving = false;
    }
  }
}
