/** The frames of the message socket, after its opening exchange. `docs/messages.md` gives their bytes. */
import { type ByteReader, type Field, u8, u16, u32, u48 } from '../bytes.ts';
import { PIR_SCHEMES } from '../pir.ts';
import { readScheme } from '../plan.ts';
import { type Codec, codec } from '../wire/formats.ts';
import { type Duties, KNOCK_BYTES, type MessagePlan, ROW_BYTES, TUPLE_BYTES } from './plan.ts';

export const MESSAGES_PATH = '/v1/messages';

/** A longer query goes in pieces. */
export const READ_PIECE_BYTES = 65_536;
export const MAX_CLIENT_FRAME_BYTES: number = READ_PIECE_BYTES + 64;
export const SALT_BYTES = 16;

export type MessageClientFrame =
  /** `generation` grows each time the identity moves to another device. */
  | { readonly type: 'join'; readonly saver: boolean; readonly generation: number }
  | { readonly type: 'deposit'; readonly round: number; readonly tuple: Uint8Array }
  | { readonly type: 'read'; readonly round: number; readonly index: number; readonly piece: Uint8Array }
  | { readonly type: 'knock'; readonly round: number; readonly knock: Uint8Array }
  /** An empty card gives up the handle. */
  | { readonly type: 'claim'; readonly card: Uint8Array }
  /** For contact discovery's cards. An empty one withdraws them. */
  | { readonly type: 'list'; readonly listing: Uint8Array }
  | { readonly type: 'erase' };

export type MessageServerFrame =
  | {
      readonly type: 'welcome';
      readonly signature: Uint8Array;
      readonly plan: MessagePlan;
      readonly slot: number;
    }
  /** The labels of the account's own row, oldest first, as they would survive a crash. */
  | { readonly type: 'stored'; readonly failing: boolean; readonly labels: Uint8Array }
  /** The labels of one round's part of the live table. */
  | { readonly type: 'column'; readonly round: number; readonly labels: Uint8Array }
  | { readonly type: 'row'; readonly slot: number; readonly row: Uint8Array }
  | { readonly type: 'knocks'; readonly entries: Uint8Array }
  | { readonly type: 'duties'; readonly duties: Duties }
  | { readonly type: 'answer'; readonly round: number; readonly index: number; readonly answer: Uint8Array }
  | { readonly type: 'claimed'; readonly held: boolean; readonly id: Uint8Array }
  | { readonly type: 'erased' };

const flags = (...bits: boolean[]): Field =>
  u8(bits.reduce((sum, bit, place) => sum + (Number(bit) << place), 0));

function readFlags(input: ByteReader): [boolean, boolean, boolean] {
  const byte = input.u8();
  return [(byte & 1) > 0, (byte & 2) > 0, (byte & 4) > 0];
}

export const messageClientFrames: Codec<MessageClientFrame> = codec<MessageClientFrame>({
  join: {
    code: 0x21,
    write: (f) => [flags(f.saver), u48(f.generation)],
    read: (r) => ({ saver: readFlags(r)[0], generation: r.u48() }),
  },
  deposit: {
    code: 0x22,
    write: (f) => [u48(f.round), f.tuple],
    read: (r) => ({ round: r.u48(), tuple: r.bytes(TUPLE_BYTES) }),
  },
  read: {
    code: 0x23,
    write: (f) => [u48(f.round), u8(f.index), f.piece],
    read: (r) => ({ round: r.u48(), index: r.u8(), piece: r.rest() }),
  },
  knock: {
    code: 0x24,
    write: (f) => [u48(f.round), f.knock],
    read: (r) => ({ round: r.u48(), knock: r.bytes(KNOCK_BYTES) }),
  },
  claim: { code: 0x25, write: (f) => [f.card], read: (r) => ({ card: r.rest() }) },
  erase: { code: 0x26, write: () => [], read: () => ({}) },
  list: { code: 0x27, write: (f) => [f.listing], read: (r) => ({ listing: r.rest() }) },
});

function writeDuties({ round, liveRows, slots, directory, knock, readsDirectory, backlog }: Duties): Field[] {
  const fields = [
    u48(round),
    u32(liveRows),
    u32(slots),
    u32(directory.buckets),
    u8(directory.cards),
    directory.salt,
  ];
  fields.push(flags(knock, readsDirectory, backlog !== undefined));
  if (!backlog) return fields;
  return [
    ...fields,
    u48(backlog.timeMs),
    u8(backlog.times),
    u8(backlog.reads),
    flags(backlog.batched),
    backlog.ages,
  ];
}

function readDuties(r: ByteReader): Duties {
  const sizes = { round: r.u48(), liveRows: r.u32(), slots: r.u32() };
  const directory = { buckets: r.u32(), cards: r.u8(), salt: r.bytes(SALT_BYTES) };
  const [knock, readsDirectory, readsBacklog] = readFlags(r);
  const backlog = readsBacklog
    ? { timeMs: r.u48(), times: r.u8(), reads: r.u8(), batched: readFlags(r)[0], ages: r.rest() }
    : undefined;
  return { ...sizes, directory, knock, readsDirectory, backlog };
}

function readPlan(r: ByteReader): MessagePlan {
  return { scheme: readScheme(r), roundMs: r.u16() };
}

export const messageServerFrames: Codec<MessageServerFrame> = codec<MessageServerFrame>({
  welcome: {
    code: 0xa1,
    write: (f) => [f.signature, u8(PIR_SCHEMES.indexOf(f.plan.scheme)), u16(f.plan.roundMs), u32(f.slot)],
    read: (r) => ({ signature: r.bytes(64), plan: readPlan(r), slot: r.u32() }),
  },
  stored: {
    code: 0xa2,
    write: (f) => [flags(f.failing), f.labels],
    read: (r) => ({ failing: readFlags(r)[0], labels: r.rest() }),
  },
  column: {
    code: 0xa3,
    write: (f) => [u48(f.round), f.labels],
    read: (r) => ({ round: r.u48(), labels: r.rest() }),
  },
  row: {
    code: 0xa4,
    write: (f) => [u32(f.slot), f.row],
    read: (r) => ({ slot: r.u32(), row: r.bytes(ROW_BYTES) }),
  },
  knocks: { code: 0xa5, write: (f) => [f.entries], read: (r) => ({ entries: r.rest() }) },
  duties: { code: 0xa6, write: (f) => writeDuties(f.duties), read: (r) => ({ duties: readDuties(r) }) },
  answer: {
    code: 0xa7,
    write: (f) => [u48(f.round), u8(f.index), f.answer],
    read: (r) => ({ round: r.u48(), index: r.u8(), answer: r.rest() }),
  },
  claimed: {
    code: 0xa8,
    write: (f) => [flags(f.held), f.id],
    read: (r) => ({ held: readFlags(r)[0], id: r.rest() }),
  },
  erased: { code: 0xa9, write: () => [], read: () => ({}) },
});
