/**
 * Turns speech that arrives in bursts, late or not at all, into a steady stream with as little delay as will do.
 *
 * The delay follows the slowest recent arrivals, which also takes care of drift between the two ends' clocks.
 * It changes in pauses where it can, and otherwise by one pitch period at a time.
 */
import { Concealer } from './concealer.ts';
import { samplesIn } from './messages.ts';

/** Room for the longest tick and the most delay. */
const CAPACITY = 2 ** 18;
/** How long the slowest arrivals should still wait before they are played. */
const MARGIN = samplesIn(50);
/** A smaller difference from the wanted delay isn't worth a splice. */
const TOLERANCE = samplesIn(20);
/** Speech that is this much early or late starts a new timeline. */
const MAX_SHIFT = samplesIn(600);
/** Arrivals are judged by the slowest in each span, over this many spans. */
const SPAN = samplesIn(250);
const SPANS = 24;
const CROSSFADE = samplesIn(5);
const SETTLE = samplesIn(1000);
/** After waiting this long for a pause, the delay is changed in the midst of speech. */
const PATIENCE = samplesIn(1500);
const SPLICE_SPACING = samplesIn(100);
/** About -45 dB of full scale. */
const QUIET_POWER = 3e-5;

export class JitterBuffer {
  readonly #samples = new Float32Array(CAPACITY);
  /** The position that each slot holds, so that stale ones need no clearing. */
  readonly #positions = new Float64Array(CAPACITY).fill(Number.NaN);
  readonly #concealer = new Concealer();
  /** Samples played so far. */
  #clock = 0;
  #playhead: number | undefined;
  /** Samples to conceal before the playhead moves on. */
  #hold = 0;
  /** Samples left of the fade from concealment back to speech. */
  #fade = 0;
  /** The furthest that this timeline has been written. */
  #end = 0;
  #writtenAt = 0;
  /** For each recent span, the least of position minus clock among its arrivals. */
  #arrivals: { readonly span: number; least: number }[] = [];
  /** When the delay may next be changed, and when it was last as wanted. */
  #adjustAt = 0;
  #contentAt = 0;

  write(position: number, samples: Float32Array): void {
    const lead = position - this.#clock;
    const headroom = this.#playhead === undefined ? Number.NaN : position - this.#playhead + this.#hold;
    // The later packets of a burst are early by their nature.
    const inBurst =
      position === this.#end && this.#clock - this.#writtenAt < CROSSFADE * 4 && headroom < CAPACITY / 2;
    if (!(headroom > -MAX_SHIFT && (headroom < MAX_SHIFT || inBurst))) {
      this.#arrivals = [];
      this.#end = position;
      this.#jump(position, MARGIN);
    } else if (headroom < 0 && position >= this.#end) {
      // None of it has been played, as the gap was being concealed. Better late than lost.
      this.#jump(position, CROSSFADE);
    }
    for (let index = 0; index < samples.length; index++) {
      const slot = (position + index) & (CAPACITY - 1);
      this.#samples[slot] = samples[index] ?? 0;
      this.#positions[slot] = position + index;
    }
    this.#end = Math.max(this.#end, position + samples.length);
    this.#writtenAt = this.#clock;

    const span = Math.floor(this.#clock / SPAN);
    const latest = this.#arrivals.at(-1);
    if (latest?.span === span) latest.least = Math.min(latest.least, lead);
    else if (this.#arrivals.push({ span, least: lead }) > SPANS) this.#arrivals.shift();
  }

  read(output: Float32Array): void {
    if (this.#playhead === undefined) {
      output.fill(0);
      return;
    }
    let playhead = this.#playhead + this.#adjustment(this.#playhead);
    for (let i = 0; i < output.length; i++) {
      let sample = this.#hold === 0 ? this.#at(playhead) : undefined;
      if (sample === undefined) {
        if (this.#fade < CROSSFADE) this.#splice();
        sample = this.#concealer.next();
      } else if (this.#fade > 0) {
        sample += (this.#concealer.next() - sample) * (--this.#fade / CROSSFADE);
      }
      output[i] = sample;
      this.#concealer.note(sample);
      if (this.#hold > 0) this.#hold--;
      else playhead++;
    }
    this.#playhead = playhead;
    this.#clock += output.length;
  }

  #at(position: number): number | undefined {
    const slot = position & (CAPACITY - 1);
    return this.#positions[slot] === position ? this.#samples[slot] : undefined;
  }

  /** It waits by holding, since what lies before `position` may have been played already. */
  #jump(position: number, wait: number): void {
    if (this.#fade < CROSSFADE) this.#splice();
    this.#playhead = position;
    this.#hold = wait;
    this.#adjustAt = this.#contentAt = this.#clock + SETTLE;
  }

  /** Whatever is played next fades in from a continuation of the past. Returns the pitch period. */
  #splice(): number {
    this.#fade = CROSSFADE;
    return this.#concealer.start();
  }

  /** Moves the delay towards what arrivals call for. Returns how many samples to skip. */
  #adjustment(playhead: number): number {
    if (this.#clock < this.#adjustAt || this.#fade > 0) return 0;
    // The very slowest is put down to chance.
    const [, slow] = this.#arrivals.map(({ least }) => least).sort((a, b) => a - b);
    const excess = slow === undefined ? 0 : slow + this.#clock - playhead - MARGIN;
    if (Math.abs(excess) < TOLERANCE) {
      this.#adjustAt = this.#contentAt = this.#clock + SPLICE_SPACING;
      return 0;
    }

    const quiet = this.#concealer.power < QUIET_POWER ? this.#quietAhead(playhead, Math.abs(excess)) : 0;
    if (quiet < CROSSFADE && this.#clock < this.#contentAt + PATIENCE) return 0;
    const period = this.#splice();
    const step = quiet < CROSSFADE ? period : quiet;
    this.#adjustAt = this.#clock + SPLICE_SPACING;
    if (excess > 0) return step;
    this.#hold = step;
    return 0;
  }

  /** How many of the next `most` samples are there and quiet. */
  #quietAhead(playhead: number, most: number): number {
    let length = 0;
    while (length < most && (this.#at(playhead + length) ?? 1) ** 2 < 8 * QUIET_POWER) length++;
    return length;
  }
}
