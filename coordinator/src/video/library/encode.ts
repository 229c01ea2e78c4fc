/** Encodes a film as H.264 and stereo AAC at every quality, in one run of ffmpeg, within each quality's bit rate. */
import { join } from 'node:path';
import { SEGMENT_MS } from '@sotto/shared/video/stream';
import { type Film, filmInput, type Picture } from './probe.ts';
import { blame, QUIETLY, run } from './programs.ts';
import { bitsPerSecond, type Rung } from './qualities.ts';

/** x264's presets. A slower one gives a better picture at the same size. */
export const PRESETS = ['ultrafast', 'veryfast', 'medium', 'slow'] as const;
export type Preset = (typeof PRESETS)[number];

/** MP4's boxes, each sample's IV, the Merkle path and ordinary subtitles. */
const OVERHEAD_BITS_PER_SECOND = 28_000;
/** A stream may run one chunk late. The encoder's buffer is that much, less a margin. */
const BUFFER_SECONDS = 0.8;
const MIN_SIDE = 16;
/** With more frames than this undecodable, the film is broken rather than blemished. */
const MAX_ERROR_RATE = 0.05;
const TO_STANDARD_RANGE = [
  'zscale=transfer=linear:npl=100',
  'format=gbrpf32le',
  'zscale=primaries=bt709',
  'tonemap=hable:desat=0',
  'zscale=transfer=bt709:matrix=bt709:range=tv',
  'format=yuv420p',
];

export interface EncodeOptions {
  readonly rungs: readonly Rung[];
  readonly preset: Preset;
  /** How much of the room for the picture to use, up to 1. */
  readonly share: number;
  readonly folder: string;
  readonly progress: (fraction: number) => void;
  readonly warn: (warning: string) => void;
  readonly signal?: AbortSignal;
}

/** An MP4 in the clear. */
export interface Encoding {
  readonly rung: Rung;
  readonly path: string;
}

/** The picture keeps its shape, is never enlarged, and gets the even sides that 4:2:0 needs. */
export function sizeAt({ width, height }: Pick<Picture, 'width' | 'height'>, rung: Rung): [number, number] {
  const scale = Math.min(
    1,
    rung.longSide / Math.max(width, height),
    rung.shortSide / Math.min(width, height),
  );
  const even = (side: number) => Math.max(MIN_SIDE, 2 * Math.round((side * scale) / 2));
  return [even(width), even(height)];
}

const labels = (name: string, rungs: readonly Rung[]): string =>
  rungs.map((_, n) => `[${name}${n}]`).join('');

function pictureGraph({ picture }: Film, rungs: readonly Rung[], toneMap: boolean): string {
  // Both tracks start at 0 and run on without end, so each covers the whole title once the output is cut.
  const common = [
    ...(picture.interlaced ? ['bwdif=mode=send_frame'] : []),
    `fps=fps=${picture.frameRate}:start_time=0`,
    ...(toneMap ? TO_STANDARD_RANGE : []),
    'tpad=stop=-1:stop_mode=clone',
  ];
  const colour = `in_color_matrix=${picture.matrix}:out_color_matrix=bt709:out_range=tv`;
  return [
    `[0:${picture.stream}]${common.join(',')},split=${rungs.length}${labels('whole', rungs)}`,
    ...rungs.map((rung, n) => {
      const [width, height] = sizeAt(picture, rung);
      // A recording can change shape part of the way through, as when a phone is turned. It then gets black bars.
      const within = (side: number, wanted: string) =>
        `'if(lt(${wanted},0.9*${side}),2*ceil(${wanted}/2),${side})'`;
      const size = `${within(width, `${height}*dar`)}:${within(height, `${width}/dar`)}`;
      return `[whole${n}]scale=${size}:${colour},setsar=1,format=yuv420p,pad=${width}:${height}:-1:-1[picture${n}]`;
    }),
  ].join(';');
}

/**
 * ffmpeg starts a graph afresh when its input changes shape or channels, and `first_pts` then fills all the time
 * so far with silence. So the sound has a graph of its own, and is filled from 0 only if it begins late.
 */
function soundGraph({ soundStream, soundIsLate, unplacedChannels }: Film, rungs: readonly Rung[]): string {
  const all = Array.from({ length: unplacedChannels }, (_, n) => `c${n}`).join('+');
  const mix = all && `pan=stereo|FL<${all}|FR<${all},`;
  const resample = `aresample=48000:async=1:rematrix_maxval=1${soundIsLate ? ':first_pts=0' : ''}`;
  const stereo = `${resample},aformat=fltp:channel_layouts=stereo,atrim=start=0`;
  return `[0:${soundStream}]${mix}${stereo},apad,asplit=${rungs.length}${labels('sound', rungs)}`;
}

function outputArguments(film: Film, { rung, path }: Encoding, n: number, options: EncodeOptions): string[] {
  const sound = film.soundStream === undefined ? 0 : rung.soundBitsPerSecond;
  const rate = Math.round((bitsPerSecond(rung) - sound - OVERHEAD_BITS_PER_SECOND) * 0.97 * options.share);
  return [
    ['-map', `[picture${n}]`, '-c:v', 'libx264', '-preset', options.preset, '-level:v', '4.0'],
    ['-crf', '18', '-maxrate', `${rate}`, '-bufsize', `${Math.round(rate * BUFFER_SECONDS)}`],
    ['-r', film.picture.frameRate, '-fps_mode:v', 'cfr'],
    ['-force_key_frames:v', `expr:gte(t,n_forced*${SEGMENT_MS / 1000})`, '-forced-idr', '1'],
    ['-colorspace', 'bt709', '-color_primaries', 'bt709', '-color_trc', 'bt709', '-color_range', 'tv'],
    sound > 0 ? ['-map', `[sound${n}]`, '-c:a', 'aac', '-aac_coder', 'fast', '-b:a', `${sound}`] : [],
    // A phone's tags say where the film was taken.
    ['-map_metadata', '-1', '-map_chapters', '-1', '-t', `${film.durationMs}ms`],
    ['-f', 'mp4', `file:${path}`],
  ].flat();
}

async function canToneMap(): Promise<boolean> {
  const { output } = await run('ffmpeg', [...QUIETLY, '-filters']);
  return output.includes(' zscale ');
}

export async function encodeFilm(film: Film, options: EncodeOptions): Promise<Encoding[]> {
  const { rungs, folder, progress, warn, signal } = options;
  const toneMap = film.picture.highDynamicRange && (await canToneMap());
  if (film.picture.highDynamicRange && !toneMap) {
    warn(`${film.path} is HDR, and this ffmpeg lacks the zscale filter, so its colours will look pale.`);
  }
  const encodings = rungs.map((rung) => ({ rung, path: join(folder, `${rung.name}.mp4`) }));
  const args = [
    ...[...QUIETLY, '-progress', 'pipe:1', '-max_error_rate', `${MAX_ERROR_RATE}`, ...filmInput(film.path)],
    ...['-filter_complex', pictureGraph(film, rungs, toneMap)],
    ...(film.soundStream === undefined ? [] : ['-filter_complex', soundGraph(film, rungs)]),
    ...encodings.flatMap((encoding, n) => outputArguments(film, encoding, n, options)),
  ];
  const { complaints } = await run('ffmpeg', args, {
    signal,
    onLine(line) {
      const microseconds = /^out_time_us=(\d+)$/.exec(line)?.[1];
      if (microseconds) progress(Math.min(1, Number(microseconds) / 1000 / film.durationMs));
    },
  }).catch(blame(`${film.path} could not be encoded.`));
  if (complaints > 0) warn(`${film.path} is damaged in places, and may show glitches there.`);
  return encodings;
}
