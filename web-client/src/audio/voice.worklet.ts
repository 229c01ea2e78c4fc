/**
 * The audio thread's part of a call: microphone in, the other side's voice out. It talks straight to the
 * engine, so a busy page can't stall either. Its one message from the page is its port to the engine.
 */
import {
  BLOCK_MS,
  type Captured,
  type Playback,
  type Speaking,
  samplesIn,
  VOICE_PROCESSOR,
} from './messages.ts';
import { Mixer } from './mixer.ts';

declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: new () => AudioWorkletProcessor): void;

const BLOCK = samplesIn(BLOCK_MS);

class VoiceProcessor extends AudioWorkletProcessor {
  #engine: MessagePort | undefined;
  readonly #mixer = new Mixer();
  #speakers = '';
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
      this.#block[this.#filled++] = input?.[i] ?? 0;
      if (this.#filled < BLOCK) continue;
      const captured: Captured = { samples: this.#block, live: input !== undefined };
      this.#engine?.postMessage(captured, [this.#block.buffer]);
      this.#block = new Float32Array(BLOCK);
      this.#filled = 0;
      this.#report();
    }
    return true;
  }

  #report(): void {
    const speaking: Speaking = { speakers: this.#mixer.speakers };
    if (speaking.speakers.join() !== this.#speakers) this.port.postMessage(speaking);
    this.#speakers = speaking.speakers.join();
  }
}

registerProcessor(VOICE_PROCESSOR, VoiceProcessor);
