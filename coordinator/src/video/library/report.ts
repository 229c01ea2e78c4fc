/** What `sotto video list` and `publish` say of a library: its titles, and the cost of padding them. */

import { formatTimer } from '@sotto/shared/timer';
import { CHUNK_MS, MAX_PART_MS } from '@sotto/shared/video/catalogue';
import { formatBytes, formatRate, plural, table } from '../../commands/output.ts';
import { columnsFor, paddedShare, partsIn, rowsFor } from './padding.ts';
import { currentGeneration, filmBytes, partMsOf } from './publish.ts';
import { bitsPerSecond, RUNGS } from './qualities.ts';
import type { Library } from './store.ts';

/** Another length is suggested if it would make the library at least this much smaller. */
const WORTHWHILE_SAVING = 0.25;

export interface Report {
  readonly generation: string | null;
  /** The length to which every part is padded. */
  readonly partMs: number;
  readonly rows: number;
  readonly titles: readonly {
    id: string;
    name: string;
    durationMs: number;
    parts: number;
    subtitles: readonly string[];
    paddedShare: number;
    published: boolean;
  }[];
  /** Titles that viewers still see, until the next `publish`. */
  readonly removed: readonly string[];
  readonly qualities: readonly {
    name: string;
    bitsPerSecond: number;
    filmBytes: number;
    paddedBytes: number;
    /** From both object servers together, for one part. */
    downloadBytes: number;
  }[];
}

export async function reportOn(library: Library): Promise<Report> {
  const current = await currentGeneration(library.dir);
  const shown = new Map(current?.catalogue.titles.map((title) => [title.id, title.name]));
  const kept = new Set(library.titles.map((title) => title.id));
  const partMs = partMsOf(library);
  const rows = rowsFor(
    library.titles.map((title) => title.durationMs),
    partMs,
  );
  const qualities = library.settings.qualities.map(async (name) => {
    const rowBytes = columnsFor(partMs) * RUNGS[name].chunkBytes;
    return {
      name,
      bitsPerSecond: bitsPerSecond(RUNGS[name]),
      filmBytes: await filmBytes(library.titles, name),
      paddedBytes: rows * rowBytes,
      downloadBytes: 2 * rowBytes,
    };
  });
  return {
    generation: current?.name ?? null,
    partMs,
    rows,
    titles: library.titles.map(({ id, name, durationMs, subtitles }) => ({
      id,
      name,
      durationMs,
      parts: partsIn(durationMs, partMs),
      subtitles,
      paddedShare: paddedShare([durationMs], partMs),
      published: shown.has(id),
    })),
    removed: [...shown].filter(([id]) => !kept.has(id)).map(([, name]) => name),
    qualities: await Promise.all(qualities),
  };
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function describeTitles({ titles, removed }: Report): string {
  const rows = titles.map((title) => [
    title.id,
    formatTimer(title.durationMs),
    `${title.parts}`,
    percent(title.paddedShare),
    title.published ? 'yes' : 'not yet',
    title.name + (title.subtitles.length > 0 ? ` [${title.subtitles.join(', ')}]` : ''),
  ]);
  return [
    rows.length > 0
      ? table([['ID', 'LENGTH', 'PARTS', 'PADDING', 'PUBLISHED', 'TITLE'], ...rows])
      : 'The library has no titles.',
    ...removed.map((name) => `"${name}" is removed, but viewers see it until you publish.`),
  ].join('\n');
}

/** Rows as long as the median title cost most titles nothing in splitting, and a few long ones no longer set the price. */
function suggestion({ titles, rows, partMs }: Report): string[] {
  const lengths = titles.map((title) => title.durationMs).sort((a, b) => a - b);
  const seconds = Math.ceil(Math.min(MAX_PART_MS, lengths[Math.floor(lengths.length / 2)] ?? 0) / 1000);
  const saving =
    1 - (rowsFor(lengths, seconds * 1000) * columnsFor(seconds * 1000)) / (rows * columnsFor(partMs));
  if (saving < WORTHWHILE_SAVING) return [];
  const split = lengths.filter((ms) => partsIn(ms, seconds * 1000) > 1).length;
  return [
    `With "publish --length ${seconds}s" it would be ${percent(saving)} smaller, with ${plural(split, 'title')} in parts.`,
  ];
}

export function describePadding(report: Report): string {
  const { titles, rows, partMs, qualities } = report;
  if (rows === 0) return 'There is nothing to pad.';
  const beyond = paddedShare(
    titles.map((title) => title.durationMs),
    partMs,
  );
  return [
    `${plural(titles.length, 'title')} in ${plural(rows, 'part')}, each padded to ${formatTimer(columnsFor(partMs) * CHUNK_MS)}. ${percent(beyond)} of that time is padding.`,
    table([
      ['QUALITY', 'RATE', 'FILM', 'PADDED', 'COST', 'DOWNLOAD PER PART'],
      ...qualities.map((quality) => [
        quality.name,
        formatRate(quality.bitsPerSecond),
        formatBytes(quality.filmBytes),
        formatBytes(quality.paddedBytes),
        `${(quality.paddedBytes / quality.filmBytes).toFixed(2)}×`,
        formatBytes(quality.downloadBytes),
      ]),
    ]),
    ...suggestion(report),
  ].join('\n');
}
