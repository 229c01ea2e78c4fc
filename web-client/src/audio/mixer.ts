/** Plays everyone in a call at once, each through a jitter buffer of their own, and tells who is speaking. */
import { JitterBuffer } from './jitter-buffer.ts';
import { type Playback, samplesIn } from './messages.ts';

/** About -40 dB of full scale. */
const SPEAKING_POWER = 1e-4;
/** Someone still counts as speaking this long after their last sound, which bridges the gaps between words. */
const HANGOVER = samplesIn(400);
/** Above this, a sum of voices is bent towards full scale instead of being clipped there. */
const KNEE = 0.8;

export class Mixer {
  readonly #tracks = new Map<string, { readonly buffer: JitterBuffer; quietFor: number }>();
  #scratch = new Float32Array(0);

  get speakers(): string[] {
    return [...this.#tracks].filter(([, { quietFor }]) => quietFor < HANGOVER).map(([speaker]) => speaker);
  }

  take(playback: Playback): void {
    if (playback.type === 'reset') {
      this.#tracks.delete(playback.speaker);
      return;
    }
    const track = this.#tracks.get(playback.speaker) ?? { buffer: new JitterBuffer(), quietFor: HANGOVER };
    this.#tracks.set(playback.speaker, track);
    track.buffer.write(playback.position, playback.samples);
  }

  read(output: Float32Array): void {
    output.fill(0);
    if (this.#scratch.length !== output.length) this.#scratch = new Float32Array(output.length);
    const samples = this.#scratch;
    for (const track of this.#tracks.values()) {
      track.buffer.read(samples);
      let energy = 0;
      for (let i = 0; i < samples.length; i++) {
        const sample = samples[i] ?? 0;
        energy += sample * sample;
        output[i] = (output[i] ?? 0) + sample;
      }
      track.quietFor = energy > SPEAKING_POWER * samples.length ? 0 : track.quietFor + samples.length;
    }
    for (let i = 0; i < output.length; i++) {
      const sum = output[i] ?? 0;
      const over = Math.abs(sum) - KNEE;
      if (over > 0) output[i] = Math.sign(sum) * (KNEE + (1 - KNEE) * Math.tanh(over / (1 - KNEE)));
    }
  }
}
