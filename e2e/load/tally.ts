/** Counts what a crowd gets over a run of ticks. Whatever is not counted as good by the end was missed. */
import { percentile } from '../audio/percentile.ts';
import type { Verdict, Witness } from './witness.ts';

export interface Outcome {
  /** Those seated when the count began. One that is lost later goes on missing its answers. */
  readonly clients: number;
  readonly seconds: number;
  /** Decoded and compared, by the sample. */
  readonly checkedFrames: number;
  readonly wrongFrames: number;
  /** The larger of two shares: of everyone's ticks that went badly, and of the sample's frames that weren't right. */
  readonly missedShare: number;
  /** From the tick's upload deadline to the sample's decoded frame. */
  readonly latencyMsP50: number;
  readonly latencyMsP99: number;
  /** From that deadline to the answer's arrival, over all clients. */
  readonly arrivalMsP99: number;
  /** Of the answers that arrived. */
  readonly datagramShare: number;
}

export interface Span {
  readonly firstTick: number;
  readonly ticks: number;
  readonly tickMs: number;
  readonly clients: number;
  /** The sample's, in each tick. */
  readonly frames: number;
}

/** Arrivals are counted by the millisecond, and any later than this as this. */
const LATEST_MS = 60_000;

export class Tally {
  readonly #span: Span;
  readonly #arrivals = new Uint32Array(LATEST_MS + 1);
  readonly #latencies: number[] = [];
  readonly #mismatches: { readonly speaker: Witness; readonly tick: number }[] = [];
  #answers = 0;
  #goodTicks = 0;
  #byDatagrams = 0;

  constructor(span: Span) {
    this.#span = span;
  }

  covers(tick: number): boolean {
    return tick >= this.#span.firstTick && tick < this.#span.firstTick + this.#span.ticks;
  }

  /** A client's tick is good if its upload was in time and all its channels were answered. */
  answered(afterMs: number, good: boolean, byDatagrams: boolean): void {
    const bin = Math.min(LATEST_MS, Math.max(0, Math.ceil(afterMs)));
    this.#arrivals[bin] = (this.#arrivals[bin] as number) + 1;
    this.#answers++;
    if (good) this.#goodTicks++;
    if (byDatagrams) this.#byDatagrams++;
  }

  checked(tick: number, verdict: Verdict, afterMs: number): void {
    if (verdict === 'right') this.#latencies.push(afterMs);
    // The speaker's own answer, which says whether its upload was in time, may come after this one.
    else if (verdict !== 'missed') this.#mismatches.push({ ...verdict, tick });
  }

  get outcome(): Outcome {
    const { ticks, tickMs, clients, frames } = this.#span;
    const shortfall = (got: number, due: number): number => (due > 0 ? (due - got) / due : 1);
    const latency = (percent: number): number =>
      this.#latencies.length > 0 ? percentile(this.#latencies, percent) : LATEST_MS;
    let rank = Math.ceil(0.99 * this.#answers);
    return {
      clients,
      seconds: (ticks * tickMs) / 1000,
      checkedFrames: this.#latencies.length + this.#mismatches.length,
      wrongFrames: this.#mismatches.filter(({ speaker, tick }) => speaker.wasPunctual(tick)).length,
      missedShare: Math.max(
        shortfall(this.#goodTicks, ticks * clients),
        shortfall(this.#latencies.length, ticks * frames),
      ),
      latencyMsP50: latency(50),
      latencyMsP99: latency(99),
      arrivalMsP99: this.#arrivals.findIndex((count) => {
        rank -= count;
        return rank <= 0;
      }),
      datagramShare: this.#byDatagrams / Math.max(1, this.#answers),
    };
  }
}
