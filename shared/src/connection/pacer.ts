/**
 * Decides when each tick's upload leaves: as late as possible, for the sake of latency, yet in time.
 *
 * Its inputs are the server's beats and the times at which they arrive, so nothing secret can move a send.
 * Between beats it runs on by its own clock, so a lost answer never costs an upload.
 */
import type { Beat } from '../wire/frames.ts';

/** How many beats each estimate looks back over. */
const WINDOW = 64;
/** The slowest uploads in the window that are put down to chance, and not made room for. */
const OUTLIERS = 2;
const MARGIN_MS = 20;
/** Each change of the lead costs a listener a few milliseconds of speech, so small ones are not made. */
const HYSTERESIS_MS = 20;
const MAX_LEAD_MS = 2000;
/** However the server hurries, two uploads are at least this share of a tick apart. */
const LEAST_SPACING = 0.5;

export interface Slot {
  readonly tick: number;
  readonly sendAtMs: number;
}

export class Pacer {
  readonly #tickMs: number;
  /** For each recent beat, when tick 0 would have been seen to close. The earliest had the least delay. */
  readonly #origins: number[] = [];
  /** For each recent upload, the lead with which it would have arrived just in time. */
  readonly #needs: number[];
  /** The planned send time of each upload that the server has not yet reported on. */
  readonly #unreported = new Map<number, number>();
  #leadMs: number;
  #last = { tick: 0, sentAtMs: Number.NEGATIVE_INFINITY };

  /** `roundTripMs` is a first guess at the lead. */
  constructor(tickMs: number, roundTripMs: number) {
    this.#tickMs = tickMs;
    this.#needs = [roundTripMs];
    this.#leadMs = Math.min(roundTripMs + MARGIN_MS, MAX_LEAD_MS);
  }

  hear(beat: Beat, nowMs: number): void {
    remember(this.#origins, nowMs - beat.ageMs - beat.tick * this.#tickMs);
    const plannedMs = this.#unreported.get(beat.uploadTick);
    if (plannedMs === undefined) return;
    this.#unreported.delete(beat.uploadTick);
    remember(this.#needs, this.#closeMs(beat.uploadTick) - plannedMs - beat.slackMs);

    const ranked = this.#needs.toSorted((a, b) => b - a);
    const needMs = Math.max(0, ranked[Math.min(OUTLIERS, ranked.length >> 2)] ?? 0);
    const spareMs = this.#leadMs - needMs;
    if (spareMs < MARGIN_MS / 2 || spareMs > MARGIN_MS + HYSTERESIS_MS) {
      this.#leadMs = Math.min(needMs + MARGIN_MS, MAX_LEAD_MS);
    }
  }

  /** The next upload, which leaves no sooner than `earliestMs`. There is none before the first beat. */
  next(earliestMs: number): Slot | undefined {
    if (this.#origins.length === 0) return undefined;
    const fromMs = Math.max(earliestMs, this.#last.sentAtMs + LEAST_SPACING * this.#tickMs);
    // An upload that is a little late still counts for the next tick. One that is very late is skipped.
    const reachable = Math.round((fromMs + this.#leadMs - this.#closeMs(0)) / this.#tickMs);
    const tick = Math.max(this.#last.tick + 1, reachable);
    return { tick, sendAtMs: Math.max(fromMs, this.#closeMs(tick) - this.#leadMs) };
  }

  sent(slot: Slot, nowMs: number): void {
    this.#last = { tick: slot.tick, sentAtMs: nowMs };
    this.#unreported.set(slot.tick, slot.sendAtMs);
    for (const tick of this.#unreported.keys()) if (tick < slot.tick - WINDOW) this.#unreported.delete(tick);
  }

  /** When a beat sent at the close of `tick` arrives, at best. */
  #closeMs(tick: number): number {
    return Math.min(...this.#origins) + tick * this.#tickMs;
  }
}

function remember(window: number[], value: number): void {
  if (window.push(value) > WINDOW) window.shift();
}
