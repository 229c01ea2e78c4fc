/** Every size that the server sees of a check. They follow from two padded counts and from its own figures. */
import type { PirScheme } from '../pir.ts';
import { type ReadShape, readSizes } from '../reads/layout.ts';
import { BLOCK_BUCKETS, BLOCK_BYTES } from './filter.ts';
import { PRF_SUITES, type PrfSuite } from './prf.ts';

/** Past the last, counts are padded to its multiples. */
const PADDED_SIZES = [0, 16, 64, 256, 1024] as const;
/** Every batch is a multiple of it, and every private read fetches as many blocks. */
export const LEAST_BATCH = 16;
const LARGEST = 1024;

export const paddedSize = (count: number): number =>
  PADDED_SIZES.find((size) => size >= count) ?? LARGEST * Math.ceil(count / LARGEST);

/**
 * The batches for `count` new identifiers. A quota that is short of the padded size is spent whole, even if less
 * would do: otherwise a server could name a quota to learn the count more exactly.
 */
export function batchesFor(count: number, quotaLeft: number, suite: PrfSuite): number[] {
  const total = Math.min(paddedSize(count), quotaLeft - (quotaLeft % LEAST_BATCH));
  const { batch } = PRF_SUITES[suite];
  return Array.from({ length: Math.ceil(total / batch) }, (_, index) =>
    Math.min(batch, total - index * batch),
  );
}

export function blockShape(scheme: PirScheme, buckets: number): ReadShape {
  const records = buckets / BLOCK_BUCKETS;
  return { scheme, records, recordBytes: BLOCK_BYTES, reads: LEAST_BATCH, batched: false };
}

/** A query's and its answer's bytes. Infinite if the filter is too small or too large to be read privately. */
export function privateReadBytes(scheme: PirScheme, buckets: number): number {
  try {
    const { queryBytes, answerBytes } = readSizes(blockShape(scheme, buckets));
    return queryBytes + answerBytes;
  } catch (error) {
    if (error instanceof RangeError) return Number.POSITIVE_INFINITY;
    throw error;
  }
}

/** How many private reads `count` identifiers take, or nothing if fetching the filter is no dearer. */
export function readsFor(
  count: number,
  { scheme, buckets, fetchBytes }: { scheme: PirScheme; buckets: number; fetchBytes: number },
): number | undefined {
  const reads = paddedSize(count) / LEAST_BATCH;
  return reads * privateReadBytes(scheme, buckets) < fetchBytes ? reads : undefined;
}
