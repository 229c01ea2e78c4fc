/** What a file from someone else, in a message or a mail, may be shown or saved as. */
import { bytesToHex } from '@noble/hashes/utils.js';
import { tidyName } from '@sotto/shared/contacts/names';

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
  const start = bytesToHex(bytes.subarray(0, 12));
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
