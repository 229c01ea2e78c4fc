/** Adds films to a library: all of them, or, if one is broken or the run is cut off, none. */
import { randomBytes } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { tidyName } from '@sotto/shared/contacts/names';
import {
  CONTENT_KEY_BYTES,
  MAX_DESCRIPTION_LENGTH,
  MAX_NAME_LENGTH,
  MAX_ROWS,
} from '@sotto/shared/video/catalogue';
import { SEGMENT_MS } from '@sotto/shared/video/stream';
import { OperatorError } from '../../errors.ts';
import { type Encoding, encodeFilm, type Preset } from './encode.ts';
import { writeDurably } from './files.ts';
import { packageEncoding } from './package.ts';
import { posterFromFrame, posterFromImage } from './poster.ts';
import { type Film, probeFilm } from './probe.ts';
import { DEFAULT_QUALITIES, type QualityName, RUNGS } from './qualities.ts';
import { type Reporter, SILENT } from './reporter.ts';
import {
  changing,
  checkVacant,
  findLibrary,
  keyPath,
  posterPath,
  type StoredTitle,
  sameName,
  saveRecord,
  saveSettings,
  shelve,
} from './store.ts';
import {
  labelledApart,
  MAX_SUBTITLE_TRACKS,
  readSubtitles,
  type SubtitleFile,
  type Subtitles,
  subtitlesInside,
} from './subtitles.ts';

/** An encoder's rate is a close aim, not a promise. If a title overruns, it is encoded again with less. */
const SHARES = [1, 0.8, 0.5];

export interface Submission {
  readonly path: string;
  /** By default, the file's name. */
  readonly name?: string;
  readonly description?: string;
  /** By default, a frame of the film. */
  readonly poster?: string;
  readonly subtitles?: readonly SubtitleFile[];
}

export interface AddOptions {
  /** Only a new library can choose. */
  readonly qualities?: readonly QualityName[];
  readonly preset?: Preset;
  /** Whether to take the subtitles that are inside the films. */
  readonly innerSubtitles?: boolean;
  readonly reporter?: Reporter;
  readonly signal?: AbortSignal;
}

/** A submission that has passed every check that is quick to make. */
export interface Draft {
  readonly name: string;
  readonly description: string;
  readonly film: Film;
  readonly poster: Uint8Array | undefined;
  readonly subtitles: readonly Subtitles[];
}

function checkedText(what: string, given: string, most: number): string {
  const text = tidyName(given);
  if (text.length > most)
    throw new OperatorError(`The ${what} has ${text.length} characters, and the limit is ${most}.`);
  return text;
}

async function draftOf(submission: Submission, options: AddOptions): Promise<Draft> {
  const { path, subtitles: files = [] } = submission;
  const { reporter = SILENT, signal, innerSubtitles = true } = options;
  const name = checkedText('title', submission.name ?? basename(path, extname(path)), MAX_NAME_LENGTH);
  if (!name) throw new OperatorError(`${path} needs a title. Give one with --title.`);
  const description = checkedText('description', submission.description ?? '', MAX_DESCRIPTION_LENGTH);
  if (files.length > MAX_SUBTITLE_TRACKS) {
    throw new OperatorError(
      `There are ${files.length} subtitle files, and the limit is ${MAX_SUBTITLE_TRACKS}.`,
    );
  }
  const subtitles: Subtitles[] = [];
  for (const file of files) subtitles.push(await readSubtitles(file, reporter.warn));
  const poster =
    submission.poster === undefined ? undefined : await posterFromImage(submission.poster, signal);

  const film = await probeFilm(path, signal);
  for (const omission of film.omissions) reporter.warn(`${path}: ${omission}`);
  if (innerSubtitles) {
    const room = MAX_SUBTITLE_TRACKS - subtitles.length;
    if (film.subtitles.length > room)
      reporter.warn(`${path}: Only its first ${room} subtitle tracks are kept.`);
    subtitles.push(...(await subtitlesInside(film, room, signal)));
  }
  for (const { label, cues } of subtitles) {
    const late = cues.filter((cue) => cue.startMs >= film.durationMs).length;
    if (late > 0) reporter.warn(`${path}: ${late} of the subtitles in “${label}” come after its end.`);
  }
  return { name, description, film, poster, subtitles: labelledApart(subtitles) };
}

/** Encrypts the encodings under a new key, into a new folder in `scratch`. Gives nothing if they overrun. */
export async function makeTitle(
  draft: Draft,
  encodings: readonly Encoding[],
  scratch: string,
  signal?: AbortSignal,
): Promise<StoredTitle | undefined> {
  const { name, description, film, subtitles } = draft;
  const id = randomBytes(4).toString('hex');
  const folder = join(scratch, id);
  const key = randomBytes(CONTENT_KEY_BYTES);
  await mkdir(folder);
  let { durationMs } = film;
  for (const encoding of encodings) {
    const segments = await packageEncoding(encoding, { film, subtitles, key, folder, signal });
    if (segments === undefined) return undefined;
    // Rounding to whole frames takes away a last segment that would be shorter than one.
    durationMs = Math.min(durationMs, segments * SEGMENT_MS);
  }
  const best = encodings.at(-1) as Encoding;
  await writeDurably(
    posterPath(folder),
    draft.poster ?? (await posterFromFrame(best.path, durationMs, signal)),
  );
  await writeDurably(keyPath(folder), key, 0o600);
  const record = { name, description, durationMs, subtitles: subtitles.map((track) => track.label) };
  await saveRecord(folder, record);
  return { id, folder, ...record };
}

async function encodeTitle(
  draft: Draft,
  qualities: readonly QualityName[],
  folder: string,
  { preset = 'veryfast', reporter = SILENT, signal }: AddOptions,
): Promise<StoredTitle> {
  const rungs = qualities.map((name) => RUNGS[name]);
  for (const share of SHARES) {
    const encodings = await reporter.task(`Encoding ${draft.name}`, (progress) =>
      encodeFilm(draft.film, { rungs, preset, share, folder, progress, warn: reporter.warn, signal }),
    );
    const title = await makeTitle(draft, encodings, folder, signal);
    if (title) return title;
  }
  const cure = draft.subtitles.length > 0 ? 'Give it fewer subtitles, or use' : 'Use';
  throw new OperatorError(
    `${draft.film.path} doesn't fit the bit rate of ${qualities[0]}. ${cure} a library of higher qualities.`,
  );
}

export function addTitles(
  dir: string,
  submissions: readonly Submission[],
  options: AddOptions = {},
): Promise<StoredTitle[]> {
  return changing(dir, async (scratch) => {
    const library = await findLibrary(dir);
    if (!library) await checkVacant(dir);
    const qualities = library?.settings.qualities ?? [...(options.qualities ?? DEFAULT_QUALITIES)];
    if (options.qualities && options.qualities.join() !== qualities.join()) {
      throw new OperatorError(
        `This library's qualities are ${qualities.join(',')}, and all its titles must share them.`,
      );
    }
    const names = library?.titles.map((title) => title.name) ?? [];
    if (names.length + submissions.length > MAX_ROWS)
      throw new OperatorError(`A library holds at most ${MAX_ROWS} titles.`);

    const drafts: Draft[] = [];
    await (options.reporter ?? SILENT).task('Checking', async (progress) => {
      for (const submission of submissions) {
        const draft = await draftOf(submission, options);
        if (names.some((name) => sameName(name, draft.name))) {
          throw new OperatorError(
            `There is already a title "${draft.name}". Remove it, or give another with --title.`,
          );
        }
        names.push(draft.name);
        progress(drafts.push(draft) / submissions.length);
      }
    });

    const titles: StoredTitle[] = [];
    for (const draft of drafts) titles.push(await encodeTitle(draft, qualities, scratch, options));
    options.signal?.throwIfAborted();
    if (!library) await saveSettings(dir, { qualities });
    for (const title of titles) await shelve(dir, title);
    return titles;
  });
}
