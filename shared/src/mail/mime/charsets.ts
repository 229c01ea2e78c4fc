/** Mends the text that the parser would get wrong: unlabelled 8-bit headers, and characters cut between encoded words. */
import { concatBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { base64, base64nopad, utf8 } from '@scure/base';
import { decodeWords } from 'postal-mime';
import { byteText, TextDecoder, textBytes } from '../../text.ts';
import { contentTypeOf, partsOf, splitEntity } from './entity.ts';
import { MAX_HEADER_BYTES, MAX_MIME_DEPTH } from './limits.ts';

const ESCAPE = '\x1b';
const WORD = /=\?[^?\s]+\?([bq])\?([^?\s]*)\?=/gi;
/** Two or more encoded words in one character set, with only folding between them. */
const RUN = /=\?([^?\s]+)\?[bq]\?[^?\s]*\?=(?:(?:\r?\n(?=[ \t])|[ \t])*=\?\1\?[bq]\?[^?\s]*\?=)+/gi;

const CONTROLS = Uint8Array.from({ length: 32 }, (_, n) => 0x80 + n);
const WESTERN_SIGNS = new TextDecoder('windows-1252').decode(CONTROLS, { stream: true });

/**
 * Unless it streams, which the parser doesn't, Node 20 reads Windows-1252 as Latin-1, and so gives control characters for
 * €, “ and œ. No mail means those, so they are replaced on every platform, and a server and a browser read mail alike.
 */
export function withWesternSigns(text: string): string {
  if (!/[\x80-\x9f]/.test(text)) return text;
  return CONTROLS.reduce(
    (rest, code, n) => rest.replaceAll(String.fromCharCode(code), WESTERN_SIGNS.charAt(n)),
    text,
  );
}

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

/** The entity with its own headers mended. */
export function withMendedHead(entity: Uint8Array): Uint8Array {
  const { head } = splitEntity(entity);
  if (head.length > MAX_HEADER_BYTES) return entity;
  const text = byteText(head);
  const mended = inUtf8(text, entity).replace(RUN, asOneWord);
  return mended === text ? entity : concatBytes(textBytes(mended), entity.subarray(head.length));
}

/** The same for all its parts, whose headers name the files. Give it only mail that is within the limits. */
export function withMendedParts(entity: Uint8Array, depth = 0): Uint8Array {
  const pieces: Uint8Array[] = [];
  let end = 0;
  for (const part of depth < MAX_MIME_DEPTH ? partsOf(entity) : []) {
    const start = part.byteOffset - entity.byteOffset;
    pieces.push(entity.subarray(end, start), withMendedParts(part, depth + 1));
    end = start + part.length;
  }
  return withMendedHead(concatBytes(...pieces, entity.subarray(end)));
}

function encodedWord(charset: string, bytes: string): string {
  return `=?${charset}?B?${base64.encode(textBytes(bytes))}?=`;
}

/** Old programs wrote headers in the body's character set, unlabelled. The parser alone would take them for Western. */
function inUtf8(head: string, entity: Uint8Array): string {
  const isRaw = (text: string): boolean => /[\x80-\xff]/.test(text) || text.includes(ESCAPE);
  if (!isRaw(head)) return head;
  const [first = entity] = partsOf(entity.subarray(0, MAX_HEADER_BYTES));
  const charset = likelyCharset(textBytes(head), contentTypeOf(first).charset);
  if (charset === 'utf-8') return head;
  return head.replace(/[^\r\n]+/g, (line) =>
    isRaw(line) ? byteText(utf8ToBytes(decodeWords(encodedWord(charset, line)))) : line,
  );
}

/** RFC 2047 forbids cutting a character between words, and many programs do. */
function asOneWord(run: string, charset: string): string {
  try {
    const words = Array.from(run.matchAll(WORD), ([, encoding, text = '']) =>
      encoding?.toUpperCase() === 'B'
        ? byteText(base64nopad.decode(text.replaceAll('=', '')))
        : text
            .replaceAll('_', ' ')
            .replace(/=([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    );
    // Each word of ISO-2022-JP shifts back to ASCII, and two shifts in a row are an error.
    return encodedWord(charset, words.join('').replaceAll(`${ESCAPE}(B${ESCAPE}`, ESCAPE));
  } catch {
    // The parser is more lenient with bad base64.
    return run;
  }
}
