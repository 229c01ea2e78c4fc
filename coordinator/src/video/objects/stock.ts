/** What an object server holds, and what a request means against it. Nothing here opens the library's keys. */
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expectLength, FormatError } from '@sotto/shared/bytes';
import { type Catalogue, rowCount } from '@sotto/shared/video/catalogue';
import type { ChunkRequest } from '@sotto/shared/video/chunk-request';
import { CURRENT_PATH, columnsPath, OBJECTS_FOLDER } from '@sotto/shared/video/layout';
import { columnShown, type Tier, tiersOf } from '@sotto/shared/video/pyramid';
import { vectorBytes, vectorOf } from '@sotto/shared/video/shares';
import { Generations } from '../generations.ts';
import type { ColumnRead } from './batcher.ts';

export interface Stocked {
  readonly rows: number;
  readonly columns: number;
  readonly tiers: readonly Tier[];
  readonly qualities: readonly { readonly path: string; readonly chunkBytes: number }[];
}

/** The folder may be a library, or a copy of its objects alone. */
export const objectsDirOf = (library: string): string =>
  existsSync(join(library, CURRENT_PATH)) ? library : join(library, OBJECTS_FOLDER);

export function openStock(library: string): Generations<Stocked> {
  // An empty folder may yet become either kind.
  const objectsDir = (): string => objectsDirOf(library);
  return new Generations<Stocked>(objectsDir, async (generation, catalogue: Catalogue) => {
    const [rows, { columns }] = [rowCount(catalogue), catalogue];
    const qualities = catalogue.qualities.map(({ name, chunkBytes }) => ({
      path: join(objectsDir(), columnsPath(generation, name)),
      chunkBytes,
    }));
    for (const { path, chunkBytes } of qualities) {
      const [{ size }, expected] = [await stat(path), rows * columns * chunkBytes];
      if (size !== expected) throw new Error(`${path} has ${size} bytes, and should have ${expected}`);
    }
    return { rows, columns, tiers: tiersOf(columns), qualities };
  });
}

/** Throws a `FormatError` if the generation has no such column, or the share doesn't fit it. */
export function readOf(
  request: ChunkRequest,
  { rows, columns, tiers, qualities }: Stocked,
): Omit<ColumnRead, 'answer'> {
  const { column, slot, share } = request;
  const file = qualities[request.quality];
  if (!file) throw new FormatError(`there is no quality ${request.quality}, only ${qualities.length}`);
  if (column >= columns) throw new FormatError(`there is no column ${column}, only ${columns}`);
  if (rows === 0) throw new FormatError('the generation has no titles');
  const vector = vectorOf(share, rows);
  expectLength('the vector', vector, vectorBytes(rows));
  const onPyramid = tiers.some((tier) => columnShown(tier, slot) === column);
  return { place: { ...file, rows, column }, slot, onPyramid, vector };
}
