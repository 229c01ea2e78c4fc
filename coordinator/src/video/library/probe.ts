/** Finds out what a film's file holds, and refuses a broken one before any time goes into encoding it. */
import { resolve } from 'node:path';
import { formatTimer } from '@sotto/shared/timer';
import { z } from 'zod';
import { OperatorError } from '../../errors.ts';
import { checkFile } from './files.ts';
import { blame, run } from './programs.ts';

export const MAX_TITLE_MS = 12 * 3_600_000;
export const MIN_TITLE_MS = 200;
/** Enough for 8K. */
export const MAX_PICTURE_SIDE = 8192;
/** The most that ffmpeg can mix. */
export const MAX_SOUND_CHANNELS = 64;

/** A file's own figure for its length may be this far out. */
const LENGTH_TOLERANCE_MS = 1500;
/** Less than the lead that the AAC encoder takes anyway. */
const LATE_SOUND_SECONDS = 0.01;
/** Up to 7.1, every ffmpeg takes a number of channels for their usual layout. */
const USUAL_CHANNELS = 8;
const TEXT_SUBTITLES = ['subrip', 'webvtt', 'ass', 'ssa', 'mov_text'];
const USUAL_FRAME_RATES = ['24000/1001', '24/1', '25/1', '30000/1001', '30/1'];

const streamSchema = z.object({
  index: z.number(),
  codec_type: z.string().optional(),
  codec_name: z.string().optional(),
  start_time: z.coerce.number().catch(0),
  width: z.number().default(0),
  height: z.number().default(0),
  channels: z.number().default(0),
  channel_layout: z.string().default('unknown'),
  sample_aspect_ratio: z.string().optional(),
  avg_frame_rate: z.string().optional(),
  field_order: z.string().optional(),
  color_space: z.string().optional(),
  color_transfer: z.string().optional(),
  disposition: z.record(z.string(), z.number()).default({}),
  tags: z.record(z.string(), z.string()).default({}),
  side_data_list: z.array(z.object({ rotation: z.number().optional() })).default([]),
});
const reportSchema = z.object({
  streams: z.array(streamSchema).default([]),
  format: z.object({ start_time: z.coerce.number().catch(0), duration: z.coerce.number().catch(0) }),
});
type Stream = z.infer<typeof streamSchema>;

export interface Picture {
  readonly stream: number;
  /** As it is to be shown: upright, and in square pixels. */
  readonly width: number;
  readonly height: number;
  /** The constant rate to encode at, as a fraction. */
  readonly frameRate: string;
  readonly interlaced: boolean;
  readonly highDynamicRange: boolean;
  /** The colour matrix to assume, as ffmpeg's scaler names it. */
  readonly matrix: 'auto' | 'bt709';
}

export interface Film {
  readonly path: string;
  readonly durationMs: number;
  readonly picture: Picture;
  readonly soundStream: number | undefined;
  /** Whether the sound begins after the film does. */
  readonly soundIsLate: boolean;
  /** If nothing says where the sound's channels belong, how many of them to mix alike into both sides. Otherwise 0. */
  readonly unplacedChannels: number;
  readonly subtitles: readonly { stream: number; language: string; label: string }[];
  /** What the file holds that the title won't. */
  readonly omissions: readonly string[];
}

/**
 * The arguments by which ffmpeg or ffprobe opens a film. A name can't pass for an option or a protocol, and the
 * formats allowed hold their own media: a playlist, which would have other files or addresses opened, is refused.
 */
export const filmInput = (path: string): string[] => [
  ...['-protocol_whitelist', 'file', '-format_whitelist', 'mov,matroska,avi'],
  ...['-i', `file:${resolve(path)}`],
];

function ratio(text: string | undefined): number {
  const [above, below] = (text ?? '').split(/[:/]/).map(Number);
  return above && below ? above / below : 0;
}

/** The usual rate that the source's is nearest to, or to a multiple of. Anything else plays at 30. */
function frameRateFor(average: number): string {
  const error = (rate: string) => {
    const multiple = average / ratio(rate);
    return Math.abs(multiple / Math.max(1, Math.round(multiple)) - 1);
  };
  const best = USUAL_FRAME_RATES.reduce((a, b) => (error(a) < error(b) ? a : b));
  return error(best) < 0.01 ? best : '30/1';
}

function pictureOf(stream: Stream): Picture {
  const rotation = stream.side_data_list.find((data) => data.rotation !== undefined)?.rotation ?? 0;
  const across = stream.width * (ratio(stream.sample_aspect_ratio) || 1);
  const sideways = Math.abs(Math.round(rotation)) % 180 === 90;
  return {
    stream: stream.index,
    width: sideways ? stream.height : across,
    height: sideways ? across : stream.height,
    frameRate: frameRateFor(ratio(stream.avg_frame_rate)),
    interlaced: ['tt', 'bb', 'tb', 'bt'].includes(stream.field_order ?? ''),
    highDynamicRange: ['smpte2084', 'arib-std-b67'].includes(stream.color_transfer ?? ''),
    // Players take an untagged picture for BT.709 if it is HD. ffmpeg never does.
    matrix: !stream.color_space && (stream.width >= 1280 || stream.height >= 720) ? 'bt709' : 'auto',
  };
}

function unplacedChannelsOf({ channels, channel_layout: layout }: Stream): number {
  // The first channel of a sound field is all of it, from no direction.
  if (layout.startsWith('ambisonic')) return 1;
  return channels > USUAL_CHANNELS && layout === 'unknown' ? channels : 0;
}

/** When each stream's last packet ends, in seconds. Recordings often state no length, and cut files a false one. */
async function streamEnds(path: string, signal?: AbortSignal): Promise<Map<number, number>> {
  const ends = new Map<number, number>();
  const entries = ['-show_entries', 'packet=stream_index,pts_time,dts_time,duration_time', '-of', 'csv'];
  await run('ffprobe', ['-v', 'error', ...entries, ...filmInput(path)], {
    signal,
    onLine(line) {
      const [, stream = Number.NaN, shown, decoded, length] = line.split(',').map(Number);
      const end = (shown || decoded || 0) + (length || 0);
      if (line.startsWith('packet,')) ends.set(stream, Math.max(end, ends.get(stream) ?? 0));
    },
  });
  return ends;
}

function checkLength(path: string, ms: number): void {
  if (ms > MAX_TITLE_MS) {
    throw new OperatorError(
      `${path} lasts ${formatTimer(ms)}, and the limit is ${formatTimer(MAX_TITLE_MS)}.`,
    );
  }
}

export async function probeFilm(path: string, signal?: AbortSignal): Promise<Film> {
  await checkFile(path);
  const unreadable = blame(`${path} is damaged, or is not an MP4, MOV, MKV, WebM or AVI file.`);
  const args = ['-v', 'error', '-show_streams', '-show_format', '-of', 'json', ...filmInput(path)];
  const { output } = await run('ffprobe', args, { signal }).catch(unreadable);
  const { streams, format } = reportSchema.parse(JSON.parse(output.toString()));
  const ofType = (type: string) =>
    streams.filter(
      (stream) => stream.codec_type === type && stream.codec_name && !stream.disposition.attached_pic,
    );
  const main = (among: Stream[]) => among.find((stream) => stream.disposition.default) ?? among[0];
  const video = main(ofType('video'));
  const sound = main(ofType('audio'));
  if (!video?.width || !video.height) throw new OperatorError(`${path} holds no picture that can be read.`);
  if (Math.max(video.width, video.height) > MAX_PICTURE_SIDE) {
    throw new OperatorError(
      `${path} has a picture of ${video.width}×${video.height}, and the limit is ${MAX_PICTURE_SIDE} a side.`,
    );
  }
  if (sound && sound.channels > MAX_SOUND_CHANNELS) {
    throw new OperatorError(
      `${path} has ${sound.channels} channels of sound, and the limit is ${MAX_SOUND_CHANNELS}. Export it in stereo.`,
    );
  }
  const statedMs = format.duration * 1000;
  checkLength(path, statedMs);

  const ends = await streamEnds(path, signal).catch(unreadable);
  const lastMs = Math.max(0, ...ends.values()) * 1000;
  if (!ends.has(video.index) || lastMs < statedMs - LENGTH_TOLERANCE_MS) {
    throw new OperatorError(
      `${path} is cut short: it should last ${formatTimer(statedMs)}, and ends at ${formatTimer(lastMs)}. Copy it again.`,
    );
  }
  const endMs = (stream?: Stream) => ((ends.get(stream?.index ?? -1) ?? 0) - format.start_time) * 1000;
  // A clip trimmed by an edit list keeps packets beyond its stated end.
  const exactMs = Math.min(Math.max(endMs(video), endMs(sound)), statedMs || Infinity);
  // Matroska counts in whole milliseconds, by which nine seconds can come to 8,999.
  const durationMs = 10 * Math.round(exactMs / 10);
  checkLength(path, durationMs);
  if (durationMs < MIN_TITLE_MS) throw new OperatorError(`${path} lasts under ${MIN_TITLE_MS} ms.`);

  const texts = ofType('subtitle').filter((stream) => TEXT_SUBTITLES.includes(stream.codec_name ?? ''));
  const soundTracks = streams.filter((stream) => stream.codec_type === 'audio').length;
  const omissions = [];
  if (soundTracks > 0 && !sound) omissions.push('Its sound is in an unknown format, and is left out.');
  else if (soundTracks > 1)
    omissions.push(`Of its ${soundTracks} sound tracks, only the default one is kept.`);
  const unplacedChannels = sound ? unplacedChannelsOf(sound) : 0;
  if (unplacedChannels > 0)
    omissions.push(`Its ${sound?.channels} channels of sound name no speakers, and become mono.`);
  if (texts.length < ofType('subtitle').length) omissions.push('Subtitles that are pictures are left out.');
  return {
    path,
    durationMs,
    picture: pictureOf(video),
    soundStream: sound && ends.has(sound.index) ? sound.index : undefined,
    soundIsLate: (sound?.start_time ?? 0) - format.start_time > LATE_SOUND_SECONDS,
    unplacedChannels,
    subtitles: texts.map(({ index, tags }) => ({
      stream: index,
      language: tags.language ?? '',
      label: tags.title ?? '',
    })),
    omissions,
  };
}
