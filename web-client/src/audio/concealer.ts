/** Carries a voice on over a gap, by repeating its last pitch period ever more softly. */
import { samplesIn } from './messages.ts';

/** Voices from about 65 to 400 Hz. */
const PERIOD = { least: samplesIn(2.5), most: samplesIn(15) } as const;
const MATCH = samplesIn(10);
/** Pitch needs far less than the full sample rate. */
const STRIDE = 4;
const HISTORY = 2048;
const STEADY = samplesIn(20);
const FADE = samplesIn(80);

export class Concealer {
  readonly #history = new Float32Array(HISTORY);
  readonly #cycle = new Float32Array(PERIOD.most);
  #played = 0;
  #period = PERIOD.least;
  #age = 0;

  /** Takes every sample that is played. */
  note(sample: number): void {
    this.#history[this.#played] = sample;
    this.#played = (this.#played + 1) % HISTORY;
  }

  /** The mean square of what was just played. */
  get power(): number {
    let sum = 0;
    for (let ago = 1; ago <= MATCH; ago += STRIDE) sum += this.#past(ago) ** 2;
    return (sum * STRIDE) / MATCH;
  }

  /** Begins a continuation of what was just played, and returns its pitch period in samples. */
  start(): number {
    let best = Number.NEGATIVE_INFINITY;
    for (let lag = PERIOD.least; lag <= PERIOD.most; lag += STRIDE / 2) {
      let match = 0;
      let energy = 1e-9;
      for (let ago = 1; ago <= MATCH; ago += STRIDE) {
        const earlier = this.#past(ago + lag);
        match += this.#past(ago) * earlier;
        energy += earlier * earlier;
      }
      const score = match / Math.sqrt(energy);
      if (score <= best) continue;
      best = score;
      this.#period = lag;
    }
    for (let i = 0; i < this.#period; i++) this.#cycle[i] = this.#past(this.#period - i);
    this.#age = 0;
    return this.#period;
  }

  next(): number {
    const age = this.#age++;
    const gain = Math.min(1, 1 - (age - STEADY) / FADE);
    return gain > 0 ? gain * (this.#cycle[age % this.#period] ?? 0) : 0;
  }

  #past(ago: number): number {
    return this.#history[(this.#played - ago + HISTORY) % HISTORY] ?? 0;
  }
}
