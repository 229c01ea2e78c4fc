/**
 * Speech between the worklet's samples and the engine's packets.
 *
 * The codec works all the time. With no microphone it encodes a made-up voice, and with nobody to hear it
 * decodes that, so the device's load is much the same in a call as out of one.
 */
import type { Speech, SpeechFormat } from '@sotto/shared/calls/mailbox';
import { BLOCK_MS, type Captured, type Playback, SAMPLE_RATE, samplesIn } from '../audio/messages.ts';
import { OpusDecoder, OpusEncoder } from './opus.ts';

/** A buzz with a voice's pitch and some breath, so that the encoder takes its usual path. */
const FILLER = Float32Array.from(
  { length: samplesIn(BLOCK_MS) },
  (_, i) => 0.02 * (((i * 150) / SAMPLE_RATE) % 1) - 0.01 + 0.004 * (Math.random() - 0.5),
);

export class Voice {
  readonly #worklet: MessagePort;
  readonly #speak: (packet: Uint8Array) => void;
  readonly #decoder = new OpusDecoder((position, samples) =>
    this.#play({ type: 'speech', position, samples }),
  );
  readonly #idleDecoder = new OpusDecoder(() => undefined);
  #running: { readonly format: SpeechFormat; readonly encoder: OpusEncoder } | undefined;
  #live = false;
  #captured = false;
  #fillerPacket: Uint8Array = new Uint8Array();
  /** The other side's last packet number, without its wrapping at 2^16. */
  #packet: number | undefined;
  muted = false;

  constructor(worklet: MessagePort, speak: (packet: Uint8Array) => void) {
    this.#worklet = worklet;
    this.#speak = speak;
    worklet.onmessage = ({ data }: MessageEvent<Captured>): void => {
      this.#captured = true;
      this.#encode(data);
    };
  }

  start(format: SpeechFormat): void {
    this.stop();
    const encoder = new OpusEncoder(format, (packet) => {
      if (this.#live) this.#speak(packet);
      else this.#fillerPacket = packet;
    });
    this.#running = { format, encoder };
  }

  stop(): void {
    this.#running?.encoder.close();
    this.#running = undefined;
  }

  /** Call it every tick. It keeps the encoder busy while the browser doesn't let the worklet run. */
  tick(tickMs: number): void {
    if (!this.#captured)
      for (let ms = 0; ms < tickMs; ms += BLOCK_MS) this.#encode({ samples: FILLER, live: false });
    this.#captured = false;
  }

  hear(speech: Speech | undefined): void {
    if (!this.#running) return;
    const { packetMs, packetsPerTick } = this.#running.format;
    const packets = speech?.packets.slice(0, packetsPerTick) ?? [];
    if (speech) {
      const last = this.#packet ?? speech.sequence;
      const first = last + (((speech.sequence - last) << 16) >> 16);
      this.#packet = first;
      for (const [index, packet] of packets.entries()) {
        this.#decoder.decode((first + index) * samplesIn(packetMs), packet);
      }
    }
    for (let i = packets.length; i < packetsPerTick; i++) this.#idleDecoder.decode(0, this.#fillerPacket);
  }

  endCall(): void {
    if (this.#packet === undefined) return;
    this.#packet = undefined;
    this.#decoder.close();
    this.#play({ type: 'reset' });
  }

  #encode({ samples, live }: Captured): void {
    this.#live = live && !this.muted;
    this.#running?.encoder.encode(this.#live ? samples : FILLER);
  }

  #play(playback: Playback): void {
    this.#worklet.postMessage(playback, playback.type === 'speech' ? [playback.samples.buffer] : []);
  }
}
