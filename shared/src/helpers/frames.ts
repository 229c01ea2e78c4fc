/** The frames on a helper's socket. `docs/helpers.md` gives their bytes. */
import { type ByteReader, type Field, u8, u16, u32, u48 } from '../bytes.ts';
import { labelled } from '../keys.ts';
import { type Codec, codec } from '../wire/formats.ts';
import type { Offer } from './terms.ts';
import { type Grant, grantFields, readGrant } from './token.ts';

export const HELPER_VERSION = 1;
export const HELPER_PATH = '/v1/helper';
export const REVOKE_PATH = '/v1/helper/revoke';

/** Close codes of this socket alone. It also uses those of `CLOSE`. */
export const HELPER_CLOSE = { off: 4100, fastpir: 4101, barred: 4102, revoked: 4103 } as const;

/** The longest WebSocket message. A payload is cut into several. */
export const MAX_PIECE_BYTES: number = 2 ** 17;
/** No piece is cut shorter than this, and every frame fits in it. */
export const MIN_PIECE_BYTES: number = 2 ** 12;
/** The longest payload that the server sends. */
export const MAX_PAYLOAD_BYTES: number = 2 ** 19;
/** Each side sends something this often, and gives up on the other after three times as long. */
export const HEARTBEAT_MS = 10_000;

export interface Hello {
  readonly type: 'hello';
  readonly version: number;
  readonly serverKey: Uint8Array;
  readonly challenge: Uint8Array;
}

export interface Auth {
  readonly type: 'auth';
  readonly version: number;
  readonly grant: Grant;
  readonly offer: Offer;
  readonly nonce: Uint8Array;
  readonly signature: Uint8Array;
}

export interface Standing {
  /** The account's, in thousandths. */
  readonly credit: number;
  /** This connection's results that were checked and used. */
  readonly accepted: number;
  readonly late: number;
  /** The tables that have dropped this helper for being late. */
  readonly evictions: number;
}

/** A frame with `bytes` is followed by that much payload, in messages that have no header. */
export type Order =
  | {
      readonly type: 'open';
      readonly slice: number;
      readonly width: number;
      readonly rows: number;
      readonly seats: number;
      readonly periodMs: number;
    }
  | { readonly type: 'close'; readonly slice: number }
  /** A query's words, with zeros left off the end. No bytes empty the seat. */
  | { readonly type: 'seat'; readonly slice: number; readonly seat: number; readonly bytes: number }
  /** Rows to multiply by: bytes row by row, or 16-bit values column by column. */
  | {
      readonly type: 'rows';
      readonly slice: number;
      readonly first: number;
      readonly count: number;
      readonly bytes: number;
    }
  /** Asks for the sums over the rows since the last of these. */
  | { readonly type: 'finish'; readonly slice: number; readonly job: number };

export type ToHelper =
  | Hello
  | { readonly type: 'welcome'; readonly signature: Uint8Array }
  | ({ readonly type: 'standing' } & Standing)
  | Order;

export type FromHelper =
  | Auth
  /** Each job gets one. It has no bytes if the sums were not ready when they were due. */
  | { readonly type: 'result'; readonly job: number; readonly bytes: number }
  | { readonly type: 'alive' };

export const toHelper: Codec<ToHelper> = codec<ToHelper>({
  hello: {
    code: 1,
    write: (frame) => [u16(frame.version), frame.serverKey, frame.challenge],
    read: (input) => ({ version: input.u16(), serverKey: input.bytes(32), challenge: input.bytes(32) }),
  },
  welcome: {
    code: 2,
    write: (frame) => [frame.signature],
    read: (input) => ({ signature: input.bytes(64) }),
  },
  standing: {
    code: 3,
    write: (frame) => [u48(frame.credit), u48(frame.accepted), u48(frame.late), u8(frame.evictions)],
    read: (input) => ({
      credit: input.u48(),
      accepted: input.u48(),
      late: input.u48(),
      evictions: input.u8(),
    }),
  },
  open: {
    code: 4,
    write: (frame) => [frame.slice, frame.width, frame.rows, frame.seats, frame.periodMs].map(u32),
    read: (input) => ({
      slice: input.u32(),
      width: input.u32(),
      rows: input.u32(),
      seats: input.u32(),
      periodMs: input.u32(),
    }),
  },
  close: { code: 5, write: (frame) => [u32(frame.slice)], read: (input) => ({ slice: input.u32() }) },
  seat: {
    code: 6,
    write: (frame) => [frame.slice, frame.seat, frame.bytes].map(u32),
    read: (input) => ({ slice: input.u32(), seat: input.u32(), bytes: input.u32() }),
  },
  rows: {
    code: 7,
    write: (frame) => [frame.slice, frame.first, frame.count, frame.bytes].map(u32),
    read: (input) => ({ slice: input.u32(), first: input.u32(), count: input.u32(), bytes: input.u32() }),
  },
  finish: {
    code: 8,
    write: (frame) => [frame.slice, frame.job].map(u32),
    read: (input) => ({ slice: input.u32(), job: input.u32() }),
  },
});

function claimFields({ version, grant, offer, nonce }: Omit<Auth, 'signature'>): Field[] {
  const { speed, cpuPercent, kbitPerSecond, memoryMib } = offer;
  return [
    u16(version),
    ...grantFields(grant),
    u32(speed),
    u8(cpuPercent),
    u32(kbitPerSecond),
    u16(memoryMib),
    nonce,
  ];
}

function readOffer(input: ByteReader): Offer {
  return { speed: input.u32(), cpuPercent: input.u8(), kbitPerSecond: input.u32(), memoryMib: input.u16() };
}

export const fromHelper: Codec<FromHelper> = codec<FromHelper>({
  auth: {
    code: 1,
    write: (frame) => [...claimFields(frame), frame.signature],
    read: (input) => ({
      version: input.u16(),
      grant: readGrant(input),
      offer: readOffer(input),
      nonce: input.bytes(32),
      signature: input.bytes(64),
    }),
  },
  result: {
    code: 2,
    write: (frame) => [u32(frame.job), u32(frame.bytes)],
    read: (input) => ({ job: input.u32(), bytes: input.u32() }),
  },
  alive: { code: 3, write: () => [], read: () => ({}) },
});

/** What each side signs on connecting. Both proofs cover the whole exchange. */
export function helperProof(
  side: 'helper' | 'server',
  hello: Hello,
  auth: Omit<Auth, 'signature'>,
): Uint8Array {
  return labelled('helper proof', [
    u8(side === 'helper' ? 0 : 1),
    toHelper.encode(hello),
    ...claimFields(auth),
  ]);
}
