/** Writes a generation: the rows' streams as columns of chunks with their Merkle paths, the catalogue and the keys. */
import { createHash } from 'node:crypto';
import { type FileHandle, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type Catalogue,
  encodeCatalogue,
  generationOf,
  payloadBytes,
  type Quality,
  type Title,
} from '@sotto/shared/video/catalogue';
import {
  CURRENT_PATH,
  cataloguePath,
  chunkOffset,
  columnsPath,
  encodeCurrent,
  encodeKeys,
  KEYS_FOLDER,
  keysPath,
  OBJECTS_FOLDER,
} from '@sotto/shared/video/layout';
import { leafOf, merkleTree, pathBytes, type Sha256 } from '@sotto/shared/video/merkle';
import { moveDurably, replaceFile, withFile, writeAt, writeDurably } from './files.ts';
import { withScratch } from './store.ts';

/** Bytes at their place in a stream. Whatever no piece covers is zeros. */
export interface Piece {
  readonly start: number;
  readonly bytes: Uint8Array;
}

export interface PartSource {
  readonly durationMs: number;
  /** The part's stream at a quality, in order and without overlaps. */
  pieces(quality: Quality): AsyncIterable<Piece> | Iterable<Piece>;
}

export interface TitleSource extends Omit<Title, 'parts'> {
  readonly key: Uint8Array;
  readonly parts: readonly PartSource[];
}

export interface GenerationSource extends Omit<Catalogue, 'titles'> {
  readonly titles: readonly TitleSource[];
}

export interface WriteOptions {
  readonly progress?: (fraction: number) => void;
  readonly signal?: AbortSignal;
}

const sha256: Sha256 = (...pieces) =>
  pieces.reduce((hash, piece) => hash.update(piece), createHash('sha256')).digest();

/** Each column's payload, without its trailing zeros. The one buffer is used again for the next. */
async function* payloadsOf(pieces: AsyncIterable<Piece> | Iterable<Piece>, size: number, columns: number) {
  const payload = new Uint8Array(size);
  let [column, used] = [0, 0];
  function* advanceTo(next: number) {
    for (; column < next; column++, used = 0) {
      yield { column, payload, used };
      payload.fill(0, 0, used);
    }
  }
  for await (const { start, bytes } of pieces) {
    if (start < column * size + used || start + bytes.length > columns * size) {
      throw new RangeError(`a piece of ${bytes.length} bytes at ${start} is out of order or beyond its row`);
    }
    for (let done = 0; done < bytes.length; ) {
      yield* advanceTo(Math.floor((start + done) / size));
      const at = (start + done) % size;
      const taken = bytes.subarray(done, done + size - at);
      payload.set(taken, at);
      used = at + taken.length;
      done += taken.length;
    }
  }
  yield* advanceTo(columns);
}

/** Returns the rows' roots. Padding is never written, so it takes no room where files can have holes. */
async function writeColumns(
  file: FileHandle,
  parts: readonly PartSource[],
  quality: Quality,
  columns: number,
  onChunk: () => void,
): Promise<Uint8Array[]> {
  const size = payloadBytes(quality.chunkBytes, columns);
  const emptyLeaf = leafOf(new Uint8Array(size), sha256);
  await file.truncate(chunkOffset(parts.length, quality.chunkBytes, columns, 0));
  const roots: Uint8Array[] = [];
  for (const [row, part] of parts.entries()) {
    const offset = (column: number) => chunkOffset(parts.length, quality.chunkBytes, column, row);
    const leaves: Uint8Array[] = [];
    for await (const { column, payload, used } of payloadsOf(part.pieces(quality), size, columns)) {
      leaves.push(used === 0 ? emptyLeaf : leafOf(payload, sha256));
      await writeAt(file, payload.subarray(0, used), offset(column) + pathBytes(columns));
      onChunk();
    }
    const tree = merkleTree(leaves, sha256);
    await Promise.all(leaves.map((_, column) => writeAt(file, tree.path(column), offset(column))));
    roots.push(tree.root);
  }
  await file.sync();
  return roots;
}

/** Writes a generation into the library at `dir`, and returns its name. No viewer gets it until `makeCurrent`. */
export async function writeGeneration(
  dir: string,
  source: GenerationSource,
  options: WriteOptions = {},
): Promise<string> {
  const { columns, qualities } = source;
  const parts = source.titles.flatMap((title) => title.parts);
  const total = parts.length * columns * qualities.reduce((sum, quality) => sum + quality.chunkBytes, 0);
  const objects = join(dir, OBJECTS_FOLDER);
  await mkdir(objects, { recursive: true });
  return withScratch(objects, async (scratch) => {
    const draft = 'draft';
    await mkdir(join(scratch, draft));
    let done = 0;
    const roots: Uint8Array[][] = [];
    for (const quality of qualities) {
      const onChunk = () => {
        options.signal?.throwIfAborted();
        done += quality.chunkBytes;
        options.progress?.(done / total);
      };
      const path = join(scratch, columnsPath(draft, quality.name));
      roots.push(await withFile(path, 'wx', (file) => writeColumns(file, parts, quality, columns, onChunk)));
    }
    let row = 0;
    const titles = source.titles.map(({ key: _, ...title }) => ({
      ...title,
      parts: title.parts.map(({ durationMs }) => {
        const at = row++;
        return { durationMs, roots: roots.map((ofQuality) => ofQuality[at] as Uint8Array) };
      }),
    }));
    const catalogue = encodeCatalogue({ ...source, titles });
    const generation = generationOf(catalogue);
    await writeDurably(join(scratch, cataloguePath(draft)), catalogue);

    options.signal?.throwIfAborted();
    await mkdir(join(dir, KEYS_FOLDER), { recursive: true, mode: 0o700 });
    await replaceFile(
      join(dir, keysPath(generation)),
      encodeKeys(source.titles.map((title) => title.key)),
      0o600,
    );
    await moveDurably(join(scratch, draft), join(objects, generation));
    return generation;
  });
}

export const makeCurrent = (dir: string, generation: string): Promise<void> =>
  replaceFile(join(dir, OBJECTS_FOLDER, CURRENT_PATH), encodeCurrent(generation));
