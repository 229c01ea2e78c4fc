/** The browser's Opus codec. A codec that fails is closed by the browser, and is replaced on its next use. */
import type { SpeechFormat } from '@sotto/shared/calls/mailbox';
import { SAMPLE_RATE } from '../audio/messages.ts';

const MONO = { codec: 'opus', sampleRate: SAMPLE_RATE, numberOfChannels: 1 } as const;
/** A codec that is this far behind is handed nothing more until it catches up. */
const MAX_QUEUE = 256;

export class OpusEncoder {
  readonly #format: SpeechFormat;
  readonly #output: (packet: Uint8Array) => void;
  #encoder: AudioEncoder | undefined;
  #samples = 0;

  constructor(format: SpeechFormat, output: (packet: Uint8Array) => void) {
    this.#format = format;
    this.#output = output;
  }

  encode(samples: Float32Array<ArrayBuffer>): void {
    if (this.#encoder?.state !== 'configured') this.#encoder = this.#create();
    if (this.#encoder.encodeQueueSize > MAX_QUEUE) return;
    const data = new AudioData({
      format: 'f32-planar',
      sampleRate: SAMPLE_RATE,
      numberOfChannels: 1,
      numberOfFrames: samples.length,
      timestamp: Math.round((this.#samples * 1e6) / SAMPLE_RATE),
      data: samples,
    });
    this.#samples += samples.length;
    this.#encoder.encode(data);
    data.close();
  }

  close(): void {
    if (this.#encoder?.state === 'configured') this.#encoder.close();
  }

  #create(): AudioEncoder {
    const encoder = new AudioEncoder({
      output: (chunk) => {
        const packet = new Uint8Array(chunk.byteLength);
        chunk.copyTo(packet);
        this.#output(packet);
      },
      error: () => undefined,
    });
    const { bitsPerSecond, packetMs } = this.#format;
    const opus = {
      frameDuration: packetMs * 1000,
      usedtx: false,
      application: 'voip',
      signal: 'voice',
      complexity: 7,
    };
    encoder.configure({ ...MONO, bitrate: Math.ceil(bitsPerSecond), bitrateMode: 'constant', opus });
    return encoder;
  }
}

export class OpusDecoder {
  readonly #output: (position: number, samples: Float32Array<ArrayBuffer>) => void;
  /** Browsers smooth over gaps in timestamps, so each packet's position waits here for its samples. */
  #positions: number[] = [];
  #decoder: AudioDecoder | undefined;

  constructor(output: (position: number, samples: Float32Array<ArrayBuffer>) => void) {
    this.#output = output;
  }

  decode(position: number, packet: Uint8Array): void {
    if (this.#decoder?.state !== 'configured') this.#decoder = this.#create();
    if (packet.length === 0 || this.#positions.length > MAX_QUEUE) return;
    this.#positions.push(position);
    this.#decoder.decode(new EncodedAudioChunk({ type: 'key', timestamp: 0, data: packet }));
  }

  /** Drops what has yet to come out, and all memory of the last voice. */
  close(): void {
    if (this.#decoder?.state === 'configured') this.#decoder.close();
  }

  #create(): AudioDecoder {
    this.#positions = [];
    const decoder = new AudioDecoder({
      output: (data) => {
        const samples = new Float32Array(data.numberOfFrames);
        data.copyTo(samples, { planeIndex: 0, format: 'f32-planar' });
        data.close();
        const position = this.#positions.shift();
        if (position !== undefined) this.#output(position, samples);
      },
      error: () => undefined,
    });
    decoder.configure(MONO);
    return decoder;
  }
}
