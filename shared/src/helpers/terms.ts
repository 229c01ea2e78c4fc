/**
 * What a helper offers, and what work counts as against that. Both sides reckon from these figures alone, and never
 * from how long the work really took, so a call on the helper's device changes nothing.
 */
import { expectWithin } from '../bytes.ts';

export interface Limits {
  /** Of one core. */
  readonly cpuPercent: number;
  /** In each direction. */
  readonly kbitPerSecond: number;
}

export interface Offer extends Limits {
  /** Products of a query's word and a value of the matrix, per millisecond. */
  readonly speed: number;
  /** For queries and sums. */
  readonly memoryMib: number;
}

export const OFFER_LIMITS = {
  cpuPercent: [1, 100],
  kbitPerSecond: [500, 1_000_000],
  speed: [2 ** 12, 2 ** 28],
  memoryMib: [1, 1024],
} as const satisfies Record<keyof Offer, readonly [number, number]>;

export const HELPER_MEMORY_MIB = 128;
export const SLICE_LIMITS = { slices: 8, seats: 2 ** 16, rows: 2 ** 15, periodMs: 60_000 } as const;

/** Work is given this many times as long as it should take, which leaves room for a call whether or not one is on. */
export const ROOM_FOR_CALL = 2;
/** A result is held this much longer again, since a busy device is slow to start a thread. */
export const RELEASE_SLACK_MS = 20;

const COPIED_BYTES_PER_MS = 200_000;
/** What any order costs, however little it holds. */
const ORDER_MS = 0.02;
/** The kernel goes over all of a slice's sums for any number of rows, which takes no longer than this many do. */
const LEAST_ROWS = 64;
/** Reaching a query misses the cache, which counts as copying this much. */
const REACH_BYTES = 32;
const TILE_COLUMNS = 32;

export function checkOffer(offer: Offer): void {
  for (const [name, [least, most]] of Object.entries(OFFER_LIMITS)) {
    expectWithin(name, offer[name as keyof Offer], least, most);
  }
}

export const bytesPerMs = ({ kbitPerSecond }: Limits): number => kbitPerSecond / 8;

/** The processor time that an order counts as. */
export function nominalMs({ speed }: Offer, products: number, bytes: number): number {
  return ORDER_MS + products / speed + bytes / COPIED_BYTES_PER_MS;
}

export interface SliceShape {
  readonly width: number;
  readonly seats: number;
  readonly taken: number;
}

/** What going through a slice's seats counts as copying. Empty ones are looked at too. */
export const scanBytes = (seats: number, taken: number): number => seats + REACH_BYTES * taken;

/** The processor time that one order of `count` rows counts as. A narrow table still fills the kernel's tiles. */
export function rowsMs(
  offer: Offer,
  { width, seats, taken }: SliceShape,
  count: number,
  bytes: number,
): number {
  const columns = TILE_COLUMNS * Math.ceil(width / TILE_COLUMNS);
  const paddedBytes = (bytes / width) * columns;
  return nominalMs(
    offer,
    taken * Math.max(LEAST_ROWS, count) * columns,
    paddedBytes + scanBytes(seats, taken),
  );
}

/** The memory that one seat counts as: its query, and three copies of its sums. */
export const seatBytes = (rows: number, width: number): number => 4 * rows + 12 * Math.max(32, width);
