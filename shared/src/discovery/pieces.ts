/** A message of any length crosses the socket as its length and then its bytes, cut into frames of a bounded size. */
import { ByteReader, expectLength, pack, u32 } from '../bytes.ts';

export const PIECE_BYTES = 2 ** 18;
export const MAX_DISCOVERY_FRAME_BYTES: number = 4 + PIECE_BYTES;

/** All but the first are views of `message`. */
export function* piecesOf(message: Uint8Array<ArrayBuffer>): Generator<Uint8Array<ArrayBuffer>> {
  yield pack([u32(message.length), message.subarray(0, PIECE_BYTES)]);
  for (let at = PIECE_BYTES; at < message.length; at += PIECE_BYTES)
    yield message.subarray(at, at + PIECE_BYTES);
}

export class Assembler {
  #message: Uint8Array | undefined;
  #filled = 0;

  /** `admit` is told each message's length before there is room for it, and throws to refuse. */
  constructor(private readonly admit: (length: number) => void) {}

  /** Of the message in hand. */
  get progress(): { readonly done: number; readonly total: number } {
    return { done: this.#filled, total: this.#message?.length ?? 0 };
  }

  /** Gives the message that this frame completes. Throws a `FormatError` for a frame of the wrong size. */
  push(frame: Uint8Array): Uint8Array | undefined {
    const input = new ByteReader(frame);
    if (!this.#message) {
      const length = input.u32();
      this.admit(length);
      this.#message = new Uint8Array(length);
    }
    const [message, piece] = [this.#message, input.rest()];
    expectLength('a piece', piece, Math.min(PIECE_BYTES, message.length - this.#filled));
    message.set(piece, this.#filled);
    this.#filled += piece.length;
    if (this.#filled < message.length) return undefined;
    this.#message = undefined;
    this.#filled = 0;
    return message;
  }
}
