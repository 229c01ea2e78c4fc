/** How titles are cut and padded to one length, and what that costs. */
import { CHUNK_MS, LEAD_COLUMNS } from '@sotto/shared/video/catalogue';
import { SEGMENT_MS } from '@sotto/shared/video/stream';

/** Unless the operator chooses, rows are as long as the longest title, up to this. */
export const DEFAULT_MAX_PART_MS = 2 * 3_600_000;

/** A run of a title's segments. */
export interface Cut {
  readonly first: number;
  readonly segments: number;
  readonly durationMs: number;
}

export const segmentsIn = (ms: number): number => Math.ceil(ms / SEGMENT_MS);

export const columnsFor = (partMs: number): number =>
  (segmentsIn(partMs) * SEGMENT_MS) / CHUNK_MS + LEAD_COLUMNS;

export const defaultPartMs = (durationsMs: readonly number[]): number =>
  segmentsIn(Math.min(DEFAULT_MAX_PART_MS, Math.max(1, ...durationsMs))) * SEGMENT_MS;

export const partsIn = (durationMs: number, partMs: number): number =>
  Math.ceil(segmentsIn(durationMs) / segmentsIn(partMs));

/** As few parts as will do, and of even lengths, so that no film ends with a part of a few seconds. */
export function cutsOf(durationMs: number, partMs: number): Cut[] {
  const parts = partsIn(durationMs, partMs);
  const boundary = (part: number) => Math.floor((part * segmentsIn(durationMs)) / parts);
  return Array.from({ length: parts }, (_, part) => {
    const [first, end] = [boundary(part), boundary(part + 1)];
    return {
      first,
      segments: end - first,
      durationMs: Math.min(durationMs, end * SEGMENT_MS) - first * SEGMENT_MS,
    };
  });
}

export const rowsFor = (durationsMs: readonly number[], partMs: number): number =>
  durationsMs.reduce((rows, ms) => rows + partsIn(ms, partMs), 0);

/** The share of the rows' length that lies beyond the titles' ends. */
export function paddedShare(durationsMs: readonly number[], partMs: number): number {
  const rowsMs = rowsFor(durationsMs, partMs) * columnsFor(partMs) * CHUNK_MS;
  return rowsMs === 0 ? 0 : 1 - durationsMs.reduce((sum, ms) => sum + ms, 0) / rowsMs;
}
