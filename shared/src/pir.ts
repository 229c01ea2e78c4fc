/** What the protocol knows of private information retrieval: the sizes on the wire, and the client's API. */

export const PIR_SCHEMES = ['matrix'] as const;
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

// shared/native/parameters.h states the same limits for the C++ side.
export const MAX_TABLE_ROWS = 2 ** 22;
export const MAX_TABLE_WIDTH = 2 ** 14;
export const MAX_TABLE_BYTES = 2 ** 30;

function checkCount(name: string, value: number, most: number): void {
  if (!Number.isInteger(value) || value < 1 || value > most) {
    throw new RangeError(`${name} must be a whole number from 1 to ${most}, not ${value}`);
  }
}

/** Throws a RangeError unless a table, or a query, can have this many rows. */
export function checkRows(rows: number): void {
  checkCount('The number of rows', rows, MAX_TABLE_ROWS);
}

/** Throws a RangeError unless a table can be this wide. */
export function checkWidth(width: number): void {
  checkCount("A table's width", width, MAX_TABLE_WIDTH);
}

/** Throws a RangeError that names the limit which `shape` passes, if any. */
export function checkTableShape({ rows, width }: TableShape): void {
  checkWidth(width);
  checkRows(rows);
  checkCount("A table's size in bytes", rows * width, MAX_TABLE_BYTES);
}

/** Throws a RangeError unless the part of a query or answer called `name` has the length it must have. */
export function checkLength(name: string, bytes: Uint8Array, expected: number): void {
  if (bytes.length !== expected) {
    throw new RangeError(`${name} must be ${expected} bytes long, not ${bytes.length}`);
  }
}

export function pirSizes(_scheme: PirScheme, { rows, width }: TableShape): PirSizes {
  return {
    keyBytes: 4 * 3 * 2048,
    selectorBytes: 4 * rows,
    commonBytes: 4096 * Math.ceil(width / 512),
    ownBytes: 2 * width,
  };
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
