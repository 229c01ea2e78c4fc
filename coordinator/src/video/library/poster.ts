/** Makes a title's poster: a JPEG small enough for a catalogue that everyone downloads whole. */
import { MAX_POSTER_BYTES } from '@sotto/shared/video/catalogue';
import { OperatorError } from '../../errors.ts';
import { readWhole } from './files.ts';
import { MAX_PICTURE_SIDE } from './probe.ts';
import { blame, QUIETLY, run } from './programs.ts';

export const MAX_POSTER_FILE_BYTES = 32 * 2 ** 20;

/** The side of the square that the poster must fit, and JPEG's quantiser, in the order in which they are tried. */
const ATTEMPTS = [
  [400, 4],
  [360, 8],
  [320, 16],
  [200, 24],
  [96, 31],
] as const;

async function shrink(args: readonly string[], input?: Uint8Array, signal?: AbortSignal): Promise<Buffer> {
  for (const [side, quantiser] of ATTEMPTS) {
    const scale = `scale=${side}:${side}:force_original_aspect_ratio=decrease:out_color_matrix=bt601:out_range=full`;
    const jpeg = ['-frames:v', '1', '-vf', `${scale},format=yuvj420p`, '-q:v', `${quantiser}`, '-f', 'mjpeg'];
    const { output } = await run('ffmpeg', [...QUIETLY, ...args, ...jpeg, 'pipe:1'], { input, signal });
    if (output.length <= MAX_POSTER_BYTES) return output;
  }
  return Buffer.alloc(0);
}

export async function posterFromImage(path: string, signal?: AbortSignal): Promise<Uint8Array> {
  const image = await readWhole(path, MAX_POSTER_FILE_BYTES);
  // By a pipe, since ffmpeg would take a % in the name for a pattern of many files.
  const only = ['-protocol_whitelist', 'pipe', '-format_whitelist', 'jpeg_pipe,png_pipe,webp_pipe'];
  const input = [...only, '-max_pixels', `${MAX_PICTURE_SIDE ** 2}`, '-i', 'pipe:0'];
  const fault = `${path} is not a JPEG, PNG or WebP picture of at most ${MAX_PICTURE_SIDE}×${MAX_PICTURE_SIDE}, or is damaged or animated.`;
  const poster = await shrink(input, image, signal).catch(blame(fault));
  if (poster.length === 0) throw new OperatorError(fault);
  return poster;
}

/** Takes a frame from a third of the way into a picture that we have encoded. */
export function posterFromFrame(path: string, durationMs: number, signal?: AbortSignal): Promise<Uint8Array> {
  return shrink(['-ss', `${Math.floor(durationMs / 3)}ms`, '-i', `file:${path}`], undefined, signal).catch(
    blame('Could not take a poster from the film.'),
  );
}
