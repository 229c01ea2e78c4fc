/** Makes a file or a picture fit into a message. */

import { MESSAGE_LIMITS } from '@sotto/shared/messages/view';
import { formatSize } from '../format.ts';
import { rasterType, safeFileName } from '../received-files.ts';

export interface Outgoing {
  readonly name: string;
  readonly type: string;
  readonly bytes: Uint8Array;
}

/** Each is tried in turn, as the longer side in pixels and the encoder's quality. */
const SCALES = [
  [1600, 0.8],
  [1280, 0.7],
  [1024, 0.65],
  [800, 0.6],
  [640, 0.55],
  [480, 0.5],
  [320, 0.5],
  [160, 0.5],
] as const;

/** A picture is drawn afresh, which leaves behind its place, date, camera and name. Other files go as they are. */
export async function prepareFile(file: File): Promise<Outgoing & { readonly redrawn: boolean }> {
  const start = await file
    .slice(0, 12)
    .arrayBuffer()
    .catch(() => {
      throw new Error('That can’t be read. Choose a single file that is still there.');
    });
  const raster = rasterType(new Uint8Array(start)) ?? /^image\/(?!svg)/.test(file.type);
  const bitmap = raster ? await createImageBitmap(file).catch(() => undefined) : undefined;
  if (bitmap) return { ...(await redraw(bitmap).finally(() => bitmap.close())), redrawn: true };
  if (file.size === 0) throw new Error('That file is empty.');
  if (file.size > MESSAGE_LIMITS.fileBytes) {
    const sizes = `${formatSize(file.size)}, and the most is ${formatSize(MESSAGE_LIMITS.fileBytes)}`;
    throw new Error(
      raster
        ? `This browser can’t open that picture to make it smaller. It has ${sizes}. Save it as a JPEG first.`
        : `That file has ${sizes}. Send a smaller one.`,
    );
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  return { name: safeFileName(file.name), type: file.type, bytes, redrawn: false };
}

async function redraw(bitmap: ImageBitmap): Promise<Outgoing> {
  for (const [side, quality] of SCALES) {
    const scale = Math.min(1, side / Math.max(bitmap.width, bitmap.height));
    const fit = (pixels: number): number => Math.max(1, Math.round(pixels * scale));
    const canvas = new OffscreenCanvas(fit(bitmap.width), fit(bitmap.height));
    const context = canvas.getContext('2d');
    if (!context) break;
    context.fillStyle = 'white';
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.imageSmoothingQuality = 'high';
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    let blob = await canvas.convertToBlob({ type: 'image/webp', quality });
    // Safari writes no WebP, and gives a PNG instead.
    if (blob.type !== 'image/webp') blob = await canvas.convertToBlob({ type: 'image/jpeg', quality });
    if (blob.size > MESSAGE_LIMITS.fileBytes) continue;
    const name = blob.type === 'image/webp' ? 'picture.webp' : 'picture.jpg';
    return { name, type: blob.type, bytes: new Uint8Array(await blob.arrayBuffer()) };
  }
  throw new Error('That picture couldn’t be made small enough. Try another.');
}
