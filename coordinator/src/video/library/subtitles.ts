/** Reads SRT and WebVTT, from a file in any common encoding or from inside a film, as WebVTT cues. */
import { isUtf8 } from 'node:buffer';
import { basename, extname } from 'node:path';
import { claimedName } from '@sotto/shared/contacts/names';
import type { Cue, SubtitleTrack } from '@sotto/shared/video/stream';
import chardet from 'chardet';
import iconv from 'iconv-lite';
import { OperatorError } from '../../errors.ts';
import { readWhole } from './files.ts';
import { type Film, filmInput, MAX_TITLE_MS } from './probe.ts';
import { blame, QUIETLY, run } from './programs.ts';

export const MAX_SUBTITLE_BYTES = 4 * 2 ** 20;
export const MAX_SUBTITLE_TRACKS = 16;
export const MAX_CUE_LENGTH = 1000;

const TIME = String.raw`(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?`;
const TIMING = new RegExp(String.raw`^${TIME}\s*-->\s*${TIME}(?:\s|$)`);
const LOOKS_LIKE_TIMING = /^-?\d+:\d.*->/;
/** Tags that only style the text, besides those that every browser shows. */
const OTHER_MARKUP = /<\/?(?:font|span|c|v|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}/gi;
const languageNames = new Intl.DisplayNames('en', { type: 'language', fallback: 'none' });

export interface Subtitles extends SubtitleTrack {
  readonly cues: readonly Omit<Cue, 'track'>[];
}

const msOf = ([hours = '0', minutes, seconds, fraction = '']: (string | undefined)[]): number =>
  ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + Number(fraction.padEnd(3, '0'));

/** Italics, bold and underlining stay. Whatever else looks like markup is shown as it was typed. */
const cueText = (lines: readonly string[]): string =>
  lines
    .join('\n')
    .replace(OTHER_MARKUP, '')
    .replace(/&(?!(?:[a-z]+|#\d+|#x[\da-f]+);)/gi, '&amp;')
    .replace(/<\/?[ibu]>|</gi, (tag) => (tag === '<' ? '&lt;' : tag.toLowerCase()))
    .trim();

/** `source` names the text in errors. The cues come back in order of their starts. */
export function parseCues(text: string, source: string): Subtitles['cues'] {
  const lines = text.split(/\r*\n|\r/).map((line) => line.trim());
  const timings = lines.flatMap((line, at) => (LOOKS_LIKE_TIMING.test(line) ? [at] : []));
  const webVtt = text.trimStart().startsWith('WEBVTT');
  const cues = timings.map((at, n) => {
    const fault = (what: string) => new OperatorError(`${source}, line ${at + 1}: ${what}.`);
    const match = TIMING.exec(lines[at] ?? '');
    if (!match) throw fault('expected times such as 00:01:02,500 --> 00:01:04,000');
    const [startMs, endMs] = [msOf(match.slice(1, 5)), msOf(match.slice(5, 9))];
    if (endMs < startMs) throw fault('the subtitle ends before it starts');
    let body = lines.slice(at + 1, timings[n + 1]);
    // In WebVTT a blank line ends a cue. SRT files have stray ones, and only the next cue's number is to go.
    if (webVtt && body.includes('')) body = body.slice(0, body.indexOf(''));
    else if (!webVtt) {
      const numbered = n + 1 < timings.length && /^\d+$/.test(body.findLast(Boolean) ?? '');
      body = body.filter(Boolean);
      if (numbered && body.length > 0) body.pop();
    }
    const { length } = body.join('\n');
    if (length > MAX_CUE_LENGTH)
      throw fault(`the subtitle has ${length} characters, and the limit is ${MAX_CUE_LENGTH}`);
    return { startMs, endMs: Math.min(endMs, MAX_TITLE_MS), text: cueText(body) };
  });
  return cues.filter((cue) => cue.text && cue.endMs > cue.startMs).sort((a, b) => a.startMs - b.startMs);
}

/** Takes a tag such as `fr`, `fre` or `pt-BR`. */
function describeLanguage(tag: string): SubtitleTrack | undefined {
  if (!/^[a-z]{2,3}(?:-[a-z]{4})?(?:-[a-z]{2})?$/i.test(tag)) return undefined;
  const [language = ''] = Intl.getCanonicalLocales(tag);
  const label = language === 'und' ? undefined : languageNames.of(language);
  return label === undefined ? undefined : { language, label };
}

/** Of `film.fr.srt` or `film.en.sdh.srt`. Most words of three letters are some language's tag, as in `Iron.Man.srt`. */
function languageInName(path: string): SubtitleTrack | undefined {
  const tag = /\.([a-zA-Z-]+?)(?:\.(?:sdh|cc|hi|forced|default))*$/.exec(basename(path, extname(path)))?.[1];
  const found = /^[A-Z][a-z]+$/.test(tag ?? '') ? undefined : describeLanguage(tag ?? '');
  return found && /^[a-z]{2}\b/.test(found.language) ? found : undefined;
}

/** Gives nothing unless the bytes are Unicode. Without a mark, UTF-16 shows by the zeros in its timings' arrows. */
function unicodeOf(bytes: Buffer): string | undefined {
  const mark = bytes.toString('hex', 0, 4);
  if (mark === 'fffe0000' || mark === '0000feff') return 'UTF-32';
  if (mark.startsWith('fffe') || mark.startsWith('feff')) return 'UTF-16';
  const arrow = bytes.indexOf('-\0-\0>');
  if (arrow >= 0) return arrow % 2 === 0 ? 'UTF-16LE' : 'UTF-16BE';
  return isUtf8(bytes) ? 'UTF-8' : undefined;
}

export interface SubtitleFile {
  readonly path: string;
  /** A language's tag, or a label. Without it, a name such as `film.fr.srt` gives the language. */
  readonly language?: string;
  /** For a file that isn't Unicode, whose encoding is otherwise guessed. */
  readonly encoding?: string;
}

export async function readSubtitles(file: SubtitleFile, warn: (warning: string) => void): Promise<Subtitles> {
  const { path, language } = file;
  const bytes = await readWhole(path, MAX_SUBTITLE_BYTES);
  const unicode = unicodeOf(bytes);
  const encoding = unicode ?? file.encoding ?? chardet.detect(bytes) ?? '';
  const cure = 'name the right one with --subtitle-encoding';
  if (!iconv.encodingExists(encoding))
    throw new OperatorError(`The encoding of ${path} is unknown: ${cure}.`);
  const cues = parseCues(iconv.decode(bytes, encoding).replaceAll('\0', ''), path);
  if (cues.length === 0) throw new OperatorError(`${path} holds no subtitles in SRT or WebVTT form.`);
  if (!unicode && !file.encoding) {
    const example = cues.find((cue) => /\P{ASCII}/u.test(cue.text))?.text ?? '';
    warn(`${path} was read as ${encoding}: “${claimedName(example)}”. If that looks wrong, ${cure}.`);
  }
  const known = language === undefined ? languageInName(path) : describeLanguage(language);
  const label = language === undefined ? 'Subtitles' : claimedName(language);
  return { ...(known ?? { language: '', label }), cues };
}

/** The film's own subtitles, of which at most `most` are taken. */
export async function subtitlesInside(film: Film, most: number, signal?: AbortSignal): Promise<Subtitles[]> {
  const found: Subtitles[] = [];
  for (const { stream, language, label } of film.subtitles.slice(0, most)) {
    const source = `${film.path}, subtitle track ${stream}`;
    const output = ['-map', `0:${stream}`, '-fs', `${MAX_SUBTITLE_BYTES}`, '-f', 'webvtt', 'pipe:1'];
    const ran = await run('ffmpeg', [...QUIETLY, ...filmInput(film.path), ...output], { signal }).catch(
      blame(`${source} can't be read. --no-inner-subtitles leaves it out.`),
    );
    if (ran.output.length >= MAX_SUBTITLE_BYTES) {
      throw new OperatorError(`${source} is too large. --no-inner-subtitles leaves it out.`);
    }
    const known = describeLanguage(language);
    found.push({
      language: known?.language ?? '',
      label: label ? claimedName(label) : (known?.label ?? 'Subtitles'),
      cues: parseCues(ran.output.toString(), source),
    });
  }
  return found.filter((track) => track.cues.length > 0);
}

/** Numbers the labels that recur, so that a menu can tell them apart. */
export const labelledApart = (tracks: readonly Subtitles[]): Subtitles[] =>
  tracks.map((track, at) => {
    const earlier = tracks.slice(0, at).filter(({ label }) => label === track.label).length;
    return earlier === 0 ? track : { ...track, label: `${track.label} ${earlier + 1}` };
  });
