/** `sotto video add`, `list`, `remove` and `publish`. */
import { existsSync } from 'node:fs';
import { formatTimer } from '@sotto/shared/timer';
import { MAX_PART_MS, MAX_QUALITIES } from '@sotto/shared/video/catalogue';
import { SEGMENT_MS } from '@sotto/shared/video/stream';
import { type Command, InvalidArgumentError, Option } from 'commander';
import iconv from 'iconv-lite';
import { plural } from '../../commands/output.ts';
import { OperatorError } from '../../errors.ts';
import { addTitles } from './add.ts';
import { PRESETS, type Preset } from './encode.ts';
import { publish } from './publish.ts';
import { DEFAULT_QUALITIES, MIN_QUALITIES, QUALITY_NAMES, type QualityName } from './qualities.ts';
import { describePadding, describeTitles, reportOn } from './report.ts';
import { progressBars } from './reporter.ts';
import { openLibrary, removeTitles } from './store.ts';
import type { SubtitleFile } from './subtitles.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000 };

interface LibraryFlags {
  readonly library: string;
  readonly json?: true;
}

interface AddFlags extends LibraryFlags {
  readonly title?: string;
  readonly description?: string;
  readonly poster?: string;
  readonly subtitles?: SubtitleFile[];
  readonly subtitleEncoding?: string;
  readonly innerSubtitles: boolean;
  readonly qualities?: QualityName[];
  readonly preset: Preset;
}

interface PublishFlags extends LibraryFlags {
  readonly length?: number | 'auto';
  readonly prepare?: true;
}

function qualitiesFlag(text: string): QualityName[] {
  const given = new Set(text.split(',').map((name) => name.trim().toLowerCase()));
  const known = QUALITY_NAMES.filter((name) => given.has(name));
  if (known.length !== given.size || known.length < MIN_QUALITIES || known.length > MAX_QUALITIES) {
    throw new InvalidArgumentError(
      `It must be ${MIN_QUALITIES} to ${MAX_QUALITIES} of ${QUALITY_NAMES.join(', ')}.`,
    );
  }
  return known;
}

function subtitlesFlag(text: string, earlier: SubtitleFile[] = []): SubtitleFile[] {
  const [, language, path] = /^([^=/]+)=(.+)$/s.exec(text) ?? [];
  return [...earlier, path === undefined || existsSync(text) ? { path: text } : { path, language }];
}

function encodingFlag(text: string): string {
  if (!iconv.encodingExists(text))
    throw new InvalidArgumentError('It must be an encoding, such as windows-1251.');
  return text;
}

function lengthFlag(text: string): number | 'auto' {
  if (text === 'auto') return text;
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([smh])$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS]);
  if (!(ms >= SEGMENT_MS && ms <= MAX_PART_MS)) {
    const range = `${SEGMENT_MS / UNIT_MS.s}s to ${MAX_PART_MS / UNIT_MS.h}h`;
    throw new InvalidArgumentError(`It must be "auto", or a length such as 90m, from ${range}.`);
  }
  return ms;
}

/** Lets `work` clear up after Ctrl+C, and reports the system's refusals without a stack. */
async function attempt(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  const stop = () => controller.abort(new OperatorError('Interrupted. The library is as it was.'));
  for (const name of STOP_SIGNALS) process.on(name, stop);
  try {
    await work(controller.signal);
  } catch (error) {
    const { code, syscall, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOSPC' || code === 'EDQUOT')
      throw new OperatorError('The disk is full. Make room, and try again.');
    throw syscall ? new OperatorError(message) : error;
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, stop);
  }
}

function add(paths: string[], flags: AddFlags, command: Command): Promise<void> {
  const { library, title: name, description, poster, qualities, preset, innerSubtitles } = flags;
  if (paths.length > 1 && [name, description, poster, flags.subtitles].some((flag) => flag !== undefined)) {
    command.error('error: --title, --description, --poster and --subtitles need a single file');
  }
  const subtitles = flags.subtitles?.map((file) => ({ ...file, encoding: flags.subtitleEncoding }));
  const submissions = paths.map((path) => ({ path, name, description, poster, subtitles }));
  return attempt(async (signal) => {
    const options = { qualities, preset, innerSubtitles, reporter: progressBars(), signal };
    for (const title of await addTitles(library, submissions, options)) {
      console.log(`Added ${title.id}, "${title.name}" (${formatTimer(title.durationMs)}).`);
    }
    console.log(describePadding(await reportOn(await openLibrary(library))));
    console.log('Viewers see the change after "sotto video publish".');
  });
}

function publishLibrary({ library: dir, length, prepare, json }: PublishFlags): Promise<void> {
  return attempt(async (signal) => {
    const { library, generation, changed, pruned } = await publish(dir, {
      partMs: length,
      prepare,
      reporter: progressBars(),
      signal,
    });
    const report = await reportOn(library);
    if (json) return console.log(JSON.stringify({ ...report, generation, changed, pruned }));
    console.log(describePadding(report));
    if (!changed) console.log(`Nothing has changed since generation ${generation}.`);
    else if (prepare)
      console.log(`Prepared generation ${generation}. Copy objects/ to the object servers, then publish.`);
    else console.log(`Published generation ${generation}.`);
    if (pruned > 0) console.log(`Deleted ${plural(pruned, 'old generation')}.`);
  });
}

export function addLibraryCommands(video: Command): void {
  const subcommand = (name: string, description: string, examples: string) =>
    video
      .command(name)
      .description(description)
      .requiredOption('--library <dir>', "the library's folder")
      .addHelpText('after', `\nExamples:${examples}`);

  subcommand(
    'add',
    'Encode and encrypt films, and add them to a library. The first makes the library.',
    `
  sotto video add holiday.mov --library films
  sotto video add *.mkv --library films --qualities 480p,1080p
  sotto video add a.mp4 --library films --title "Été" --poster a.jpg --subtitles fr=a.srt --subtitles a.en.vtt
  sotto video add --library films -- -odd-name.webm`,
  )
    .argument('<file...>', 'MP4, MOV, MKV, WebM or AVI')
    .option('--title <text>', "the name that viewers see (default: the file's)")
    .option('--description <text>', 'a few sentences about it')
    .option('--poster <file>', 'a JPEG, PNG or WebP (default: a frame of the film)')
    .option('--subtitles <[language=]file>', 'SRT or WebVTT; may be repeated', subtitlesFlag)
    .option('--subtitle-encoding <name>', "of files that aren't Unicode (default: a guess)", encodingFlag)
    .option('--no-inner-subtitles', 'leave out the subtitles that are inside the film')
    .option(
      '--qualities <list>',
      `for a new library, of ${QUALITY_NAMES.join(', ')} (default: ${DEFAULT_QUALITIES})`,
      qualitiesFlag,
    )
    .addOption(
      new Option('--preset <name>', 'slower gives a better picture').choices(PRESETS).default('veryfast'),
    )
    .action(add);

  subcommand(
    'list',
    "List a library's titles, and what padding them costs.",
    '\n  sotto video list --library films',
  )
    .option('--json', 'print JSON')
    .action(({ library, json }: LibraryFlags) =>
      attempt(async () => {
        const report = await reportOn(await openLibrary(library));
        console.log(
          json ? JSON.stringify(report) : `${describeTitles(report)}\n\n${describePadding(report)}`,
        );
      }),
    );

  subcommand(
    'remove',
    'Remove titles from a library.',
    '\n  sotto video remove "Été" 5f3a90c1 --library films',
  )
    .argument('<title...>', 'its name or its id')
    .action((wanted: string[], { library }: LibraryFlags) =>
      attempt(async () => {
        for (const { id, name } of await removeTitles(library, wanted))
          console.log(`Removed ${id}, "${name}".`);
        console.log('Viewers see the change after "sotto video publish".');
      }),
    );

  subcommand(
    'publish',
    'Show viewers the library as it now is. Those who are watching are not disturbed.',
    `
  sotto video publish --library films
  sotto video publish --library films --length 100m     pad shorter titles to this, and split longer ones
  sotto video publish --library films --prepare         then copy films/objects, and publish again`,
  )
    .option(
      '--length <time>',
      'of every part; it is remembered (default: auto, the longest title up to 2h)',
      lengthFlag,
    )
    .option('--prepare', "write the generation, but don't yet give it to viewers")
    .option('--json', 'print JSON')
    .action(publishLibrary);
}
