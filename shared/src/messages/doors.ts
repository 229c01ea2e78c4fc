/**
 * A door carries one link to someone who is not yet a contact. Nothing comes back through it, so a stranger learns
 * nothing until the user accepts; its pieces are simply repeated until it is closed.
 */
import { base64urlnopad } from '@scure/base';
import { ByteReader, pack, u8, u16 } from '../bytes.ts';
import { derive } from '../keys.ts';
import { unlessMalformed } from './fields.ts';
import { chainOf, type Lock } from './knocks.ts';
import { type Feed, type Offer, type Source, writeHint } from './streams.ts';
import { PLAIN_BYTES, type Stream, tupleKeys, wrap } from './tuple.ts';

const PIECE_BYTES = PLAIN_BYTES - 4;
const MAX_PIECES = 8;

/** It says nothing of the pass, so it can be kept after that is erased. */
export const doorId = (pass: Uint8Array): string =>
  base64urlnopad.encode(derive(pass, 'door chain', [u8(0)], 16));

export interface OutgoingDoor {
  readonly key: string;
  readonly pass: Uint8Array;
  readonly lock: Lock;
  readonly parcel: Uint8Array;
  /** It closes when this contact has our reply, or when this invite is gone. */
  readonly purpose: { readonly contactId: string; readonly reply: string } | { readonly inviteId: string };
  readonly sinceMs: number;
  readonly untilMs: number;
  knockedMs: number;
}

export function doorSource({ key, pass, parcel, sinceMs }: OutgoingDoor): Source {
  const stream = { chain: chainOf(pass), seat: 0 };
  const count = Math.ceil(parcel.length / PIECE_BYTES);
  return {
    id: key,
    turn: 0,
    offers: () =>
      Array.from(
        { length: count },
        (_, seq): Offer => ({
          seq,
          rank: seq,
          urgency: 'short',
          sinceMs,
          activeMs: sinceMs,
          insistent: true,
        }),
      ),
    ack: () => undefined,
    compose(seq = 0, timeMs = 0) {
      const keys = tupleKeys(stream, timeMs);
      const piece = parcel.subarray(seq * PIECE_BYTES, (seq + 1) * PIECE_BYTES);
      return (
        keys &&
        wrap(
          keys,
          writeHint({ kind: 'short', value: seq }),
          pack([u8(seq), u8(count), u16(piece.length), piece]),
        )
      );
    },
  };
}

export interface IncomingDoor {
  readonly key: string;
  readonly slot: number;
  /** The invite whose secret opened the knock. Without one, the knock was at our handle. */
  readonly inviteId: string | undefined;
  readonly sinceMs: number;
  /** Absent once it has been dealt with. The rest is kept, so that the next knock doesn't open it again. */
  pass: Uint8Array | undefined;
  pieces: Record<number, Uint8Array>;
}

/** `grown` is called for each new piece, and with the parcel once that is whole. */
export function doorFeed(
  door: IncomingDoor,
  pass: Uint8Array,
  grown: (parcel: Uint8Array | undefined) => void,
): Feed {
  const stream: Stream = { chain: chainOf(pass), seat: 0 };
  return {
    id: door.key,
    turn: 0,
    slot: door.slot,
    stream,
    // A stranger waits behind friends' short messages.
    want: ({ value }) => (value < MAX_PIECES && !door.pieces[value] ? 'long' : undefined),
    take(plain) {
      const input = new ByteReader(plain);
      const [seq, count] = [input.u8(), input.u8()];
      const piece = unlessMalformed(() => input.bytes(input.u16()).slice());
      if (!piece || !door.pass || seq >= count || count > MAX_PIECES || door.pieces[seq]) return;
      door.pieces[seq] = piece;
      const pieces = Array.from({ length: count }, (_, index) => door.pieces[index] ?? []).flat();
      grown(pieces.length === count ? pack(pieces) : undefined);
    },
  };
}
