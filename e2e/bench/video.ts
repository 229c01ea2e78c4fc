/** Films: what batching gains, what an object server needs, and how soon a film starts among a crowd. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Benchmark, Figure } from './report.ts';
import { BATCH, CHUNK_BYTES, type PassTimes, TITLES, timePasses } from './video-pass.ts';
import { FULL_CHUNK_BYTES, provision } from './video-provisioning.ts';
import { LIBRARY_TITLES, OTHERS, type Screening, screen } from './video-screening.ts';

const AUDIENCES = [1, 1000, 10_000, 100_000];

const gbit = (bytesPerSecond: number): number => (8 * bytesPerSecond) / 1e9;
const figure = (name: string, value: number, meaning: string, bound: Partial<Figure> = {}): Figure => ({
  name,
  value,
  meaning,
  ...bound,
});

function passFigures(times: PassTimes): Figure[] {
  const {
    memoryBytesPerSecond: memory,
    unbatchedBytesPerSecond: unbatched,
    batchedBytesPerSecond: batched,
  } = times;
  const viewersPerCore = (viewers: number): number =>
    (viewers * CHUNK_BYTES) / FULL_CHUNK_BYTES / (times.streamedSeconds.get(viewers) ?? Number.NaN);
  return [
    figure(
      'batchedOverUnbatched',
      batched / unbatched,
      `XOR a second for ${BATCH} viewers at once, over one at a time`,
      { atLeast: 7 },
    ),
    figure('unbatchedOverMemory', unbatched / memory, "the unbatched pass over one core's memory bandwidth", {
      atLeast: 0.8,
    }),
    figure('memoryGbit', gbit(memory), 'that bandwidth, in Gbit/s'),
    figure('unbatchedGbit', gbit(unbatched), 'chosen chunks added for one viewer, in Gbit/s'),
    figure('batchedGbit', gbit(batched), 'the same for the batch'),
    figure(
      'viewersPerCore',
      viewersPerCore(BATCH),
      `at ${TITLES} titles and 4 Mbit/s, in batches of ${BATCH}`,
    ),
    ...[1, 16, 64, 256].map((viewers) =>
      figure(`viewersPerCoreBatch${viewers}`, viewersPerCore(viewers), `in batches of ${viewers}`),
    ),
    ...AUDIENCES.flatMap((viewers) => {
      const { cores, readBitsPerSecond } = provision(times.streamedSeconds, viewers);
      return [
        figure(`coresFor${viewers}`, cores, 'worked out for each object server, with films of 90 minutes'),
        figure(
          `readGbitFor${viewers}`,
          readBitsPerSecond / 1e9,
          'and what it reads of the library, in Gbit/s',
        ),
      ];
    }),
  ];
}

const screeningFigures = (screening: Screening): Figure[] => [
  figure(
    'startupSeconds',
    screening.startupSeconds,
    `from the click until it plays, with ${LIBRARY_TITLES} titles and ${OTHERS} others`,
    { atMost: 5 },
  ),
  figure(
    'firstChunksSeconds',
    screening.firstChunksSeconds,
    'until it has the four chunks on which any film can start',
    { atMost: 5 },
  ),
  figure('stalls', screening.stalls, 'waits for data after that', { atMost: 0 }),
  figure('playedSeconds', screening.playedSeconds, 'the length of the film, which played to its end'),
  figure('screeningMbit', screening.bitsPerSecond / 1e6, "everyone's bit rate, in Mbit/s"),
  figure('othersPace', screening.othersPace, 'chunks that the others checked, over those due', {
    atLeast: 0.95,
  }),
];

export const run: Benchmark = async (progress) => {
  const dir = mkdtempSync(join(tmpdir(), 'sotto-bench-'));
  try {
    progress(`Passing over a column of ${TITLES} titles`);
    const times = await timePasses(dir);
    progress(`Making a library of ${LIBRARY_TITLES} titles`);
    return [...passFigures(times), ...screeningFigures(await screen(dir, progress))];
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
};
