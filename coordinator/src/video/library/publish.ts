/** Publishes a library's titles as a new generation, and clears away those that nobody can still be watching. */
import { open, readdir, readFile, rm, stat, statfs, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { ByteReader, FormatError } from '@sotto/shared/bytes';
import { DAY_MS } from '@sotto/shared/contacts/chain';
import {
  type Catalogue,
  CONTENT_KEY_BYTES,
  decodeCatalogue,
  GENERATION_PATTERN,
  MAX_ROWS,
  payloadBytes,
  type Quality,
} from '@sotto/shared/video/catalogue';
import {
  CURRENT_PATH,
  cataloguePath,
  decodeCurrent,
  keysPath,
  OBJECTS_FOLDER,
} from '@sotto/shared/video/layout';
import { encodeHeader, placeSegments, readHeader, SEGMENT_MS } from '@sotto/shared/video/stream';
import { formatBytes, formatCount } from '../../commands/output.ts';
import { OperatorError } from '../../errors.ts';
import { ifMissing, moveDurably } from './files.ts';
import { makeCurrent, type Piece, type TitleSource, writeGeneration } from './generation.ts';
import { type Cut, columnsFor, cutsOf, defaultPartMs, rowsFor } from './padding.ts';
import { RUNGS } from './qualities.ts';
import { type Reporter, SILENT } from './reporter.ts';
import {
  changing,
  indexPath,
  keyPath,
  type Library,
  openLibrary,
  posterPath,
  type StoredTitle,
  saveSettings,
  segmentsPath,
  withScratch,
} from './store.ts';

/** How long a generation stays after it was replaced. */
export const GENERATION_GRACE_MS = DAY_MS;

export interface Generation {
  readonly name: string;
  readonly catalogue: Catalogue;
}

export interface PublishOptions {
  /** The length of every row. It is remembered; `auto` goes back to following the longest title. */
  readonly partMs?: number | 'auto';
  /** Writes the generation without making it current, so that it can be copied to the object servers first. */
  readonly prepare?: boolean;
  readonly nowMs?: number;
  readonly reporter?: Reporter;
  readonly signal?: AbortSignal;
}

export interface Published {
  readonly library: Library;
  readonly generation: string;
  /** False if the current generation already had these titles at this length. */
  readonly changed: boolean;
  readonly pruned: number;
}

async function readFormat<T>(path: string, decode: (bytes: Uint8Array) => T): Promise<T> {
  const bytes = await readFile(path);
  try {
    return decode(bytes);
  } catch (error) {
    throw error instanceof FormatError
      ? new OperatorError(`${path} can't be read: ${error.message}.`)
      : error;
  }
}

async function readGeneration(dir: string, name: string): Promise<Generation> {
  return {
    name,
    catalogue: await readFormat(join(dir, OBJECTS_FOLDER, cataloguePath(name)), decodeCatalogue),
  };
}

export async function currentGeneration(dir: string): Promise<Generation | undefined> {
  const name = await readFormat(join(dir, OBJECTS_FOLDER, CURRENT_PATH), decodeCurrent).catch(
    ifMissing(undefined),
  );
  return name === undefined ? undefined : readGeneration(dir, name);
}

export const partMsOf = ({ settings, titles }: Library): number =>
  settings.partMs ?? defaultPartMs(titles.map((title) => title.durationMs));

/** The bytes of picture, sound and subtitles that the titles have at a quality. */
export async function filmBytes(titles: readonly StoredTitle[], quality: string): Promise<number> {
  let bytes = 0;
  for (const { folder } of titles) bytes += (await stat(segmentsPath(folder, quality))).size;
  return bytes;
}

const damaged = ({ name, folder }: StoredTitle) =>
  new OperatorError(`The title "${name}" is damaged, in ${folder}. Remove it and add it again.`);

async function* piecesOf(
  title: StoredTitle,
  cut: Cut,
  quality: Quality,
  columns: number,
): AsyncIterable<Piece> {
  const whole = await readFormat(indexPath(title.folder, quality.name), (bytes) =>
    readHeader(new ByteReader(bytes)),
  );
  const segmentBytes = whole.segmentBytes.slice(cut.first, cut.first + cut.segments);
  const header = encodeHeader({
    ...whole,
    startMs: cut.first * SEGMENT_MS,
    durationMs: cut.durationMs,
    segmentBytes,
  });
  const spans = placeSegments(header.length, segmentBytes, payloadBytes(quality.chunkBytes, columns));
  if (spans?.length !== cut.segments) throw damaged(title);
  yield { start: 0, bytes: header };

  let position = whole.segmentBytes.slice(0, cut.first).reduce((sum, bytes) => sum + bytes, 0);
  const file = await open(segmentsPath(title.folder, quality.name));
  try {
    for (const { start, end } of spans) {
      const { buffer, bytesRead } = await file.read(new Uint8Array(end - start), { position });
      if (bytesRead !== buffer.length) throw damaged(title);
      position += bytesRead;
      yield { start, bytes: buffer };
    }
  } finally {
    await file.close();
  }
}

async function sourceOf(title: StoredTitle, partMs: number): Promise<TitleSource> {
  const { id, name, description, subtitles, folder } = title;
  const key = await readFile(keyPath(folder));
  if (key.length !== CONTENT_KEY_BYTES) throw damaged(title);
  const parts = cutsOf(title.durationMs, partMs).map((cut) => ({
    durationMs: cut.durationMs,
    pieces: (quality: Quality) => piecesOf(title, cut, quality, columnsFor(partMs)),
  }));
  return { id, name, description, subtitles, key, poster: await readFile(posterPath(folder)), parts };
}

async function checkRoom(library: Library, partMs: number): Promise<void> {
  const rows = rowsFor(
    library.titles.map((title) => title.durationMs),
    partMs,
  );
  if (rows > MAX_ROWS) {
    throw new OperatorError(
      `That makes ${formatCount(rows)} parts, and the limit is ${formatCount(MAX_ROWS)}. Choose a greater --length.`,
    );
  }
  let needed = 0;
  for (const quality of library.settings.qualities) needed += await filmBytes(library.titles, quality);
  const { bavail, bsize } = await statfs(join(library.dir, OBJECTS_FOLDER)).catch(() => statfs(library.dir));
  if (bavail * bsize < needed) {
    throw new OperatorError(
      `A generation needs at least ${formatBytes(needed)}, and the disk has ${formatBytes(bavail * bsize)} free.`,
    );
  }
}

async function build(library: Library, sequence: number, options: PublishOptions): Promise<string> {
  const { reporter = SILENT, signal, nowMs = Date.now() } = options;
  const partMs = partMsOf(library);
  await checkRoom(library, partMs);
  const titles: TitleSource[] = [];
  for (const title of library.titles) titles.push(await sourceOf(title, partMs));
  const qualities = library.settings.qualities.map((name) => RUNGS[name]);
  const source = { sequence, publishedAtMs: nowMs, columns: columnsFor(partMs), qualities, titles };
  return reporter.task('Writing the generation', (progress) =>
    writeGeneration(library.dir, source, { progress, signal }),
  );
}

/** A title never changes under its id, so the ids, the names and the length say all. */
function holds({ catalogue }: Generation, library: Library): boolean {
  const summary = (titles: readonly Pick<StoredTitle, 'id' | 'name'>[]) =>
    titles.map(({ id, name }) => id + name).join();
  return (
    catalogue.columns === columnsFor(partMsOf(library)) &&
    summary(catalogue.titles) === summary(library.titles)
  );
}

/** A folder's modification time says when its generation was last current, or when it was written. */
async function prune(dir: string, names: readonly string[], nowMs: number): Promise<number> {
  const objects = join(dir, OBJECTS_FOLDER);
  return withScratch(objects, async (scratch) => {
    let pruned = 0;
    for (const name of names) {
      if (nowMs - (await stat(join(objects, name))).mtimeMs < GENERATION_GRACE_MS) continue;
      await moveDurably(join(objects, name), join(scratch, name));
      await rm(join(dir, keysPath(name)), { force: true });
      pruned++;
    }
    return pruned;
  });
}

export function publish(dir: string, options: PublishOptions = {}): Promise<Published> {
  return changing(dir, async () => {
    const { nowMs = Date.now(), partMs: chosen } = options;
    const stored = await openLibrary(dir);
    const partMs = chosen === 'auto' ? undefined : (chosen ?? stored.settings.partMs);
    const library = { ...stored, settings: { ...stored.settings, partMs } };

    const current = await currentGeneration(dir);
    const sequence = (current?.catalogue.sequence ?? 0) + 1;
    const found = await readdir(join(dir, OBJECTS_FOLDER)).catch(ifMissing([]));
    const others = found.filter((name) => GENERATION_PATTERN.test(name) && name !== current?.name);
    let generation = current && holds(current, library) ? current.name : undefined;
    for (const name of others) {
      if (generation) break;
      const prepared = await readGeneration(dir, name);
      if (prepared.catalogue.sequence === sequence && holds(prepared, library)) generation = name;
    }
    generation ??= await build(library, sequence, options);

    const changed = generation !== current?.name;
    if (partMs !== stored.settings.partMs) await saveSettings(dir, library.settings);
    if (changed && !options.prepare) {
      if (current) await utimes(join(dir, OBJECTS_FOLDER, current.name), new Date(nowMs), new Date(nowMs));
      await makeCurrent(dir, generation);
    }
    const pruned = await prune(
      dir,
      others.filter((name) => name !== generation),
      nowMs,
    );
    return { library, generation, changed, pruned };
  });
}
