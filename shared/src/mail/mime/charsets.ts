/** Text that comes without a MIME label of its own: raw 8-bit headers, and the inside of inline OpenPGP. */
import { concatBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { base64, utf8 } from '@scure/base';
import { decodeWords } from 'postal-mime';
import { byteText, contentTypeOf, partsOf, splitEntity } from './entity.ts';
import { MAX_HEADER_BYTES } from './limits.ts';

function isUtf8(bytes: Uint8Array): boolean {
  try {
    return !utf8.encode(bytes).includes('\ufffd');
  } catch {
    return false;
  }
}

/** Eight-bit text is hardly ever valid UTF-8 by chance, so that outranks a label that was meant for something else. */
export function likelyCharset(bytes: Uint8Array, nearby: string | undefined): string {
  if (bytes.some((byte) => byte >= 0x80) && isUtf8(bytes)) return 'utf-8';
  return nearby && !/^utf/i.test(nearby) ? nearby : 'windows-1252';
}

/** Old programs wrote headers in the body's character set, unlabelled. The parser alone would take them for Western. */
export function withUtf8Headers(raw: Uint8Array): Uint8Array {
  const { head } = splitEntity(raw);
  if (head.length > MAX_HEADER_BYTES || !head.some((byte) => byte >= 0x80 || byte === 0x1b)) return raw;
  const [first] = partsOf(raw);
  const charset = likelyCharset(head, contentTypeOf(first?.subarray(0, MAX_HEADER_BYTES) ?? raw).charset);
  if (charset === 'utf-8') return raw;
  let at = 0;
  const lines = byteText(head)
    .split(/(?<=\n)/)
    .map((line) => {
      const text = line.replace(/\r?\n$/, '');
      const bytes = head.subarray(at, at + text.length);
      at += line.length;
      if (!/[^\t -~]/.test(text)) return line;
      return decodeWords(`=?${charset}?B?${base64.encode(bytes)}?=`) + line.slice(text.length);
    });
  return concatBytes(utf8ToBytes(lines.join('')), raw.subarray(head.length));
}
