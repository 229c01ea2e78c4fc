/**
 * How a table of records is laid out for private reads. Client and server both derive it from the shape alone, so
 * every number here, the cost model's included, is part of the wire protocol.
 */

import {
  checkCount,
  checkScheme,
  MAX_TABLE_WIDTH,
  type PirScheme,
  type PirSizes,
  pirSizes,
  TABLE_LIMITS,
  type TableShape,
} from '../pir.ts';
import { BatchCode, stripeRowsFor } from './batch-code.ts';

export interface ReadShape {
  readonly scheme: PirScheme;
  readonly records: number;
  readonly recordBytes: number;
  /** How many records one query can fetch. */
  readonly reads: number;
  readonly batched: boolean;
}

/**
 * A query is each bucket's PIR queries in turn, each a key and a selector. An answer is, for each bucket, the
 * common part and then those queries' own parts.
 */
export interface Layout {
  readonly scheme: PirScheme;
  /** Absent if the reads are separate. The whole table is then the only bucket. */
  readonly code: BatchCode | undefined;
  readonly buckets: number;
  readonly queriesPerBucket: number;
  readonly recordsPerRow: number;
  /** Of each bucket. */
  readonly table: TableShape;
  readonly sizes: PirSizes;
  readonly queryBytes: number;
  readonly answerBytes: number;
}

const MAX_READS = 2048;
/** For a query and its answer together. */
const MAX_READ_BYTES = 2 ** 27;
/** Separate reads may cost the server this many times the least arithmetic, to save traffic. */
const MAX_WORK_FOR_TRAFFIC = 1.4;
/** The cost model shares each Prepare among this many clients. */
const CLIENTS_PER_PUBLICATION = 64;
/** To carry a byte of a query from the coordinator into a worker. */
const CARRY_NS = 0.7;

/** Rough times on one core. Only their ratios matter. */
function costsNs(scheme: PirScheme, { rows, width }: TableShape): { prepare: number; product: number } {
  const blocks = Math.ceil(rows / 2048);
  return scheme === 'matrix'
    ? { prepare: width * (16_000 + 3500 * blocks), product: (width * (rows + 6144)) / 100 }
    : { prepare: width * 20_000 * blocks, product: width * (45_000 + 400 * blocks) };
}

function serverNs(layout: Layout, clients = CLIENTS_PER_PUBLICATION): number {
  const { prepare, product } = costsNs(layout.scheme, layout.table);
  const perBucket = prepare / clients + layout.queriesPerBucket * product;
  return layout.buckets * perBucket + CARRY_NS * layout.queryBytes;
}

const trafficBytes = (layout: Layout): number => layout.queryBytes + layout.answerBytes;

function checkShape({ scheme, records, recordBytes, reads }: Omit<ReadShape, 'batched'>): void {
  checkScheme(scheme);
  checkCount("A record's size in bytes", recordBytes, MAX_TABLE_WIDTH);
  checkCount('The number of records', records, TABLE_LIMITS[scheme].bytes);
  checkCount("A table's size in bytes", records * recordBytes, TABLE_LIMITS[scheme].bytes);
  checkCount('The number of reads', reads, MAX_READS);
}

function layOut({ scheme, records, recordBytes, reads, batched }: ReadShape, recordsPerRow: number): Layout {
  const code = batched ? new BatchCode(stripeRowsFor(reads)) : undefined;
  const [buckets, queriesPerBucket] = code ? [code.buckets, 1] : [1, reads];
  const lastRow = Math.ceil(records / recordsPerRow) - 1;
  const table = { rows: 1 + (code?.positionOf(lastRow) ?? lastRow), width: recordsPerRow * recordBytes };
  const sizes = pirSizes(scheme, table);
  const queryBytes = buckets * queriesPerBucket * (sizes.keyBytes + sizes.selectorBytes);
  const answerBytes = buckets * (sizes.commonBytes + queriesPerBucket * sizes.ownBytes);
  return { scheme, code, buckets, queriesPerBucket, recordsPerRow, table, sizes, queryBytes, answerBytes };
}

/** The layouts that a PIR table can hold, with rows that fill each power of two as far as they can. */
function candidates(shape: ReadShape): Layout[] {
  const limits = TABLE_LIMITS[shape.scheme];
  const layouts: Layout[] = [];
  for (let width = 1; width <= MAX_TABLE_WIDTH; width *= 2) {
    if (width >= shape.recordBytes) layouts.push(layOut(shape, Math.floor(width / shape.recordBytes)));
  }
  return layouts.filter(({ table }) => table.rows <= limits.rows && table.rows * table.width <= limits.bytes);
}

/** Batches are shaped for the server's time, and separate reads for traffic. */
function bestLayout(shape: ReadShape): Layout | undefined {
  const layouts = candidates(shape);
  const least = (among: Layout[], cost: (layout: Layout) => number): Layout | undefined =>
    among.sort((a, b) => cost(a) - cost(b))[0];
  if (shape.batched) return least(layouts, serverNs);
  const work = ({ table }: Layout): number => costsNs(shape.scheme, table).product;
  const mostWork = MAX_WORK_FOR_TRAFFIC * Math.min(...layouts.map(work));
  const affordable = layouts.filter((layout) => work(layout) <= mostWork);
  return least(affordable, trafficBytes);
}

/** Throws a RangeError that names the limit which `shape` passes, if any. It is quick for any numbers. */
export function layoutOf(shape: ReadShape): Layout {
  checkShape(shape);
  const layout = bestLayout(shape);
  if (!layout) {
    const { rows, bytes } = TABLE_LIMITS[shape.scheme];
    throw new RangeError(`Padded to whole rows, the table would pass ${rows} rows or ${bytes} bytes`);
  }
  checkCount('The size in bytes of a query and its answer', trafficBytes(layout), MAX_READ_BYTES);
  return layout;
}

/** Throws as `layoutOf` does. */
export function readSizes(shape: ReadShape): { readonly queryBytes: number; readonly answerBytes: number } {
  const { queryBytes, answerBytes } = layoutOf(shape);
  return { queryBytes, answerBytes };
}

/** Whether the batch code takes less of the server's time than separate reads, with each Prepare shared among `clients`. */
export function batchPays(
  shape: Omit<ReadShape, 'batched'>,
  clients: number = CLIENTS_PER_PUBLICATION,
): boolean {
  checkShape(shape);
  const cost = (batched: boolean): number => {
    const layout = bestLayout({ ...shape, batched });
    const fits = layout && trafficBytes(layout) <= MAX_READ_BYTES;
    return fits ? serverNs(layout, clients) : Number.POSITIVE_INFINITY;
  };
  return cost(true) < cost(false);
}
