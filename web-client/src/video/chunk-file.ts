/**
 * One row's chunks in a file: a version line, a byte for each column that says what became of it, and the chunks,
 * each with its Merkle path. They are checked as they come and again as they are read, so a crash or a bad disk
 * can lose a chunk but never pass a wrong one to the player.
 */
import { ByteReader } from '@sotto/shared/bytes';
import { payloadBytes } from '@sotto/shared/video/catalogue';
import { readVersionLine, versionLine } from '@sotto/shared/video/fields';
import { openChunk } from '@sotto/shared/video/merkle';
import type { Span } from '@sotto/shared/video/stream';

export const CHUNK_FILE_VERSION = 1;

/** What became of a column. */
export const ABSENT = 0;
export const SOUND = 1;
export const CORRUPT = 2;
export const UNSAVED = 3;

const VERSION_LINE = versionLine('chunks', CHUNK_FILE_VERSION);

/** Says all that is needed to lay out and check a row. */
export interface Row {
  readonly root: Uint8Array;
  readonly columns: number;
  readonly chunkBytes: number;
}

/** The part of `FileSystemSyncAccessHandle` that is used. TypeScript has it only among a Worker's types. */
export interface SyncFile {
  truncate(size: number): void;
  read(into: Uint8Array, options: { at: number }): number;
  write(bytes: Uint8Array, options: { at: number }): number;
  close(): void;
}

const chunkAt = (row: Row, column: number): number =>
  VERSION_LINE.length + row.columns + column * row.chunkBytes;

export const fileBytes = (row: Row): number => chunkAt(row, row.columns);

function read(file: SyncFile, at: number, length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  file.read(bytes, { at });
  return bytes;
}

function write(file: SyncFile, at: number, bytes: Uint8Array): void {
  if (file.write(bytes, { at }) !== bytes.length) throw new Error('The file took only part of a write');
}

const mark = (file: SyncFile, column: number, state: number): void =>
  write(file, VERSION_LINE.length + column, Uint8Array.of(state));

/** Returns each column's state. A new file claims room for the whole row, padding too, and throws if there is none. */
export function openRow(file: SyncFile, row: Row): Uint8Array {
  if (read(file, 0, 1)[0] === 0) {
    file.truncate(fileBytes(row));
    write(file, 0, VERSION_LINE);
  }
  const head = new ByteReader(read(file, 0, chunkAt(row, 0)));
  readVersionLine(head, 'chunks', CHUNK_FILE_VERSION);
  // `UNSAVED` is never written, so that or anything higher is damage.
  return head.rest().map((state) => Math.min(state, CORRUPT));
}

/** Returns the column's state. A bad chunk never replaces a sound one from an earlier download. */
export function putChunk(file: SyncFile, row: Row, column: number, chunk: Uint8Array): number {
  const state = openChunk(chunk, { ...row, column }) ? SOUND : CORRUPT;
  try {
    if (read(file, VERSION_LINE.length + column, 1)[0] === SOUND) return SOUND;
    write(file, chunkAt(row, column), chunk);
    mark(file, column, state);
    return state;
  } catch {
    return UNSAVED;
  }
}

/** The columns that hold a span of the stream. */
export function columnsOf(row: Row, { start, end }: Span): number[] {
  const size = payloadBytes(row.chunkBytes, row.columns);
  const first = Math.floor(start / size);
  return Array.from({ length: Math.ceil(end / size) - first }, (_, n) => first + n);
}

/** Gives the span's bytes, or the first of its columns that turns out to be corrupt. */
export function readSpan(file: SyncFile, row: Row, span: Span): Uint8Array | number {
  const bytes = new Uint8Array(span.end - span.start);
  for (const column of columnsOf(row, span)) {
    const payload = openChunk(read(file, chunkAt(row, column), row.chunkBytes), { ...row, column });
    if (!payload) {
      mark(file, column, CORRUPT);
      return column;
    }
    const offset = column * payload.length;
    bytes.set(
      payload.subarray(Math.max(0, span.start - offset), span.end - offset),
      Math.max(0, offset - span.start),
    );
  }
  return bytes;
}
