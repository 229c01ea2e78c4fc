/** Copies a table's records into its buckets, a little at a time, so that calls keep their ticks meanwhile. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import type { BatchCode } from '@sotto/shared/reads/batch-code';
import type { Layout } from '@sotto/shared/reads/layout';

/** How much is done before the event loop gets a turn. */
const BYTES_PER_TURN = 2 ** 18;
const ROWS_PER_TURN = 1024;

/**
 * Each bucket's rows, padded with zeros. Where `records` already is the one bucket, it is not copied. It takes what
 * it can use out of `spare`, since fresh pages cost several times as much as the copying.
 */
export async function spread(
  { code, buckets, table }: Layout,
  records: Uint8Array,
  spare: Uint8Array[] = [],
): Promise<Uint8Array[]> {
  const { rows, width } = table;
  if (!code && records.length === rows * width) return [records];
  const out = Array.from({ length: buckets }, () => {
    const used = spare.pop();
    return used?.length === rows * width ? used : new Uint8Array(rows * width);
  });
  const stripeBytes = width * (code?.stripeRows ?? 1);
  const perTurn = Math.ceil(Math.min(BYTES_PER_TURN, ROWS_PER_TURN * width) / stripeBytes);
  const desk = new Uint8Array(perTurn * (stripeBytes + width));
  for (let first = 0; first < rows; first += perTurn) {
    const end = Math.min(rows, first + perTurn);
    const run = records.subarray(first * stripeBytes, end * stripeBytes);
    desk.fill(0, run.length).set(run);
    for (const [bucket, target] of out.entries()) {
      const share = code
        ? gather(code, bucket, desk, { first, end, width })
        : desk.subarray(0, (end - first) * width);
      target.set(share, first * width);
    }
    await nextTurn();
  }
  return out;
}

/**
 * Lines up a bucket's rows of the stripes that `desk` starts with, behind them. Copying within one buffer needs no
 * object for each row.
 */
function gather(
  code: BatchCode,
  bucket: number,
  desk: Uint8Array,
  { first, end, width }: Readonly<Record<'first' | 'end' | 'width', number>>,
): Uint8Array {
  const start = desk.length - (end - first) * width;
  for (let position = first, to = start; position < end; position++, to += width) {
    const from = (code.rowAt(bucket, position) - first * code.stripeRows) * width;
    desk.copyWithin(to, from, from + width);
  }
  return desk.subarray(start);
}
