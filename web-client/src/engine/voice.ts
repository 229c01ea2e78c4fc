/**
 * Speech between the worklet's samples and the engine's packets.
 *
 * The codec works all the time. With no microphone it encodes a made-up voice, and with nobody to hear it
 * decodes that, so the device's load is much the same in a call as out of one.
 */
import type { Voice as Heard } from '@sotto/shared/calls/call';
import type { SpeechFormat } from '@sotto/shared/calls/mailbox';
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
  /** Each speaker's decoder, and their last packet's number without its wrapping at 2^16. */
  readonly #speakers = new Map<string, { readonly decoder: OpusDecoder; packet: number }>();
  readonly #idleDecoder = new OpusDecoder(() => undefined);
  #running: { readonly format: SpeechFormat; readonly encoder: OpusEncoder } | undefined;
  #live = false;
  #captured = false;
  #fillerPacket: Uint8Array = new Uint8Array();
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

  /** Decodes as many packets as `channels` speakers would send, whoever did. */
  hear(voices: readonly Heard[], channels: number): void {
    if (!this.#running) return;
    const { packetMs, packetsPerTick } = this.#running.format;
    let idle = channels * packetsPerTick;
    for (const { contactId: speaker, sequence, packets } of voices) {
      const track = this.#speakers.get(speaker) ?? {
        decoder: new OpusDecoder((position, samples) =>
          this.#play({ type: 'speech', speaker, position, samples }),
        ),
        packet: sequence,
      };
      this.#speakers.set(speaker, track);
      track.packet += ((sequence - track.packet) << 16) >> 16;
      for (const [index, packet] of packets.slice(0, packetsPerTick).entries()) {
        track.decoder.decode((track.packet + index) * samplesIn(packetMs), packet);
        idle--;
      }
    }
    while (idle-- > 0) this.#idleDecoder.decode(0, this.#fillerPacket);
  }

  /** Silences and forgets everyone else. */
  keepOnly(speakers: readonly string[]): void {
    for (const [speaker, { decoder }] of this.#speakers) {
      if (speakers.includes(speaker)) continue;
      decoder.close();
      this.#speakers.delete(speaker);
      this.#play({ type: 'reset', speaker });
    }
  }

  #encode({ samples, live }: Captured): void {
    this.#live = live && !this.muted;
    this.#running?.encoder.encode(this.#live ? samples : FILLER);
  }

  #play(playback: Playback): void {
    this.#worklet.postMessage(playback, playback.type === 'speech' ? [playback.samples.buffer] : []);
  }
}
