/** Attachments as data: making one fit, and deciding what a received one may be shown or saved as. */
import { tidyName } from '@sotto/shared/contacts/names';
import { MESSAGE_LIMITS } from '@sotto/shared/messages/view';
import { formatSize } from '../format.ts';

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
/** A small file can unpack to gigabytes, and a tab that crashed on one would be seen to leave. */
const MAX_SHOWN_PIXELS = 2048 * 2048;
const MAX_FILE_NAME_LENGTH = 80;

const SIGNATURES = {
  'image/jpeg': /^ffd8ff/,
  'image/png': /^89504e470d0a1a0a/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
} as const;

/** Goes by the first bytes, whatever the sender claims. */
export function rasterType(bytes: Uint8Array): string | undefined {
  const start = Array.from(bytes.subarray(0, 12), (byte) => byte.toString(16).padStart(2, '0')).join('');
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}

/** A name that shows its true ending, and is neither a path nor a hidden file. */
export function safeFileName(claimed: string): string {
  const name = tidyName(claimed)
    .replace(/[\\/:*?"<>|]/g, '_')
    .replace(/^[. ]+|[. ]+$/g, '');
  const characters = [...name];
  if (characters.length > MAX_FILE_NAME_LENGTH)
    characters.splice(MAX_FILE_NAME_LENGTH - 21, Infinity, '…', ...characters.slice(-20));
  return characters.join('') || 'file';
}

/** A picture that is safe to show, already loaded from a data URL. */
export async function loadPicture(bytes: Uint8Array): Promise<HTMLImageElement | undefined> {
  const type = rasterType(bytes);
  if (!type) return undefined;
  const image = new Image();
  // Loading reads the header. Pixels are decoded only once the picture is drawn.
  const loaded = await new Promise((resolve) => {
    image.onload = (): void => resolve(true);
    image.onerror = (): void => resolve(false);
    image.src = `data:${type};base64,${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''))}`;
  });
  return loaded && image.naturalWidth * image.naturalHeight <= MAX_SHOWN_PIXELS ? image : undefined;
}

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
