/** The frames of the filter's socket, on which the client asks and the server replies. docs/mail-filter.md has the order. */
import { utf8 } from '@scure/base';
import { type Field, readOneOf, u8, u16, u32 } from '../../bytes.ts';
import { type Codec, codec } from '../../wire/formats.ts';
import { SUM_BYTES } from './layout.ts';
import { CANDIDATES, type Model } from './model.ts';
import { MODEL_KINDS } from './model-file.ts';

export const FILTER_VERSION = 1;
export const ID_BYTES = 16;
/** A frame of sums is the longest. */
export const MAX_FILTER_FRAME_BYTES = 1 + CANDIDATES * SUM_BYTES;

type Kind = Model['kind'];

export type FilterRequest =
  | { readonly type: 'hello'; readonly version: number; readonly ticket: string }
  | { readonly type: 'status' }
  /** Spends one run of the day's quota. What follows is about the model and key of the reply. */
  | { readonly type: 'begin'; readonly kind: Kind }
  | { readonly type: 'head' }
  | { readonly type: 'piece'; readonly index: number }
  | { readonly type: 'pair'; readonly hello: Uint8Array }
  | { readonly type: 'spam'; readonly sum: Uint8Array; readonly request: Uint8Array }
  | { readonly type: 'sums'; readonly sums: Uint8Array }
  | { readonly type: 'garbled'; readonly circuit: Uint8Array };

export const REFUSALS = ['version', 'no-model', 'quota'] as const;

export type FilterReply =
  | { readonly type: 'done' }
  | { readonly type: 'refused'; readonly obstacle: (typeof REFUSALS)[number] }
  | { readonly type: 'status'; readonly spam: boolean; readonly topics: number; readonly topicBytes: number }
  | { readonly type: 'grant'; readonly headId: Uint8Array; readonly keyId: Uint8Array }
  | { readonly type: 'data'; readonly bytes: Uint8Array };

const nothing = { write: (): Field[] => [], read: (): object => ({}) };

export const filterRequests: Codec<FilterRequest> = codec<FilterRequest>({
  hello: {
    code: 0x01,
    write: (f) => [u16(f.version), utf8.decode(f.ticket)],
    // Whatever is not ASCII is no ticket, and is refused as such.
    read: (r) => ({ version: r.u16(), ticket: String.fromCharCode(...r.rest().subarray(0, 1000)) }),
  },
  status: { code: 0x02, ...nothing },
  begin: {
    code: 0x03,
    write: (f) => [u8(MODEL_KINDS.indexOf(f.kind))],
    read: (r) => ({ kind: readOneOf(r, 'model kind', MODEL_KINDS) }),
  },
  head: { code: 0x04, ...nothing },
  piece: { code: 0x05, write: (f) => [u16(f.index)], read: (r) => ({ index: r.u16() }) },
  pair: { code: 0x06, write: (f) => [f.hello], read: (r) => ({ hello: r.rest() }) },
  spam: {
    code: 0x07,
    write: (f) => [f.sum, f.request],
    read: (r) => ({ sum: r.bytes(SUM_BYTES), request: r.rest() }),
  },
  sums: { code: 0x08, write: (f) => [f.sums], read: (r) => ({ sums: r.rest() }) },
  garbled: { code: 0x09, write: (f) => [f.circuit], read: (r) => ({ circuit: r.rest() }) },
});

export const filterReplies: Codec<FilterReply> = codec<FilterReply>({
  done: { code: 0x81, ...nothing },
  refused: {
    code: 0x82,
    write: (f) => [u8(REFUSALS.indexOf(f.obstacle))],
    read: (r) => ({ obstacle: readOneOf(r, 'refusal', REFUSALS) }),
  },
  status: {
    code: 0x83,
    write: (f) => [u8(Number(f.spam)), u16(f.topics), u32(f.topicBytes)],
    read: (r) => ({ spam: r.u8() === 1, topics: r.u16(), topicBytes: r.u32() }),
  },
  grant: {
    code: 0x84,
    write: (f) => [f.headId, f.keyId],
    read: (r) => ({ headId: r.bytes(ID_BYTES), keyId: r.bytes(ID_BYTES) }),
  },
  data: { code: 0x85, write: (f) => [f.bytes], read: (r) => ({ bytes: r.rest() }) },
});
