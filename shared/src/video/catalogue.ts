/**
 * The catalogue: all that a viewer may know of one generation of the library. Everyone downloads it whole.
 *
 * It is the line `sotto-catalogue/VERSION` and then the fields below, big-endian. A generation is named by the hash
 * of these bytes, so one name means the same rows and roots to the viewer and to all three servers.
 */
import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { ByteReader, type Field, FormatError, pack, u8, u16, u32, u48 } from '../bytes.ts';
import { blob, list, readBlob, readList, readText, readVersionLine, text, versionLine } from './fields.ts';
import { HASH_BYTES, pathBytes } from './merkle.ts';

const CATALOGUE_VERSION = 1;
/** A title takes one row for each of its parts. */
export const MAX_ROWS = 16_384;
export const MAX_QUALITIES = 4;
export const MAX_POSTER_BYTES = 12_288;
export const MAX_NAME_LENGTH = 200;
export const MAX_DESCRIPTION_LENGTH = 1000;
export const MAX_CATALOGUE_BYTES = 256 * 2 ** 20;
export const MAX_CHUNK_BYTES = 4 * 2 ** 20;
/** The longest that one row plays. */
export const MAX_PART_MS = 3 * 3_600_000;

/** Each chunk stands for this much playing time, so a download must average one column per `CHUNK_MS`. */
export const CHUNK_MS = 1000;
/** Chunks are whole pages, which suits both the disk and every width of SIMD. */
const CHUNK_ALIGNMENT = 4096;
/** Columns beyond a part's playing time. They make room for the stream's header and the encoder's bursts. */
export const LEAD_COLUMNS = 2;
export const CONTENT_KEY_BYTES = 16;

export interface Quality {
  /** Such as `720p`. It also names the quality's file. */
  readonly name: string;
  readonly chunkBytes: number;
}

export interface Part {
  readonly durationMs: number;
  /** The Merkle root of the part's chunks, for each quality. */
  readonly roots: readonly Uint8Array[];
}

export interface Title {
  /** The same in every generation. */
  readonly id: string;
  readonly name: string;
  readonly description: string;
  /** A JPEG. */
  readonly poster: Uint8Array;
  /** The labels of its subtitles. */
  readonly subtitles: readonly string[];
  readonly parts: readonly Part[];
}

export interface Catalogue {
  /** Counts the library's generations, from 1. */
  readonly sequence: number;
  readonly publishedAtMs: number;
  /** Chunks in every row, at every quality. */
  readonly columns: number;
  /** Lowest first. */
  readonly qualities: readonly Quality[];
  /** A title's position is also that of its content key in the key table. */
  readonly titles: readonly Title[];
}

export const GENERATION_PATTERN = /^[0-9a-f]{32}$/;
const QUALITY_PATTERN = /^[0-9a-z]{1,16}$/;
export const TITLE_ID_PATTERN = /^[0-9a-f]{8}$/;

/** The name of the generation that has this encoded catalogue. */
export const generationOf = (encoded: Uint8Array): string => bytesToHex(sha256(encoded).subarray(0, 16));

/** Rows are the titles' parts, in order. Given a title's position, this counts only the rows before it. */
export function rowCount(catalogue: Catalogue, before = catalogue.titles.length): number {
  return catalogue.titles.slice(0, before).reduce((rows, title) => rows + title.parts.length, 0);
}

export const rowOf = (catalogue: Catalogue, title: number, part: number): number =>
  rowCount(catalogue, title) + part;

/** What is left of a chunk for the stream, after its Merkle path. */
export const payloadBytes = (chunkBytes: number, columns: number): number => chunkBytes - pathBytes(columns);

export const durationOf = (title: Title): number => title.parts.reduce((ms, part) => ms + part.durationMs, 0);

const writeTitle = (title: Title): Field[] => [
  ...text(title.id),
  ...text(title.name),
  ...text(title.description),
  ...blob(title.poster),
  ...list(title.subtitles, text),
  ...list(title.parts, (part) => [u32(part.durationMs), ...part.roots]),
];

export function encodeCatalogue(catalogue: Catalogue): Uint8Array<ArrayBuffer> {
  check(catalogue);
  return pack([
    versionLine('catalogue', CATALOGUE_VERSION),
    u32(catalogue.sequence),
    u48(catalogue.publishedAtMs),
    u16(catalogue.columns),
    u8(catalogue.qualities.length),
    ...catalogue.qualities.flatMap((quality) => [...text(quality.name), u32(quality.chunkBytes)]),
    ...list(catalogue.titles, writeTitle),
  ]);
}

/** Throws a `FormatError` for anything but a catalogue within the limits. Posters and roots are views of `encoded`. */
export function decodeCatalogue(encoded: Uint8Array): Catalogue {
  const r = new ByteReader(encoded);
  readVersionLine(r, 'catalogue', CATALOGUE_VERSION);
  const head = { sequence: r.u32(), publishedAtMs: r.u48(), columns: r.u16() };
  const qualities = Array.from({ length: r.u8() }, () => ({ name: readText(r), chunkBytes: r.u32() }));
  let rows = 0;
  const readPart = (): Part => {
    expect(++rows <= MAX_ROWS, `more than ${MAX_ROWS} rows`);
    return { durationMs: r.u32(), roots: qualities.map(() => r.bytes(HASH_BYTES)) };
  };
  const titles = readList(r, () => ({
    id: readText(r),
    name: readText(r),
    description: readText(r),
    poster: readBlob(r),
    subtitles: readList(r, readText),
    parts: readList(r, readPart),
  }));
  r.end();
  const catalogue = { ...head, qualities, titles };
  check(catalogue);
  return catalogue;
}

function expect(holds: boolean, fault: string): void {
  if (!holds) throw new FormatError(`the catalogue has ${fault}`);
}

function check(catalogue: Catalogue): void {
  const { columns, qualities, titles } = catalogue;
  const partMs = (columns - LEAD_COLUMNS) * CHUNK_MS;
  expect(partMs > 0 && partMs <= MAX_PART_MS, `${columns} columns`);
  expect(qualities.length >= 1 && qualities.length <= MAX_QUALITIES, `${qualities.length} qualities`);
  for (const { name, chunkBytes } of qualities) {
    expect(QUALITY_PATTERN.test(name), 'a quality with a bad name');
    const fits = chunkBytes > 0 && chunkBytes <= MAX_CHUNK_BYTES && chunkBytes % CHUNK_ALIGNMENT === 0;
    expect(fits, `chunks of ${chunkBytes} bytes`);
  }
  expect(rowCount(catalogue) <= MAX_ROWS, `more than ${MAX_ROWS} rows`);
  expect(new Set(titles.map((title) => title.id)).size === titles.length, 'two titles with one id');
  for (const title of titles) {
    expect(TITLE_ID_PATTERN.test(title.id), 'a title with a bad id');
    expect(title.name.length <= MAX_NAME_LENGTH, 'a name that is too long');
    expect(title.description.length <= MAX_DESCRIPTION_LENGTH, 'a description that is too long');
    expect(title.poster.length <= MAX_POSTER_BYTES, `a poster of ${title.poster.length} bytes`);
    expect(title.parts.length > 0, 'a title with no parts');
    for (const part of title.parts) {
      expect(part.durationMs > 0 && part.durationMs <= partMs, `a part of ${part.durationMs} ms`);
      expect(part.roots.length === qualities.length, 'a part without a root for each quality');
    }
  }
}

/** The key id under which a title is encrypted. It follows from the key, so a player can tell a wrong key. */
export const keyIdOf = (contentKey: Uint8Array): Uint8Array =>
  sha256(pack([utf8ToBytes('sotto/video/key-id/1'), contentKey])).slice(0, 16);
