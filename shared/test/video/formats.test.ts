/** The catalogue, the Merkle check and the stream. */
import { hexToBytes } from '@noble/hashes/utils.js';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { FormatError, pack } from '../../src/bytes.ts';
import {
  decodeCatalogue,
  encodeCatalogue,
  generationOf,
  keyIdOf,
  MAX_CHUNK_BYTES,
  MAX_POSTER_BYTES,
  MAX_QUALITIES,
  MAX_ROWS,
} from '../../src/video/catalogue.ts';
import { VersionError } from '../../src/video/fields.ts';
import { decodeCurrent, decodeKeys } from '../../src/video/layout.ts';
import { leafOf, merkleTree, openChunk } from '../../src/video/merkle.ts';
import {
  columnsToPlay,
  decodeHeader,
  decodeSegment,
  firstColumnAt,
  placeSegments,
  SEGMENT_MS,
} from '../../src/video/stream.ts';
import fixture from './formats-v1.json' with { type: 'json' };

const v1 = Object.fromEntries(Object.entries(fixture).map(([name, hex]) => [name, hexToBytes(hex)]));
const catalogue = decodeCatalogue(v1.catalogue);
const [title] = catalogue.titles;

it('opens version 1 of each format', () => {
  expect(catalogue).toMatchObject({
    sequence: 3,
    columns: 4,
    titles: [{ name: 'Été', parts: [{ durationMs: 1500 }] }],
  });
  expect(encodeCatalogue(catalogue)).toEqual(v1.catalogue);
  expect(decodeCurrent(v1.current)).toBe(generationOf(v1.catalogue));
  const { header, spans } = decodeHeader(pack([v1.header, new Uint8Array(1000)]));
  expect(header).toMatchObject({ keyId: keyIdOf(decodeKeys(v1.keys)[0]), subtitles: [{ language: 'fr' }] });
  expect(spans).toEqual([{ start: v1.header.length, end: v1.header.length + v1.segment.length }]);
  expect(decodeSegment(v1.segment)).toMatchObject({
    fragments: [Uint8Array.of(1, 2, 3)],
    cues: [{ text: 'Où ?' }],
  });
  expect(openChunk(v1.lastOfThreeChunks, { root: title.parts[0].roots[0], column: 2, columns: 3 })).toEqual(
    Uint8Array.of(2, 2),
  );
});

it.each([
  ['catalogue', decodeCatalogue],
  ['current', decodeCurrent],
  ['keys', decodeKeys],
  ['header', decodeHeader],
])('tells a later %s from a damaged one', (name, decode) => {
  const later = v1[name].with(v1[name].indexOf(0x0a) - 1, 0x32);
  expect(() => decode(later)).toThrow(VersionError);
  expect(() => decode(later)).toThrow('has version 2, and this Sotto reads version 1');
  for (let length = 0; length < v1[name].length - 1; length++)
    expect(() => decode(v1[name].subarray(0, length))).toThrow(FormatError);
});

it.each([
  ['more than 16384 rows', { titles: [{ ...title, parts: Array(MAX_ROWS + 1).fill(title.parts[0]) }] }],
  ['5 qualities', { qualities: Array(MAX_QUALITIES + 1).fill(catalogue.qualities[0]) }],
  ['chunks of', { qualities: [{ name: 'a', chunkBytes: MAX_CHUNK_BYTES + 4096 }] }],
  ['a bad name', { qualities: [{ name: '../a', chunkBytes: 4096 }] }],
  ['a poster of', { titles: [{ ...title, poster: new Uint8Array(MAX_POSTER_BYTES + 1) }] }],
  ['two titles with one id', { titles: [title, title] }],
  ['10803 columns', { columns: 10_803 }],
])('refuses a catalogue with %s', (fault, change) => {
  expect(() => encodeCatalogue({ ...catalogue, ...change })).toThrow(fault);
});

it('accepts a chunk only unchanged and in its own column', () => {
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 40 }), fc.nat(), fc.nat(), (columns, pick, bit) => {
      const payloads = Array.from({ length: columns }, (_, n) => new Uint8Array(9).fill(n));
      const { root, path } = merkleTree(payloads.map((payload) => leafOf(payload)));
      const column = pick % columns;
      const chunk = pack([path(column), payloads[column]]);
      const at = (bit >> 3) % chunk.length;
      expect(openChunk(chunk, { root, column, columns })).toEqual(payloads[column]);
      expect(
        openChunk(chunk.with(at, chunk[at] ^ (1 << (bit % 8))), { root, column, columns }),
      ).toBeUndefined();
      expect(openChunk(chunk, { root, column: (column + 1) % columns, columns })).toBeUndefined();
    }),
  );
});

it('keeps every segment within the columns of its time, or refuses the stream', () => {
  const spans = placeSegments(100, [250, 10, 300, 200], 100);
  expect(spans.map(({ start }) => start)).toEqual([100, 350, 400, 700]);
  for (const [n, { start, end }] of spans.entries()) {
    expect(start).toBeGreaterThanOrEqual(firstColumnAt(n * SEGMENT_MS) * 100);
    expect(end).toBeLessThanOrEqual(columnsToPlay(n * SEGMENT_MS) * 100);
  }
  expect(placeSegments(100, [250, 251], 100)).toBeUndefined();
  expect(placeSegments(101, [1], 100)).toBeUndefined();
});
