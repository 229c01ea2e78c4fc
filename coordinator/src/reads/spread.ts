/** Copies a table's records into its buckets, a little at a time, so that calls keep their ticks meanwhile. */

import { setImmediate as nextTurn } from 'node:timers/promises';
import { COPIES } from '@sotto/shared/reads/batch-code';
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
  const rowsPerTurn = Math.min(ROWS_PER_TURN, Math.ceil(BYTES_PER_TURN / width));
  for (let row = 0; row * width < records.length; row++) {
    const bytes = records.subarray(row * width, (row + 1) * width);
    if (code) {
      const at = code.positionOf(row) * width;
      for (let copy = 0; copy < COPIES; copy++) out[code.bucketOf(row, copy)]?.set(bytes, at);
    } else out[0]?.set(bytes, row * width);
    if ((row + 1) % rowsPerTurn === 0) await nextTurn();
  }
  return out;
}
