/** Cuts frames as `split` does, but into one buffer and four bytes at a time, since a server does it for everyone. */
import { PARITY_PIECES, PIECE_BYTES } from '@sotto/shared/datagrams/pieces';

const HEADER_BYTES = 7;
/** A datagram starts one byte into its slot, so that its piece starts on a word. */
const PIECE_AT = 1 + HEADER_BYTES;

export class Splitter {
  #frameBytes = 0;
  #pieceBytes = 0;
  #slotWords = 0;
  #words = new Int32Array();
  #datagrams: Buffer[] = [];

  /** The next call overwrites the result. */
  split(id: number, frame: Uint8Array): readonly Uint8Array[] {
    if (frame.length !== this.#frameBytes) this.#layOut(frame.length);
    const [words, slot, size] = [this.#words, this.#slotWords, this.#pieceBytes];
    const count = this.#datagrams.length - PARITY_PIECES;
    for (const [index, datagram] of this.#datagrams.entries()) {
      datagram.writeUInt16BE(id & 0xffff);
      if (index < count) datagram.set(frame.subarray(index * size, (index + 1) * size), HEADER_BYTES);
    }
    for (let at = PIECE_AT / 4; at < slot; at++) {
      let [p, q] = [0, 0];
      // Horner's rule, doubling four elements of GF(2^8) at once.
      for (let index = count - 1; index >= 0; index--) {
        const word = words[index * slot + at] as number;
        p ^= word;
        q = ((q & 0x7f7f7f7f) << 1) ^ Math.imul((q >>> 7) & 0x01010101, 0x1d) ^ word;
      }
      words[count * slot + at] = p;
      words[(count + 1) * slot + at] = q;
    }
    return this.#datagrams;
  }

  #layOut(frameBytes: number): void {
    const count = Math.ceil(frameBytes / PIECE_BYTES);
    this.#frameBytes = frameBytes;
    this.#pieceBytes = Math.ceil(frameBytes / count);
    this.#slotWords = Math.ceil((PIECE_AT + this.#pieceBytes) / 4);
    this.#words = new Int32Array((count + PARITY_PIECES) * this.#slotWords);
    this.#datagrams = Array.from({ length: count + PARITY_PIECES }, (_, index) => {
      const start = 4 * index * this.#slotWords + PIECE_AT - HEADER_BYTES;
      const datagram = Buffer.from(this.#words.buffer, start, HEADER_BYTES + this.#pieceBytes);
      datagram.writeUInt8(index, 2);
      datagram.writeUInt32BE(frameBytes, 3);
      return datagram;
    });
  }
}
