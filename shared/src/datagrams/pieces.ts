/**
 * Cuts a lossy frame into packet-sized pieces, and puts it together from those that arrive.
 *
 * Two parity pieces follow the data, and any two pieces may be lost: P is the sum of the data pieces in
 * GF(2^8), and Q their sum weighted by powers of 2, as in RAID 6. A frame of one piece is simply sent three times.
 */
import { ByteReader, expectLength, FormatError, pack, u8, u16, u32 } from '../bytes.ts';

/** With its header and those of SCTP, DTLS, UDP and IPv6, a piece fits the smallest packet that IPv6 allows. */
export const PIECE_BYTES = 1140;
export const PARITY_PIECES = 2;
const HEADER_BYTES = 7;
const MAX_DATA_PIECES = 250;
export const MAX_DATAGRAM_BYTES = HEADER_BYTES + PIECE_BYTES;
export const MAX_PIECED_BYTES = MAX_DATA_PIECES * PIECE_BYTES;
/** Frames that can be in progress at once. An older one would be too late to be of use. */
const OPEN_FRAMES = 16;

const double = (byte: number): number => ((byte << 1) & 0xff) ^ (byte & 0x80 ? 0x1d : 0);
const POWERS = [1];
while (POWERS.length < 255) POWERS.push(double(POWERS.at(-1) ?? 0));
const LOGS = new Map(POWERS.map((power, exponent) => [power, exponent]));

/** Adds `source`, times 2 to the `exponent`, to `target`. */
function addScaled(target: Uint8Array, source: Uint8Array, exponent: number): void {
  const products = SCALED[(exponent + 255) % 255] ?? [];
  for (let i = 0; i < source.length; i++) target[i] = (target[i] ?? 0) ^ (products[source[i] ?? 0] ?? 0);
}

const SCALED = POWERS.map((_, exponent) =>
  Uint8Array.from({ length: 256 }, (_, byte) =>
    byte ? (POWERS[((LOGS.get(byte) ?? 0) + exponent) % 255] ?? 0) : 0,
  ),
);

function layout(frameBytes: number): { readonly count: number; readonly size: number } {
  const count = Math.ceil(frameBytes / PIECE_BYTES);
  return { count, size: Math.ceil(frameBytes / count) };
}

/** The size of all of a frame's datagrams together. A frame that is too long for them goes as it is. */
export function piecedBytes(frameBytes: number): number {
  const { count, size } = layout(frameBytes);
  return frameBytes > MAX_PIECED_BYTES ? frameBytes : (count + PARITY_PIECES) * (HEADER_BYTES + size);
}

/** All of a frame's datagrams are of one length, which follows from the frame's. `id` counts frames, mod 2^16. */
export function split(id: number, frame: Uint8Array): Uint8Array<ArrayBuffer>[] {
  const { count, size } = layout(frame.length);
  const whole = new Uint8Array((count + PARITY_PIECES) * size);
  const piece = (index: number): Uint8Array => whole.subarray(index * size, (index + 1) * size);
  whole.set(frame);
  for (let index = 0; index < count; index++) {
    addScaled(piece(count), piece(index), 0);
    addScaled(piece(count + 1), piece(index), index);
  }
  return Array.from({ length: count + PARITY_PIECES }, (_, index) =>
    pack([u16(id & 0xffff), u8(index), u32(frame.length), piece(index)]),
  );
}

interface Partial {
  readonly length: number;
  /** By index. It is dropped once the frame is complete. */
  pieces: Map<number, Uint8Array> | undefined;
}

export class Assembler {
  readonly #maxFrameBytes: number;
  readonly #frames = new Map<number, Partial>();

  constructor(maxFrameBytes: number) {
    this.#maxFrameBytes = Math.min(maxFrameBytes, MAX_PIECED_BYTES);
  }

  /** Returns the frame that this datagram completes. Throws a `FormatError` for one that `split` can't have made. */
  take(datagram: Uint8Array): Uint8Array | undefined {
    const input = new ByteReader(datagram);
    const [id, index, length, piece] = [input.u16(), input.u8(), input.u32(), input.rest()];
    if (length < 1 || length > this.#maxFrameBytes) {
      throw new FormatError(
        `a datagram is for a frame of ${length} bytes, expected 1 to ${this.#maxFrameBytes}`,
      );
    }
    const { count, size } = layout(length);
    expectLength("a datagram's piece", piece, size);
    if (index >= count + PARITY_PIECES) throw new FormatError(`piece ${index} of a frame that has ${count}`);

    const partial = this.#frames.get(id) ?? { length, pieces: new Map() };
    if (partial.length !== length) throw new FormatError('the pieces of one frame differ in its length');
    this.#frames.set(id, partial);
    for (const old of this.#frames.keys()) if (this.#frames.size > OPEN_FRAMES) this.#frames.delete(old);

    const { pieces } = partial;
    if (!pieces || pieces.set(index, piece).size < count) return undefined;
    partial.pieces = undefined;
    return restore(pieces, count, size).subarray(0, length);
  }
}

function restore(pieces: ReadonlyMap<number, Uint8Array>, count: number, size: number): Uint8Array {
  const whole = new Uint8Array(count * size);
  const slot = (index: number): Uint8Array => whole.subarray(index * size, (index + 1) * size);
  for (const [index, piece] of pieces) if (index < count) slot(index).set(piece);
  const [x, y] = Array.from({ length: count }, (_, index) => index).filter((index) => !pieces.has(index));
  if (x === undefined) return whole;

  // Taking the pieces that arrived out of each parity leaves what the lost ones put in.
  const [p, q] = [count, count + 1].map((parity) => {
    const rest = pieces.has(parity) ? Uint8Array.from(pieces.get(parity) ?? []) : undefined;
    for (let index = 0; rest && index < count; index++)
      addScaled(rest, slot(index), parity === count ? 0 : index);
    return rest;
  });
  if (p && q && y !== undefined) {
    // p = X + Y and q = 2^x X + 2^y Y, so X = (q + 2^y p) / (2^x + 2^y).
    addScaled(q, p, y);
    addScaled(slot(x), q, -(LOGS.get((POWERS[x] ?? 0) ^ (POWERS[y] ?? 0)) ?? 0));
    addScaled(p, slot(x), 0);
    slot(y).set(p);
  } else if (p) slot(x).set(p);
  else if (q) addScaled(slot(x), q, -x);
  return whole;
}
