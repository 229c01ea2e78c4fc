/** What a channel's tuple holds inside its outer layer: acknowledgements, and perhaps a piece. */
import { ByteReader, pack, u8, u16, u32 } from '../bytes.ts';

export interface Envelope {
  /** The sender doesn't yet know that we have this session. */
  readonly opening: boolean;
  /** Between two, the session. In a group, the epoch in which the sender last wrote before this one, or 0. */
  readonly epoch: number;
  /** In a group, how many messages they wrote then. */
  readonly earlier: number;
  readonly slot: number;
  /** By seat, how many pieces the sender has received. */
  readonly acks: readonly number[];
  readonly seq: number;
  /** Empty if there is none. */
  readonly piece: Uint8Array;
}

export const envelopeOverhead = (seats: number): number => 20 + 4 * seats;

export function writeEnvelope({ opening, epoch, earlier, slot, acks, seq, piece }: Envelope): Uint8Array {
  const session = [u8(Number(opening)), u32(epoch), u32(earlier), u32(slot)];
  return pack([...session, u8(acks.length), ...acks.map(u32), u32(seq), u16(piece.length), piece]);
}

export function readEnvelope(plain: Uint8Array): Envelope {
  const r = new ByteReader(plain);
  const session = { opening: (r.u8() & 1) === 1, epoch: r.u32(), earlier: r.u32(), slot: r.u32() };
  const acks = Array.from({ length: r.u8() }, () => r.u32());
  return { ...session, acks, seq: r.u32(), piece: r.bytes(r.u16()).slice() };
}
