/** Matrix PIR's decoding error, measured through the real worker and client. docs/matrix-pir.md derives it. */

import { expect, it } from 'vitest';
import { Lookup, randomRows, startPool } from './fixtures.ts';

/** A byte is right while its error is below this, in units of an own word's last bit. */
const TOLERANCE = 128;

/** The model's rms error, in the same units, for bytes of the largest magnitude. */
function predicted(rows: number, width: number): number {
  const group = Math.min(width, 512);
  const roundingTimesSecret = (2048 * (2 / 3)) / 12;
  const queryNoise = (1 / 12 + (3.24 / 32) ** 2) / 2 ** 32;
  const matrixSquares = rows * 128 ** 2 + (6144 * (group - 1) * 128 ** 2) / 12;
  return Math.sqrt(roundingTimesSecret * (1 + (group - 1) / 1024) + queryNoise * matrixSquares + 1 / 12);
}

/** Finds each column's error without the secret, by bisecting for how far its word can rise and still decode. */
function errorsOf(
  lookup: Lookup,
  answer: { common: Uint8Array; own: Uint8Array },
  expected: Uint8Array,
): number[] {
  expect(lookup.decode(answer)).toEqual(expected);
  const words = new Uint16Array(answer.own.slice().buffer);
  let room = Array.from(words, () => 0);
  for (let step = TOLERANCE; step >= 1; step /= 2) {
    const raised = words.map((word, column) => word + (room[column] ?? 0) + step);
    const record = lookup.decode({ common: answer.common, own: new Uint8Array(raised.buffer) });
    room = room.map((found, column) => found + (record[column] === expected[column] ? step : 0));
  }
  return room.map((found) => TOLERANCE - 0.5 - found);
}

const FILLS = {
  // Alike columns share their errors from the query's noise, while these give independent samples.
  'random extremes': (rows: number, width: number): Uint8Array => {
    const bytes = randomRows(rows, width);
    const words = new Uint32Array(bytes.buffer);
    for (let at = 0; at < words.length; at++) words[at] = ((words[at] ?? 0) & 0x01010101) + 0x7f7f7f7f;
    return bytes;
  },
  'all -128': (rows: number, width: number): Uint8Array => new Uint8Array(rows * width).fill(0x80),
} as const;

it.each([
  { rows: 2048, width: 16_384, fill: 'random extremes', queries: 2 },
  { rows: 2 ** 17, width: 512, fill: 'random extremes', queries: 8 },
  { rows: 2 ** 17, width: 512, fill: 'all -128', queries: 8 },
  { rows: 2 ** 22, width: 64, fill: 'random extremes', queries: 2 },
  // Here any bias in the rounding of a query's words adds up over all rows.
  { rows: 2 ** 22, width: 64, fill: 'all -128', queries: 2 },
] as const)(
  'has the predicted error at $rows x $width bytes, $fill',
  async ({ rows, width, fill, queries }) => {
    const table = (await startPool()).pool.table('matrix', width);
    const bytes = FILLS[fill](rows, width);
    await table.publish(1, bytes);
    const errors: number[] = [];
    for (let index = 0; index < queries; index++) {
      const lookup = new Lookup(rows - 1 - index, rows, width);
      errors.push(...errorsOf(lookup, await table.readOnce(lookup.encrypted), lookup.rowOf(bytes)));
    }
    const rms = Math.sqrt(errors.reduce((sum, error) => sum + error ** 2, 0) / errors.length);
    // Five standard errors of the estimate, and a little for the spread of the secrets' weights.
    expect(Math.abs(rms / predicted(rows, width) - 1)).toBeLessThan(5 / Math.sqrt(2 * errors.length) + 0.03);
    // A normal distribution's tails, which the failure rate assumes.
    expect(Math.max(...errors.map(Math.abs))).toBeLessThan(6.5 * predicted(rows, width));
  },
  60_000,
);
