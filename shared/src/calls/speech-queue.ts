/** Holds encoded packets between the microphone's clock and the server's. */
import { ByteReader, randomBytes } from '../bytes.ts';
import type { Speech, SpeechFormat } from './mailbox.ts';

/** A packet or two left over absorb the jitter between the clocks. More would only be delay. */
const MAX_LEFT_OVER_MS = 40;
const MAX_PACKETS = 256;

export class SpeechQueue {
  readonly #packets: Uint8Array[] = [];
  /** It starts anywhere, so that it does not tell a listener how long ago the last call ended. */
  #sequence = new ByteReader(randomBytes(2)).u16();

  push(packet: Uint8Array): void {
    if (this.#packets.push(packet) > MAX_PACKETS) this.#packets.shift();
  }

  clear(): void {
    this.#packets.length = 0;
  }

  /**
   * One tick's packets: fewer if the microphone is behind, and without the oldest if it is ahead.
   * They are numbered here, so that a gap tells the listener of a loss on the way and of nothing else.
   */
  take({ packetMs, packetsPerTick, packetBytes }: SpeechFormat): Speech {
    const leftOver = this.#packets.length - packetsPerTick;
    if (leftOver > Math.max(1, MAX_LEFT_OVER_MS / packetMs)) this.#packets.splice(0, leftOver - 1);
    // A packet over its size can't be sent. An empty one keeps its place in time, and is heard as lost.
    const packets = this.#packets
      .splice(0, packetsPerTick)
      .map((packet) => (packet.length <= packetBytes ? packet : new Uint8Array()));
    const sequence = this.#sequence;
    this.#sequence = (sequence + packets.length) & 0xffff;
    return { sequence, packets };
  }
}
