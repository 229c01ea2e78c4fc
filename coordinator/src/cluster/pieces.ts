/**
 * How a node's rows travel: in pieces of `kind u8`, `at u48`, `waiting u32` and `last u8`, then entries of
 * `place u32` and a mailbox or token. A place names one of the sender's clients for as long as it is connected.
 */
import { randomFillSync } from 'node:crypto';
import { ByteReader, FormatError, pack, u8, u32, u48 } from '@sotto/shared/bytes';
import { TOKEN_BYTES } from '@sotto/shared/plan';

export const PIECE_BYTES = 256 * 1024;
const HEADER_BYTES = 12;
const PLACE_BYTES = 4;
const KINDS = ['mailboxes', 'tokens'] as const;

export interface Heading {
  readonly kind: (typeof KINDS)[number];
  /** The tick of mailboxes, or the round of tokens. */
  readonly at: number;
  /** How many clients wait for a row at the sender. */
  readonly waiting: number;
}

export interface Piece extends Heading {
  readonly last: boolean;
  readonly count: number;
  forEach(visit: (place: number, content: Uint8Array) => void): void;
}

export type Entry = readonly [place: number, content: Uint8Array | undefined];

const widthOf = (kind: Heading['kind'], mailboxBytes: number): number =>
  kind === 'tokens' ? TOKEN_BYTES : mailboxBytes;

/** There is always a piece, even with no entry. A missing content becomes fresh random bytes. */
export function encodePieces(
  heading: Heading,
  mailboxBytes: number,
  entries: readonly Entry[],
): Uint8Array[] {
  const width = widthOf(heading.kind, mailboxBytes);
  const most = Math.floor((PIECE_BYTES - HEADER_BYTES) / (PLACE_BYTES + width));
  const pieces: Uint8Array[] = [];
  do {
    const share = entries.slice(pieces.length * most, (pieces.length + 1) * most);
    const last = (pieces.length + 1) * most >= entries.length;
    const piece = Buffer.allocUnsafe(HEADER_BYTES + share.length * (PLACE_BYTES + width));
    piece.set(
      pack([u8(KINDS.indexOf(heading.kind)), u48(heading.at), u32(heading.waiting), u8(Number(last))]),
    );
    let offset = HEADER_BYTES;
    for (const [place, content] of share) {
      offset = piece.writeUInt32BE(place, offset);
      if (content) piece.set(content, offset);
      else randomFillSync(piece, offset, width);
      offset += width;
    }
    pieces.push(piece);
  } while (pieces.length * most < entries.length);
  return pieces;
}

export function decodePiece(bytes: Uint8Array, mailboxBytes: number): Piece {
  const reader = new ByteReader(bytes);
  const kind = KINDS[reader.u8()];
  if (!kind) throw new FormatError(`a piece is of the unknown kind ${bytes[0]}`);
  const heading = { kind, at: reader.u48(), waiting: reader.u32(), last: reader.u8() === 1 };
  const { buffer, byteOffset, length } = reader.rest();
  const width = widthOf(kind, mailboxBytes);
  const stride = PLACE_BYTES + width;
  if (length % stride !== 0) throw new FormatError(`a piece has ${length} bytes in entries of ${stride}`);
  return {
    ...heading,
    count: length / stride,
    forEach(visit) {
      const view = new DataView(buffer, byteOffset, length);
      for (let at = 0; at < length; at += stride) {
        visit(view.getUint32(at), new Uint8Array(buffer, byteOffset + at + PLACE_BYTES, width));
      }
    },
  };
}
