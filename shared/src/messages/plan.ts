/** The public figures from which server and client derive every size and moment of messaging. */
import { type PirScheme, pirSizes } from '../pir.ts';
import { type ReadShape, readSizes } from '../reads/layout.ts';
import { NONCE_BYTES, TAG_BYTES } from './seal.ts';

/** The operator's choices. They hold for as long as a connection does. */
export interface MessagePlan {
  readonly scheme: PirScheme;
  readonly roundMs: number;
}

export const DEFAULT_ROUND_MS = 3840;
export const ROUND_MS_LIMITS = [240, 60_000] as const;

/** A client deposits a label and a body. The tables hold the round's time and the body. */
export const TUPLE_BYTES = 512;
export const LABEL_BYTES = 6;
export const BODY_BYTES: number = TUPLE_BYTES - LABEL_BYTES;

export const LIVE_ROUNDS = 4;
/** A deposit that is this many rounds late is still taken, and still found. */
export const LATE_ROUNDS = 2;
export const ROW_TUPLES = 16;
export const ROW_BYTES: number = ROW_TUPLES * TUPLE_BYTES;
export const RETENTION_DAYS = 30;
/** A backlog of up to this many rows is sent whole, which costs no more than one private read. */
export const WHOLE_BACKLOG_ROWS = 12;

export const KNOCK_BYTES = 80;
/** A slot, a time and a knock. */
export const KNOCK_ENTRY_BYTES: number = 10 + KNOCK_BYTES;
export const MAX_KNOCK_ENTRIES = 16_384;
/** The more people are online, the more seldom each knocks, so that a round has at most about this many. */
const KNOCKS_PER_ROUND = 64;

export const CARD_BYTES = 256;
export const CARD_ID_BYTES = 16;
/** A card before it is sealed. */
export const LISTING_BYTES: number = CARD_BYTES - CARD_ID_BYTES - NONCE_BYTES - TAG_BYTES;
/** The ids of contact discovery's cards start so. No claim may, or whoever knew a number could forge its card. */
export const MATCH_ID_PREFIX: Uint8Array = Uint8Array.of(0xd1, 0x5c, 0x07, 0xe4);

export const isMatchId = (id: Uint8Array): boolean => MATCH_ID_PREFIX.every((byte, at) => id[at] === byte);

/** How many rounds pass between a client's turns at each thing. */
export const PACE = {
  normal: { visit: 1, backlog: 16, directory: 8 },
  saver: { visit: 16, backlog: 16, directory: 64 },
} as const;

export const paceOf = (saver: boolean): (typeof PACE)[keyof typeof PACE] => PACE[saver ? 'saver' : 'normal'];

export const knockRounds = (online: number): number =>
  2 ** Math.max(0, Math.ceil(Math.log2(online / KNOCKS_PER_ROUND)));

export const ROUND_STEPS = 16;

/** The moments of a round, in sixteenths after it closes. A client counts its own from the announcement. */
export const STEP = {
  announce: 1,
  read: 4,
  /** The later ones are for queries that came late. */
  answers: [6, 10, 14],
  compose: 11,
  deposit: 13,
} as const;

export interface DirectoryShape {
  readonly buckets: number;
  /** In each bucket. */
  readonly cards: number;
  readonly salt: Uint8Array;
}

/** The reads of the backlog that are due: `times` queries of `reads` rows each. */
export interface BacklogReads {
  /** When this version was made. */
  readonly timeMs: number;
  readonly times: number;
  readonly reads: number;
  readonly batched: boolean;
  /** For each slot, how long before that it last changed. See `ageCode`. */
  readonly ages: Uint8Array;
}

/** What the server asks of a client in one round. None of it depends on anything that the client has read. */
export interface Duties {
  readonly round: number;
  readonly liveRows: number;
  readonly slots: number;
  readonly directory: DirectoryShape;
  readonly knock: boolean;
  readonly readsDirectory: boolean;
  readonly backlog: BacklogReads | undefined;
}

/** Eight steps to a doubling. 0 stands for an empty row. */
export const ageCode = (ageRounds: number): number =>
  Math.min(255, 1 + Math.floor(8 * Math.log2(1 + Math.max(0, ageRounds))));
export const leastAgeRounds = (code: number): number => 2 ** ((code - 1) / 8) - 1;

export function backlogShape(scheme: PirScheme, records: number, reads = 1, batched = false): ReadShape {
  return { scheme, records, recordBytes: ROW_BYTES, reads, batched };
}

export function directoryShape(scheme: PirScheme, { buckets, cards }: DirectoryShape): ReadShape {
  return { scheme, records: buckets, recordBytes: cards * CARD_BYTES, reads: 1, batched: false };
}

export interface Ask {
  readonly table: 'live' | 'backlog' | 'directory';
  readonly queryBytes: number;
  readonly answerBytes: number;
}

/** A round's queries, in the order by which frames number them. Throws a RangeError for impossible shapes. */
export function asksOf(scheme: PirScheme, { liveRows, backlog, directory, readsDirectory }: Duties): Ask[] {
  const { keyBytes, selectorBytes, commonBytes, ownBytes } = pirSizes(scheme, {
    rows: liveRows,
    width: TUPLE_BYTES,
  });
  const asks: Ask[] = [
    { table: 'live', queryBytes: keyBytes + selectorBytes, answerBytes: commonBytes + ownBytes },
  ];
  if (backlog) {
    const sizes = readSizes(backlogShape(scheme, backlog.ages.length, backlog.reads, backlog.batched));
    for (let time = 0; time < backlog.times; time++) asks.push({ table: 'backlog', ...sizes });
  }
  if (readsDirectory) asks.push({ table: 'directory', ...readSizes(directoryShape(scheme, directory)) });
  return asks;
}

/** Payload in both directions, after the first round, while the server stays at its present size. */
export function bytesPerHour({ scheme, roundMs }: MessagePlan, duties: Duties, saver: boolean): number {
  const pace = paceOf(saver);
  const online = duties.liveRows / LIVE_ROUNDS;
  const both = (sizes: Omit<Ask, 'table'> | undefined): number =>
    sizes ? sizes.queryBytes + sizes.answerBytes : 0;
  const [live, directory] = asksOf(scheme, { ...duties, backlog: undefined, readsDirectory: true });
  const visit =
    both(live) + TUPLE_BYTES + ROW_TUPLES * LABEL_BYTES + (saver ? LIVE_ROUNDS : 1) * online * LABEL_BYTES;
  const backlog =
    duties.slots <= WHOLE_BACKLOG_ROWS
      ? Math.min(duties.slots, online) * ROW_BYTES
      : duties.slots + both(readSizes(backlogShape(scheme, duties.slots)));
  const knocks = (online * KNOCK_ENTRY_BYTES + KNOCK_BYTES) / Math.max(knockRounds(online), pace.visit);
  const perRound = visit / pace.visit + backlog / pace.backlog + both(directory) / pace.directory + knocks;
  return (perRound * 3_600_000) / roundMs;
}
