/** What passes between the audio worklet and the engine. All sound is mono, at one rate. */

export const SAMPLE_RATE = 48_000;
export const samplesIn = (ms: number): number => Math.round((ms * SAMPLE_RATE) / 1000);

export const BLOCK_MS = 20;
export const VOICE_PROCESSOR = 'sotto-voice';

/** One block from the microphone. Blocks come whether or not one is open. */
export interface Captured {
  readonly samples: Float32Array<ArrayBuffer>;
  readonly live: boolean;
}

export type Playback =
  /** `position` counts samples on the speaker's own timeline. */
  | {
      readonly type: 'speech';
      readonly speaker: string;
      readonly position: number;
      readonly samples: Float32Array<ArrayBuffer>;
    }
  /** They have left the call. */
  | { readonly type: 'reset'; readonly speaker: string };

/** From the worklet to the page, a few times a second while it changes. */
export interface Activity {
  /** The microphone's recent peak, from 0 at -60 dB to 1 at full scale. */
  readonly level: number;
  /** Whose voice is playing. */
  readonly speakers: readonly string[];
}
