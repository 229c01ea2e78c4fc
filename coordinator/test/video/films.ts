/** Makes small films for tests, and watches published ones as a player would, but with ffmpeg. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { rowCount, rowOf } from '@sotto/shared/video/catalogue';
import { chunkOffset, columnsPath, decodeKeys, keysPath } from '@sotto/shared/video/layout';
import { openChunk } from '@sotto/shared/video/merkle';
import { decodeHeader, decodeSegment } from '@sotto/shared/video/stream';
import { currentGeneration } from '../../src/video/library/publish.ts';

export const QUICK = { qualities: ['240p', '360p'], preset: 'ultrafast' } as const;

/** `args` is split at spaces, and `more` is not. */
export const ffmpeg = (args: string, more: string[] = [], input?: Uint8Array): Buffer =>
  execFileSync(process.env.SOTTO_FFMPEG ?? 'ffmpeg', ['-v', 'error', '-y', ...args.split(' '), ...more], {
    input,
    stdio: 'pipe',
    maxBuffer: 2 ** 26,
  });

/** A picture that is red on the left and blue on the right. */
export const flag = (width = 64, height = 36, rate = '24'): string =>
  `color=red:size=64x36:rate=${rate},drawbox=x=32:color=blue:t=fill,format=yuv444p,scale=${width}:${height},setsar=1`;

/** Every file under a folder, with its size and time. */
export const snapshot = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .sort()
    .map((name) => {
      const found = statSync(join(dir, name));
      return found.isFile() ? `${name} ${found.size} ${found.mtimeMs}` : name;
    });

/** One row of the current generation, through its Merkle checks. */
export async function fetchRow(dir: string, name: string, part = 0, quality = 0) {
  const { name: generation, catalogue } = await currentGeneration(dir);
  const at = catalogue.titles.findIndex((title) => title.name === name);
  const title = catalogue.titles[at];
  const { columns } = catalogue;
  const { name: qualityName, chunkBytes } = catalogue.qualities[quality];
  const file = readFileSync(join(dir, 'objects', columnsPath(generation, qualityName)));
  const payloads = Array.from({ length: columns }, (_, column) => {
    const start = chunkOffset(rowCount(catalogue), chunkBytes, column, rowOf(catalogue, at, part));
    return openChunk(file.subarray(start, start + chunkBytes), {
      root: title.parts[part].roots[quality],
      column,
      columns,
    });
  });
  const stream = Buffer.concat(payloads);
  const { header, spans } = decodeHeader(payloads[0]);
  const segments = spans.map(({ start, end }) => decodeSegment(stream.subarray(start, end)));
  const key = decodeKeys(readFileSync(join(dir, keysPath(generation))))[at];
  /** Decrypts and decodes one segment of a track. */
  const decode = (track: number, segment: number, output: string, withKey = key) =>
    ffmpeg(
      `-decryption_key ${Buffer.from(withKey).toString('hex')} -i pipe:0 ${output} pipe:1`,
      [],
      Buffer.concat([header.tracks[track].init, segments[segment].fragments[track]]),
    );
  return { title, header, segments, key, decode };
}

/** The size of a segment's first frame, and the strongest colour near its top left, top right and bottom left. */
export function frameOf(row: Awaited<ReturnType<typeof fetchRow>>, segment = 0) {
  const ppm = row.decode(0, segment, '-frames:v 1 -c:v ppm -f image2pipe');
  const [width, height] = ppm.toString('latin1', 3, 16).split(/\s/).map(Number);
  const pixels = ppm.subarray(-3 * width * height);
  const strongest = (x: number, y: number) => {
    const at = 3 * (y * width + x);
    return 'rgb'[pixels.subarray(at, at + 3).indexOf(Math.max(...pixels.subarray(at, at + 3)))];
  };
  return `${width}x${height} ${strongest(2, 2)}${strongest(width - 3, 2)}${strongest(2, height - 3)}`;
}
