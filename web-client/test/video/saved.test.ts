/** What the page keeps of a film, on disks that fill up and decay, and its search. */
import 'fake-indexeddb/auto';
import { FormatError, pack } from '@sotto/shared/bytes';
import { leafOf, merkleTree } from '@sotto/shared/video/merkle';
import fc from 'fast-check';
import { deleteDB, openDB } from 'idb';
import { expect, it, vi } from 'vitest';
import {
  ABSENT,
  CORRUPT,
  fileBytes,
  openRow,
  putChunk,
  readSpan,
  SOUND,
  UNSAVED,
} from '../../src/video/chunk-file.ts';
import { SavedFilms } from '../../src/video/saved-films.ts';
import { titleSearch } from '../../src/video/search.ts';

const payloads = [0, 1, 2].map((column) => Uint8Array.from([0, 1, 2, 3], (n) => 4 * column + n));
const tree = merkleTree(payloads.map((payload) => leafOf(payload)));
const chunks = payloads.map((payload, column) => pack([tree.path(column), payload]));
const row = { root: tree.root, columns: 3, chunkBytes: chunks[0].length };

function disk(initial = new Uint8Array()) {
  const file = {
    bytes: initial,
    full: false,
    truncate(size) {
      file.bytes = new Uint8Array(size);
    },
    read(into, { at }) {
      into.set(file.bytes.subarray(at, at + into.length));
      return into.length;
    },
    write(bytes, { at }) {
      if (file.full) return 0;
      if (at + bytes.length > file.bytes.length)
        file.bytes = pack([file.bytes, new Uint8Array(at + bytes.length - file.bytes.length)]);
      file.bytes.set(bytes, at);
      return bytes.length;
    },
    close() {},
  };
  return file;
}

it('claims the whole row at once, and notes what became of each chunk', () => {
  const file = disk();
  expect([...openRow(file, row)]).toEqual([ABSENT, ABSENT, ABSENT]);
  expect(file.bytes.length).toBe(fileBytes(row));
  expect([putChunk(file, row, 0, chunks[0]), putChunk(file, row, 1, chunks[2])]).toEqual([SOUND, CORRUPT]);
  file.full = true;
  expect(putChunk(file, row, 2, chunks[2])).toBe(UNSAVED);
  expect([...openRow(file, row)]).toEqual([SOUND, CORRUPT, ABSENT]);

  // A second download mends the copy, and can't spoil it.
  file.full = false;
  expect([1, 1, 2].map((chunk, column) => putChunk(file, row, column, chunks[chunk]))).toEqual([
    SOUND,
    SOUND,
    SOUND,
  ]);
  expect(readSpan(file, row, { start: 3, end: 10 })).toEqual(Uint8Array.of(3, 4, 5, 6, 7, 8, 9));
});

it('reads a file of version 1, and notices when the disk has changed it', () => {
  const v1 = (version: number) =>
    pack([new TextEncoder().encode(`sotto-chunks/${version}\n\x01\x01\x01`), ...chunks]);
  const file = disk(v1(1));
  expect(readSpan(file, row, { start: 4, end: 8 })).toEqual(payloads[1]);
  file.bytes[file.bytes.length - 1] ^= 1;
  expect(readSpan(file, row, { start: 4, end: 9 })).toBe(2);
  expect([...openRow(file, row)]).toEqual([SOUND, SOUND, CORRUPT]);
  expect(() => openRow(disk(v1(2)), row)).toThrow('version 2');
});

it('gives the true bytes, a corrupt column or a typed error, however the file is changed or cut', () => {
  const whole = disk();
  openRow(whole, row);
  for (const [column, chunk] of chunks.entries()) putChunk(whole, row, column, chunk);
  const place = fc.nat(fileBytes(row) - 1);
  const edits = fc.array(fc.tuple(place, fc.nat(255)), { maxLength: 3 });
  const outcomes = new Set();
  const property = fc.property(
    edits,
    fc.option(place, { nil: undefined, freq: 2 }),
    fc.nat(11),
    fc.nat(11),
    (changes, length, a, b) => {
      const file = disk(
        changes.reduce((bytes, [at, byte]) => bytes.with(at, byte), whole.bytes).slice(0, length),
      );
      const span = { start: Math.min(a, b), end: Math.max(a, b) + 1 };
      let states: Uint8Array;
      try {
        states = openRow(file, row);
      } catch (error) {
        expect(error).toBeInstanceOf(FormatError);
        return void outcomes.add('refused');
      }
      expect(states).toHaveLength(row.columns);
      expect([ABSENT, SOUND, CORRUPT]).toEqual(expect.arrayContaining([...states]));
      const read = readSpan(file, row, span);
      outcomes.add(typeof read);
      const truth = pack(payloads).subarray(span.start, span.end);
      if (typeof read !== 'number') return void expect(read).toEqual(truth);
      expect(openRow(file, row)[read]).toBe(CORRUPT);
      // Downloading that column again mends it.
      putChunk(file, row, read, chunks[read]);
      expect(readSpan(file, row, { start: 4 * read, end: 4 * read + 4 })).toEqual(payloads[read]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(outcomes).toEqual(new Set(['refused', 'number', 'object']));
});

it('opens records of version 1, lets go of them for erasing, and refuses later ones', async () => {
  const film = { id: '0badf00d/0', name: 'Été', row, resumeColumn: 3, positionMs: 1000 };
  const v1 = await openDB('v1', 1, {
    upgrade: (fresh) => void fresh.createObjectStore('films', { keyPath: 'id' }).put(film),
  });
  v1.close();
  const onErasing = vi.fn(async () => {});
  expect(await (await SavedFilms.open('v1', onErasing)).all()).toEqual([film]);
  await deleteDB('v1');
  expect(onErasing).toHaveBeenCalledOnce();
  (await openDB('v2', 2)).close();
  await expect(SavedFilms.open('v2', onErasing)).rejects.toThrow('A newer version');
});

it('finds titles by all their words, names first', () => {
  const search = titleSearch([
    { name: 'Winter', description: 'It was not like last été.' },
    { name: 'L’Été (2)', description: '' },
  ]);
  expect(['', ' ETE ', 'ete last', '(2', '.*'].map(search)).toEqual([[0, 1], [1, 0], [0], [1], []]);
});
