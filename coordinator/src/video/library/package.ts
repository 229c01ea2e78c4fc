/** Has Shaka Packager cut an encoding into encrypted fragments, and joins them with the subtitles into segments. */

import { mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { CHUNK_MS, keyIdOf, LEAD_COLUMNS, MAX_PART_MS, payloadBytes } from '@sotto/shared/video/catalogue';
import { type Cue, encodeHeader, encodeSegment, SEGMENT_MS, type Track } from '@sotto/shared/video/stream';
import { toHex } from '../../hex.ts';
import type { Encoding } from './encode.ts';
import { withFile, writeDurably } from './files.ts';
import type { Film } from './probe.ts';
import { blame, run } from './programs.ts';
import { indexPath, segmentsPath } from './store.ts';
import type { Subtitles } from './subtitles.ts';

/** In one segment, over all languages. */
const MAX_CUES_AT_ONCE = 1000;

export interface PackageOptions {
  readonly film: Film;
  readonly subtitles: readonly Subtitles[];
  readonly key: Uint8Array;
  /** The title's folder. */
  readonly folder: string;
  readonly signal?: AbortSignal;
}

type Kind = 'video' | 'audio';

async function encrypt(
  work: string,
  kinds: readonly Kind[],
  { film, key, signal }: PackageOptions,
): Promise<void> {
  // In a file, because anyone on the machine can read a command line.
  const keys = `--keys=key_id=${toHex(keyIdOf(key))}:key=${toHex(key)}\n`;
  await writeFile(join(work, 'flags'), keys, { mode: 0o600 });
  const args = [
    ...kinds.map(
      (kind) => `in=in.mp4,stream=${kind},init_segment=${kind}.mp4,segment_template=${kind}-$Number$.m4s`,
    ),
    ...['--flagfile=flags', '--enable_raw_key_encryption', '--protection_scheme=cenc', '--clear_lead=0'],
    ...[`--segment_duration=${SEGMENT_MS / 1000}`, '--nogenerate_sidx_in_media_segments', '--quiet'],
  ];
  await run('packager', args, { cwd: work, signal }).catch(blame(`${film.path} could not be encrypted.`));
}

function trackOf(kind: Kind, init: Buffer): Track {
  // RFC 6381 names H.264 by the profile, constraints and level, which follow the version in its `avcC` box.
  const at = init.indexOf('avcC') + 5;
  const codec = kind === 'video' ? `avc1.${init.toString('hex', at, at + 3)}` : 'mp4a.40.2';
  return { type: `${kind}/mp4; codecs="${codec}"`, init };
}

/** Gives the cues that show in each segment in turn. */
function cueReader(subtitles: readonly Subtitles[]): (segment: number) => Cue[] {
  const waiting = subtitles
    .flatMap(({ cues }, track) => cues.map((cue) => ({ track, ...cue })))
    .sort((a, b) => a.startMs - b.startMs)
    .reverse();
  let showing: Cue[] = [];
  return (segment) => {
    showing = showing.filter((cue) => cue.endMs > segment * SEGMENT_MS);
    while ((waiting.at(-1)?.startMs ?? Infinity) < (segment + 1) * SEGMENT_MS)
      showing.push(waiting.pop() as Cue);
    return showing;
  };
}

/**
 * Writes one quality into the title's folder, and counts its segments. It gives nothing if they would ever fall more
 * than a chunk behind the columns. The other column of lead is the header's, so what passes can be cut anywhere.
 */
export async function packageEncoding(
  { rung, path }: Encoding,
  options: PackageOptions,
): Promise<number | undefined> {
  const { film, subtitles, key, folder, signal } = options;
  const kinds: Kind[] = film.soundStream === undefined ? ['video'] : ['video', 'audio'];
  const work = await mkdtemp(join(dirname(path), 'fragments-'));
  try {
    // The packager's arguments have no way to quote a comma in a path.
    await symlink(path, join(work, 'in.mp4'));
    await encrypt(work, kinds, options);
    const made = new Set(await readdir(work));
    const read = (name: string) => (made.has(name) ? readFile(join(work, name)) : Buffer.alloc(0));

    const room = payloadBytes(rung.chunkBytes, MAX_PART_MS / CHUNK_MS + LEAD_COLUMNS);
    const cuesOf = cueReader(subtitles);
    const segmentBytes: number[] = [];
    const fits = await withFile(segmentsPath(folder, rung.name), 'w', async (file) => {
      let behind = 0;
      for (let n = 0; n * SEGMENT_MS < film.durationMs && made.has(`video-${n + 1}.m4s`); n++) {
        signal?.throwIfAborted();
        const cues = cuesOf(n);
        if (cues.length > MAX_CUES_AT_ONCE) return false;
        const fragments = await Promise.all(kinds.map((kind) => read(`${kind}-${n + 1}.m4s`)));
        const segment = encodeSegment({ fragments, cues });
        behind = Math.max(0, behind + segment.length - (room * SEGMENT_MS) / CHUNK_MS);
        if (behind > room) return false;
        await file.appendFile(segment);
        segmentBytes.push(segment.length);
      }
      await file.sync();
      return true;
    });
    if (!fits) return undefined;
    const header = encodeHeader({
      keyId: keyIdOf(key),
      startMs: 0,
      durationMs: film.durationMs,
      tracks: await Promise.all(kinds.map(async (kind) => trackOf(kind, await read(`${kind}.mp4`)))),
      subtitles,
      segmentBytes,
    });
    await writeDurably(indexPath(folder, rung.name), header);
    return segmentBytes.length;
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
