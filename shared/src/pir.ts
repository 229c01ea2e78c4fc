/** What the protocol knows of private information retrieval: the sizes on the wire, and the client's API. */

export const PIR_SCHEMES = ['matrix', 'fastpir'] as const;
export type PirScheme = (typeof PIR_SCHEMES)[number];

/** A table of `rows` records, each `width` bytes long. */
export interface TableShape {
  readonly rows: number;
  readonly width: number;
}

/** A query is a key and a selector. An answer is a common part and the client's own part. */
export interface PirSizes {
  /** Depends on the width at most, never on the number of rows. */
  readonly keyBytes: number;
  readonly selectorBytes: number;
  /** The same bytes for every client. Depends on the width alone. */
  readonly commonBytes: number;
  /** Depends on the width alone. */
  readonly ownBytes: number;
}

// The two parameters.h files under shared/native/ state the same limits and sizes for the C++ side.
export const MAX_TABLE_WIDTH = 2 ** 14;
export const TABLE_LIMITS = {
  matrix: { rows: 2 ** 22, bytes: 2 ** 30 },
  fastpir: { rows: 2 ** 20, bytes: 2 ** 27 },
} as const satisfies Record<PirScheme, { rows: number; bytes: number }>;

/** Throws a RangeError unless `scheme` is one of `PIR_SCHEMES`. */
export function checkScheme(scheme: PirScheme): void {
  if (!PIR_SCHEMES.includes(scheme)) {
    throw new RangeError(`Unknown PIR scheme "${scheme}"; expected one of: ${PIR_SCHEMES.join(', ')}`);
  }
}

/** Throws a RangeError unless `value` is a whole number from 1 to `most`. */
export function checkCount(name: string, value: number, most: number): void {
  if (!Number.isInteger(value) || value < 1 || value > most) {
    throw new RangeError(`${name} must be a whole number from 1 to ${most}, not ${value}`);
  }
}

/** Throws a RangeError unless a table, or a query, can have this many rows. */
export function checkRows(scheme: PirScheme, rows: number): void {
  checkCount('The number of rows', rows, TABLE_LIMITS[scheme].rows);
}

/** Throws a RangeError unless a table can be this wide. */
export function checkWidth(width: number): void {
  checkCount("A table's width", width, MAX_TABLE_WIDTH);
}

/** Throws a RangeError that names the limit which `shape` passes, if any. */
export function checkTableShape(scheme: PirScheme, { rows, width }: TableShape): void {
  checkWidth(width);
  checkRows(scheme, rows);
  checkCount("A table's size in bytes", rows * width, TABLE_LIMITS[scheme].bytes);
}

/** Throws a RangeError unless the part of a query or answer called `name` has the length it must have. */
export function checkLength(name: string, bytes: Uint8Array, expected: number): void {
  if (bytes.length !== expected) {
    throw new RangeError(`${name} must be ${expected} bytes long, not ${bytes.length}`);
  }
}

function matrixSizes({ rows, width }: TableShape): PirSizes {
  return {
    keyBytes: 4 * 3 * 2048,
    selectorBytes: 4 * rows,
    commonBytes: 4096 * Math.ceil(width / 512),
    ownBytes: 2 * width,
  };
}

function fastPirSizes({ rows, width }: TableShape): PirSizes {
  const polynomialBytes = (bits: number): number => (4096 * bits) / 8;
  const pairs = Math.ceil((8 * width) / 36);
  const galoisKeys = 32 - Math.clz32(Math.min(pairs, 2048) - 1);
  return {
    keyBytes: 32 + galoisKeys * polynomialBytes(88),
    selectorBytes: Math.ceil(rows / 2048) * polynomialBytes(52),
    commonBytes: 0,
    ownBytes: 8 + Math.ceil(pairs / 2048) * polynomialBytes(24 + 28),
  };
}

export function pirSizes(scheme: PirScheme, shape: TableShape): PirSizes {
  return { matrix: matrixSizes, fastpir: fastPirSizes }[scheme](shape);
}

/** Makes queries. Each has a secret of its own, which never leaves the implementation. */
export interface Pir {
  /** Draws a fresh secret, and makes the part of a query that does not depend on the row. */
  draft(scheme: PirScheme, width: number): QueryDraft;
}

/** Half a query. Its key can be sent before the row is chosen. */
export interface QueryDraft {
  readonly key: Uint8Array;
  /**
   * Finishes the query, for `row` of any table with at most `rows` rows. The secret moves to the result,
   * and a second call throws: two selectors under one secret would reveal both rows.
   */
  aim(row: number, rows: number): Query;
  /** Erases the secret, unless `aim` has taken it. */
  dispose(): void;
}

export interface Query {
  readonly selector: Uint8Array;
  /** Any bytes of the right lengths decode to `width` bytes, which the caller must authenticate. */
  decode(common: Uint8Array, own: Uint8Array): Uint8Array;
  /** Erases the secret. */
  dispose(): void;
}
