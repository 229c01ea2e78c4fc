/**
 * Cuts messages into pieces, and joins them again. A piece carries bytes of two lanes: first of the heads, which
 * hold short messages whole, and then of the bodies of long ones. So a long message keeps its place in the order, and
 * holds up nothing.
 */
import { ByteReader, FormatError, pack, u16, u32 } from '../bytes.ts';
import { MESSAGE_LIMITS } from './view.ts';

const LENGTH_BYTES = 2;
/** A head's own length, and its body's. */
const PREFIX_BYTES = 6;
const MAX_HEAD_BYTES = 8192;
/** The most long messages on their way at once, to one conversation. */
export const MAX_BODIES = 16;

/** A message that someone has yet to acknowledge. */
export interface Entry {
  /** Its id in the history. Sotto's own messages have none. */
  readonly messageId?: string | undefined;
  readonly sinceMs: number;
  readonly head: Uint8Array;
  readonly body: Uint8Array;
  /** The bytes of each that are in pieces, and those pieces' numbers. */
  readonly cut: { head: number; body: number; readonly seqs: number[] };
}

export function newEntry(head: Uint8Array, body: Uint8Array, sinceMs: number, messageId?: string): Entry {
  return uncut({ messageId, sinceMs, head: pack([u16(head.length), u32(body.length), head]), body });
}

/** A view of what `newEntry` was given. */
export const headOf = ({ head }: Entry): Uint8Array => head.subarray(PREFIX_BYTES);

export const uncut = (entry: Omit<Entry, 'cut'>): Entry => ({
  ...entry,
  cut: { head: 0, body: 0, seqs: [] },
});

export const uncutBytes = ({ head, body, cut }: Entry): number =>
  head.length + body.length - cut.head - cut.body;

/** The bytes of messages in a full piece. */
export const payloadBytes = (pieceBytes: number): number => pieceBytes - LENGTH_BYTES;

/** Makes the piece numbered `seq`, of at most `pieceBytes`, and notes in the entries what it took. */
export function cutPiece(outbox: readonly Entry[], seq: number, pieceBytes: number): Uint8Array {
  let room = payloadBytes(pieceBytes);
  const take = (lane: 'head' | 'body'): Uint8Array[] =>
    outbox.flatMap((entry) => {
      const { cut } = entry;
      const part = entry[lane].subarray(cut[lane], cut[lane] + room);
      if (part.length === 0) return [];
      room -= part.length;
      cut[lane] += part.length;
      if (cut.seqs.at(-1) !== seq) cut.seqs.push(seq);
      return [part];
    });
  const heads = pack(take('head'));
  return pack([u16(heads.length), heads, ...take('body')]);
}

export interface Arrival {
  readonly head: Uint8Array;
  readonly bodyBytes: number;
  /** As much as has come. */
  body: Uint8Array;
}

export interface Inbox {
  /** The start of a head. */
  partial: Uint8Array;
  readonly arriving: Arrival[];
}

export const newInbox = (): Inbox => ({ partial: new Uint8Array(), arriving: [] });

/**
 * Returns each message that this piece begins, and then each long one that it adds to.
 * Throws a `FormatError` for what no honest sender makes.
 */
export function joinPiece(inbox: Inbox, piece: Uint8Array): Record<'begun' | 'grown', Arrival[]> {
  const input = new ByteReader(piece);
  const begun: Arrival[] = [];
  inbox.partial = pack([inbox.partial, input.bytes(input.u16())]);
  while (inbox.partial.length >= PREFIX_BYTES) {
    const prefix = new ByteReader(inbox.partial);
    const [headBytes, bodyBytes] = [prefix.u16(), prefix.u32()];
    if (headBytes > MAX_HEAD_BYTES || bodyBytes > MESSAGE_LIMITS.fileBytes)
      throw new FormatError('a message is too long');
    if (inbox.partial.length < PREFIX_BYTES + headBytes) break;
    const arrival = { head: prefix.bytes(headBytes).slice(), bodyBytes, body: new Uint8Array() };
    inbox.partial = prefix.rest().slice();
    begun.push(arrival);
    // A restart can bring together the long messages of several sessions.
    if (bodyBytes > 0 && inbox.arriving.push(arrival) > 16 * MAX_BODIES)
      throw new FormatError('too many long messages');
  }

  const grown: Arrival[] = [];
  for (let rest = input.rest(); rest.length > 0; ) {
    const [arrival] = inbox.arriving;
    if (!arrival) throw new FormatError('a body without a head');
    const part = rest.subarray(0, arrival.bodyBytes - arrival.body.length);
    arrival.body = pack([arrival.body, part]);
    rest = rest.subarray(part.length);
    grown.push(arrival);
    if (arrival.body.length === arrival.bodyBytes) inbox.arriving.shift();
  }
  return { begun, grown };
}
