/** The worker's requests for lending, as docs/worker-protocol.md gives them. */
import { frame, type Request } from '../pir/worker-protocol.ts';

/** In a `seat` request, the slot that empties a seat. */
export const NO_SLOT = 0xffff_ffff;

/** Like the worker itself, this needs a little-endian machine. */
const words = (values: readonly number[]): Uint8Array => new Uint8Array(new Uint32Array(values).buffer);

export const lendingRequests = {
  openSlice: (table: number, slice: number, first: number, rows: number, seats: number): Request =>
    frame(8, [table, slice, first, rows, seats]),
  closeSlice: (table: number, slice: number): Request => frame(9, [table, slice]),
  /** `pairs` holds a seat and a slot in turn, and the seats rise. */
  seat: (table: number, slice: number, pairs: readonly number[]): Request =>
    frame(10, [table, slice], words(pairs)),
  keyRows: (table: number, first: number, count: number): Request => frame(11, [table, first, count]),
  lend: (table: number, slices: readonly number[], slots: readonly number[]): Request =>
    frame(12, [table, slices.length, ...slices], words(slots)),
  check: (table: number, slice: number, result: readonly Uint8Array[]): Request =>
    frame(13, [table, slice], ...result),
  settle: (table: number): Request => frame(14, [table]),
};

/** The `done` of `seat`, `check` and `settle` starts with the time that the work took. */
export const msOf = (done: Buffer): number => done.readUInt32LE(0) / 1000;
export const isAccepted = (done: Buffer): boolean => done.readUInt32LE(4) === 1;
