/**
 * The audio thread's part of a call: microphone in, the other side's voice out. It talks straight to the
 * engine, so a busy page can't stall either. Its one message from the page is its port to the engine.
 */
import {
  type Activity,
  BLOCK_MS,
  type Captured,
  type Playback,
  samplesIn,
  VOICE_PROCESSOR,
} from './messages.ts';
import { Mixer } from './mixer.ts';

declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: new () => AudioWorkletProcessor): void;

const BLOCK = samplesIn(BLOCK_MS);
const BLOCKS_PER_REPORT = 5;
const METER_RANGE_DB = 60;

class VoiceProcessor extends AudioWorkletProcessor {
  #engine: MessagePort | undefined;
  readonly #mixer = new Mixer();
  #peak = 0;
  #blocks = 0;
  #reported = '';
  #block = new Float32Array(BLOCK);
  #filled = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data: engine }: MessageEvent<MessagePort>): void => {
      this.#engine = engine;
      engine.onmessage = ({ data }: MessageEvent<Playback>): void => this.#mixer.take(data);
    };
  }

  process(inputs: Float32Array[][], outputs: Float32Array[][]): boolean {
    const output = outputs[0]?.[0];
    if (!output) return true;
    this.#mixer.read(output);
    const input = inputs[0]?.[0];
    for (let i = 0; i < output.length; i++) {
      const sample = input?.[i] ?? 0;
      this.#block[this.#filled++] = sample;
      this.#peak = Math.max(this.#peak, Math.abs(sample));
      if (this.#filled < BLOCK) continue;
      const captured: Captured = { samples: this.#block, live: input !== undefined };
      this.#engine?.postMessage(captured, [this.#block.buffer]);
      this.#block = new Float32Array(BLOCK);
      this.#filled = 0;
      if (++this.#blocks % BLOCKS_PER_REPORT === 0) this.#report();
    }
    return true;
  }

  #report(): void {
    const level = Math.max(0, Math.min(1, 1 + (20 * Math.log10(this.#peak)) / METER_RANGE_DB));
    const activity: Activity = { level, speakers: this.#mixer.speakers };
    const text = JSON.stringify(activity);
    if (text !== this.#reported) this.port.postMessage(activity);
    this.#reported = text;
    this.#peak = 0;
  }
}

registerProcessor(VOICE_PROCESSOR, VoiceProcessor);
