/**
 * The library's own records, from which generations are made, and the rule that one command changes them at a time.
 *
 *     LIBRARY/library.json
 *     LIBRARY/titles/ID/title.json, key, poster.jpg
 *     LIBRARY/titles/ID/QUALITY.index        a stream header for the whole title
 *     LIBRARY/titles/ID/QUALITY.segments     its segments, end to end
 *
 * Work is done in a scratch folder and moved into place by a rename, so a command that is cut off changes nothing.
 */
import { mkdir, mkdtemp, readdir, readFile, rm, rmdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { TITLE_ID_PATTERN } from '@sotto/shared/video/catalogue';
import { KEYS_FOLDER, OBJECTS_FOLDER } from '@sotto/shared/video/layout';
import lockfile from 'proper-lockfile';
import { z } from 'zod';
import { OperatorError } from '../../errors.ts';
import { ifMissing, moveDurably, replaceFile, writeDurably } from './files.ts';
import { QUALITY_NAMES } from './qualities.ts';

export const LIBRARY_VERSION = 1;

const SETTINGS_FILE = 'library.json';
const TITLES_FOLDER = 'titles';
const SCRATCH_PREFIX = '.sotto-work-';
/** A killed command's lock is taken over after this long. */
const STALE_LOCK_MS = 10_000;

const settingsSchema = z.object({
  qualities: z.array(z.enum(QUALITY_NAMES)).min(1),
  /** What `publish --length` last chose. */
  partMs: z.int().positive().optional(),
});
const recordSchema = z.object({
  name: z.string(),
  description: z.string(),
  durationMs: z.int().positive(),
  subtitles: z.array(z.string()),
});

export type LibrarySettings = z.infer<typeof settingsSchema>;
export type TitleRecord = z.infer<typeof recordSchema>;

export interface StoredTitle extends TitleRecord {
  readonly id: string;
  readonly folder: string;
}

export interface Library {
  readonly dir: string;
  readonly settings: LibrarySettings;
  /** In order of their names. */
  readonly titles: readonly StoredTitle[];
}

export const keyPath = (folder: string): string => join(folder, 'key');
export const posterPath = (folder: string): string => join(folder, 'poster.jpg');
export const indexPath = (folder: string, quality: string): string => join(folder, `${quality}.index`);
export const segmentsPath = (folder: string, quality: string): string => join(folder, `${quality}.segments`);
const recordPath = (folder: string): string => join(folder, 'title.json');

const versioned = (value: object): string =>
  `${JSON.stringify({ version: LIBRARY_VERSION, ...value }, null, 2)}\n`;

async function readVersioned<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  const text = await readFile(path, 'utf8');
  try {
    const value: unknown = JSON.parse(text);
    const { version } = z.object({ version: z.int() }).parse(value);
    if (version === LIBRARY_VERSION) return schema.parse(value);
    throw new OperatorError(
      `${path} has version ${version}, and this Sotto reads version ${LIBRARY_VERSION}.`,
    );
  } catch (error) {
    throw error instanceof OperatorError
      ? error
      : new OperatorError(`${path} is damaged. Restore it from a backup.`);
  }
}

/** Gives nothing if no title was ever added there. */
export async function findLibrary(given: string): Promise<Library | undefined> {
  const dir = resolve(given);
  const settings = await readVersioned(join(dir, SETTINGS_FILE), settingsSchema).catch(ifMissing(undefined));
  if (!settings) return undefined;
  const titles: StoredTitle[] = [];
  for (const id of await readdir(join(dir, TITLES_FOLDER)).catch(ifMissing([]))) {
    const folder = join(dir, TITLES_FOLDER, id);
    if (TITLE_ID_PATTERN.test(id))
      titles.push({ id, folder, ...(await readVersioned(recordPath(folder), recordSchema)) });
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  return { dir, settings, titles: titles.sort((a, b) => compare(a.name, b.name)) };
}

export async function openLibrary(dir: string): Promise<Library> {
  const library = await findLibrary(dir);
  if (!library) throw new OperatorError(`There is no library in ${dir}. "sotto video add" makes one.`);
  return library;
}

/** A new library must not take over folders that hold something else. */
export async function checkVacant(dir: string): Promise<void> {
  const taken = (await readdir(dir)).find((name) =>
    [TITLES_FOLDER, KEYS_FOLDER, OBJECTS_FOLDER].includes(name),
  );
  if (taken) throw new OperatorError(`${dir} has "${taken}" but no ${SETTINGS_FILE}. Choose another folder.`);
}

export const saveSettings = (dir: string, settings: LibrarySettings): Promise<void> =>
  replaceFile(join(dir, SETTINGS_FILE), versioned(settings));

export const saveRecord = (folder: string, record: TitleRecord): Promise<void> =>
  writeDurably(recordPath(folder), versioned(record));

/** Moves a finished title in from the scratch folder. */
export async function shelve(dir: string, title: StoredTitle): Promise<void> {
  await mkdir(join(dir, TITLES_FOLDER), { recursive: true, mode: 0o700 });
  await moveDurably(title.folder, join(dir, TITLES_FOLDER, title.id));
}

/** Gives `work` a private folder inside `parent`, and removes it after. Call it only while holding the lock. */
export async function withScratch<T>(parent: string, work: (scratch: string) => Promise<T>): Promise<T> {
  const remove = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 3 });
  for (const name of await readdir(parent))
    if (name.startsWith(SCRATCH_PREFIX)) await remove(join(parent, name));
  const scratch = await mkdtemp(join(parent, SCRATCH_PREFIX));
  try {
    return await work(scratch);
  } finally {
    await remove(scratch);
  }
}

/** Runs `change` as the only command at work on the library. A folder made for nothing is removed again. */
export async function changing<T>(given: string, change: (scratch: string) => Promise<T>): Promise<T> {
  const dir = resolve(given);
  const made = await mkdir(dir, { recursive: true });
  const release = await lockfile
    .lock(dir, {
      lockfilePath: join(dir, '.lock'),
      stale: STALE_LOCK_MS,
      retries: { retries: STALE_LOCK_MS / 500 + 4, factor: 1, minTimeout: 500 },
    })
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ELOCKED') throw error;
      throw new OperatorError(
        `Another command is changing the library in ${given}. Try again when it has finished.`,
      );
    });
  try {
    return await withScratch(dir, change);
  } finally {
    await release();
    if (made && (await readdir(dir)).length === 0) await rmdir(dir);
  }
}

/** Each of `wanted` is a title's id or its name. If one is neither, nothing is removed. */
export function removeTitles(dir: string, wanted: readonly string[]): Promise<StoredTitle[]> {
  return changing(dir, async (scratch) => {
    const { titles } = await openLibrary(dir);
    const found = wanted.map((given) => {
      const title = titles.find(({ id }) => id === given) ?? titles.find(({ name }) => sameName(name, given));
      if (!title)
        throw new OperatorError(`The library has no title "${given}". "sotto video list" shows them.`);
      return title;
    });
    const doomed = [...new Set(found)];
    for (const title of doomed) await moveDurably(title.folder, join(scratch, title.id));
    return doomed;
  });
}

export const sameName = (a: string, b: string): boolean =>
  a.normalize().toLowerCase() === b.normalize().toLowerCase();
