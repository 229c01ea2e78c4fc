/**
 * Bounds the work of reading OpenPGP packets (RFC 9580, 4.2). The library pays for each packet and each piece of one,
 * and a few kilobytes can unpack to millions of them. So their lengths are walked first, which costs next to nothing.
 */
import * as openpgp from 'openpgp';
import { pack } from '../../bytes.ts';
import { MAX_OVERHEAD_BYTES, MAX_PACKETS, MAX_PIECES } from './limits.ts';

const { packet } = openpgp.enums;
/** The packets that the library reads no fields from, however long they are. */
const BULK: readonly (number | undefined)[] = [
  packet.literalData,
  packet.compressedData,
  packet.symmetricallyEncryptedData,
  packet.symEncryptedIntegrityProtectedData,
  packet.aeadEncryptedData,
  packet.padding,
];

/** The library wraps errors, and keeps only their words. */
export const TOO_FRAGMENTED = 'too many OpenPGP packets';

/** The type of the packet that the bytes begin with. */
export function packetTag([first = 0]: Uint8Array): number | undefined {
  if (first < 0x80) return undefined;
  return first & 0x40 ? first & 0x3f : (first >> 2) & 0x0f;
}

interface Piece {
  readonly end: number;
  /** Another length follows it, within the same packet. */
  readonly partial: boolean;
}

/** The piece whose length is written at `at`, in a packet whose first byte is `header`. */
function pieceAt(bytes: Uint8Array, at: number, header: number): Piece {
  const number = (from: number, size: number): number =>
    bytes.subarray(from, from + size).reduce((sum, byte) => 256 * sum + byte, 0);
  const last = (size: number, length: number): Piece => ({ end: at + size + length, partial: false });
  if (!(header & 0x40)) {
    const size = 2 ** (header & 3);
    return size === 8 ? last(0, bytes.length) : last(size, number(at, size));
  }
  const first = number(at, 1);
  if (first < 192) return last(1, first);
  if (first < 224) return last(2, number(at, 2) - 192 * 256 + 192);
  if (first < 255) return { end: at + 1 + 2 ** (first & 0x1f), partial: true };
  return last(5, number(at + 1, 4));
}

export interface Framing {
  readonly packets: number;
  readonly pieces: number;
  /** In signatures, session keys and whatever else is not content. */
  readonly overheadBytes: number;
}

/** It stops at a byte that begins no packet, as the library does, and once there are too many pieces. */
export function framingOf(bytes: Uint8Array): Framing {
  let [packets, pieces, overheadBytes] = [0, 0, 0];
  for (let start = 0; (bytes[start] ?? 0) >= 0x80 && pieces <= MAX_PIECES; packets++) {
    let piece: Piece = { end: start + 1, partial: true };
    for (; piece.partial && pieces <= MAX_PIECES; pieces++)
      piece = pieceAt(bytes, piece.end, bytes[start] ?? 0);
    const whole = bytes.subarray(start, piece.end);
    if (!BULK.includes(packetTag(whole))) overheadBytes += whole.length;
    start = piece.end;
  }
  return { packets, pieces, overheadBytes };
}

/** What the library makes of AEAD chunks, when their ciphertext was no stream. */
interface Chunks {
  readToEnd(join: (chunks: Uint8Array[]) => Uint8Array): Promise<Uint8Array>;
}

/**
 * Has the library check each list of packets before it reads it. It decrypts, decompresses and reads in one call, with
 * no setting for this, so the check is put into the one method that all lists pass through. A real stream fails there.
 */
export function boundPacketLists(): void {
  const lists = openpgp.PacketList.prototype;
  const { read } = lists;
  lists.read = async function (this: typeof lists, given, allowed, ...rest): Promise<void> {
    const bytes = given instanceof Uint8Array ? given : await (given as unknown as Chunks).readToEnd(pack);
    const { packets, pieces, overheadBytes } = framingOf(bytes);
    // A file of keys is all signatures, and has a limit on its size.
    const crowded =
      !(packet.publicKey in allowed) && (packets > MAX_PACKETS || overheadBytes > MAX_OVERHEAD_BYTES);
    if (crowded || pieces > MAX_PIECES) throw new Error(TOO_FRAGMENTED);
    return read.call(this, bytes, allowed, ...rest);
  };
}
