/** Copies a table's records into its buckets, a little at a time, so that calls keep their ticks meanwhile. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import { type BatchCode, COPIES } from '@sotto/shared/reads/batch-code';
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
  const lastRow = Math.floor(records.length / width);
  const paddingFrom = width * (code?.positionOf(lastRow) ?? lastRow);
  const out = Array.from({ length: buckets }, () => {
    const used = spare.pop();
    return used?.length === rows * width ? used.fill(0, paddingFrom) : new Uint8Array(rows * width);
  });
  const turnBytes = width * Math.min(ROWS_PER_TURN, Math.ceil(BYTES_PER_TURN / width));
  for (let from = 0; from < records.length; from += turnBytes) {
    const run = records.subarray(from, from + turnBytes);
    if (code) deal(code, run, from / width, width, out);
    else out[0]?.set(run, from);
    await nextTurn();
  }
  return out;
}

/** Copies each row of `run`, which starts at row `first`, into its buckets. */
function deal(
  code: BatchCode,
  run: Uint8Array,
  first: number,
  width: number,
  out: readonly Uint8Array[],
): void {
  const { buffer, byteOffset, length } = run;
  for (let at = 0, row = first; at < length; at += width, row++) {
    // Unlike `subarray`, this need not look up what class to make.
    const bytes = new Uint8Array(buffer, byteOffset + at, Math.min(width, length - at));
    const to = code.positionOf(row) * width;
    for (let copy = 0; copy < COPIES; copy++) out[code.bucketOf(row, copy)]?.set(bytes, to);
  }
}
