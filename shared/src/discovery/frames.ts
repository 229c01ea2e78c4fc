/** The messages of the discovery socket, on which the two sides take turns. `docs/discovery-protocol.md` has their bytes. */
import { type ByteReader, type Field, FormatError, readOneOf, u8, u16, u32, u48 } from '../bytes.ts';
import { PIR_SCHEMES, type PirScheme } from '../pir.ts';
import { type Codec, codec } from '../wire/formats.ts';
import { checkBuckets } from './filter.ts';
import { PRF_SUITE_NAMES, PRF_SUITES, type PrfSuite } from './prf.ts';
import { type DiscoveryStatus, STANDINGS } from './view.ts';

export const DISCOVERY_PATH = '/v1/discovery';
export const DISCOVERY_VERSION = 1;

/** Close codes, besides those of `CLOSE`. */
export const DISCOVERY_CLOSE = {
  unverified: 4100,
  exhausted: 4101,
  invalidPoint: 4102,
  cheating: 4103,
  /** The key, or the filter's size, has changed since the terms were sent. */
  outdated: 4104,
} as const;

/** Names one state of the filter. */
export interface FilterVersion {
  readonly epoch: number;
  readonly buckets: number;
  readonly digest: number;
}

export const NO_FILTER: FilterVersion = { epoch: 0, buckets: 0, digest: 0 };

export interface EpochKey {
  readonly epoch: number;
  readonly suite: PrfSuite;
  readonly publicKey: Uint8Array;
}

export interface Terms extends DiscoveryStatus, EpochKey {
  readonly scheme: PirScheme;
  readonly buckets: number;
  /** What it would take to bring this client's copy of the filter up to date. */
  readonly fetchBytes: number;
}

export type DiscoveryRequest =
  | {
      readonly type: 'open';
      readonly version: number;
      readonly held: FilterVersion;
      readonly ticket: Uint8Array;
    }
  /** It starts a batch of `count`, which the quota pays for. With 0, it goes on with the one in hand. */
  | { readonly type: 'evaluate'; readonly count: number; readonly message: Uint8Array }
  | { readonly type: 'fetch' }
  | { readonly type: 'read'; readonly query: Uint8Array };

export type DiscoveryReply =
  | { readonly type: 'terms'; readonly terms: Terms }
  | { readonly type: 'evaluated'; readonly message: Uint8Array }
  | { readonly type: 'filter'; readonly digest: number; readonly filter: Uint8Array }
  | { readonly type: 'changes'; readonly digest: number; readonly changes: Uint8Array }
  /** The filter's stash, and then the answer. */
  | { readonly type: 'blocks'; readonly body: Uint8Array };

export const writeEpochKey = ({ epoch, suite, publicKey }: EpochKey): Field[] => [
  u32(epoch),
  u8(PRF_SUITES[suite].code),
  u8(publicKey.length),
  publicKey,
];

export function readEpochKey(input: ByteReader): EpochKey {
  const [epoch, code] = [input.u32(), input.u8()];
  const suite = PRF_SUITE_NAMES.find((name) => PRF_SUITES[name].code === code);
  if (!suite) throw new FormatError('the PRF suite is unknown');
  return { epoch, suite, publicKey: input.bytes(input.u8()) };
}

export const discoveryRequests: Codec<DiscoveryRequest> = codec<DiscoveryRequest>({
  open: {
    code: 0x41,
    write: ({ version, held, ticket }) => [
      u16(version),
      u32(held.epoch),
      u32(held.buckets),
      u48(held.digest),
      ticket,
    ],
    read(r) {
      const version = r.u16();
      // The rest may have another form.
      if (version !== DISCOVERY_VERSION) return { version, held: NO_FILTER, ticket: r.rest() };
      return { version, held: { epoch: r.u32(), buckets: r.u32(), digest: r.u48() }, ticket: r.rest() };
    },
  },
  evaluate: {
    code: 0x42,
    write: (f) => [u16(f.count), f.message],
    read: (r) => ({ count: r.u16(), message: r.rest() }),
  },
  fetch: { code: 0x43, write: () => [], read: () => ({}) },
  read: { code: 0x44, write: (f) => [f.query], read: (r) => ({ query: r.rest() }) },
});

export const discoveryReplies: Codec<DiscoveryReply> = codec<DiscoveryReply>({
  terms: {
    code: 0xc1,
    write: ({ terms }) => [
      ...writeEpochKey(terms),
      u8(STANDINGS.indexOf(terms.standing)),
      ...[terms.quota.left, terms.quota.most, terms.quota.perDay].map(u32),
      u8(PIR_SCHEMES.indexOf(terms.scheme)),
      u32(terms.buckets),
      u32(terms.fetchBytes),
    ],
    read: (r) => ({
      terms: {
        ...readEpochKey(r),
        standing: readOneOf(r, 'standing', STANDINGS),
        quota: { left: r.u32(), most: r.u32(), perDay: r.u32() },
        scheme: readOneOf(r, 'PIR scheme', PIR_SCHEMES),
        buckets: checkBuckets(r.u32()),
        fetchBytes: r.u32(),
      },
    }),
  },
  evaluated: { code: 0xc2, write: (f) => [f.message], read: (r) => ({ message: r.rest() }) },
  filter: {
    code: 0xc3,
    write: (f) => [u48(f.digest), f.filter],
    read: (r) => ({ digest: r.u48(), filter: r.rest() }),
  },
  changes: {
    code: 0xc4,
    write: (f) => [u48(f.digest), f.changes],
    read: (r) => ({ digest: r.u48(), changes: r.rest() }),
  },
  blocks: { code: 0xc5, write: (f) => [f.body], read: (r) => ({ body: r.rest() }) },
});
