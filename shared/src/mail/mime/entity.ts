/** Finds the exact bytes of a mail's parts, which a signature covers and a parser doesn't keep. */
import { concatBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { byteText, textBytes } from '../../text.ts';

const [CR, LF] = [0x0d, 0x0a];

/**
 * A mail without what saving it did: an editor's byte order mark, and the lone CRs by which old Mac programs end lines.
 * A CR ends a line only where no LF does, but for the last, which SMTP adds. Elsewhere it must not start a header.
 */
export function tidied(raw: Uint8Array): Uint8Array {
  const mail = raw[0] === 0xef && raw[1] === 0xbb && raw[2] === 0xbf ? raw.subarray(3) : raw;
  if (mail.subarray(0, -1).includes(LF) || !mail.includes(CR)) return mail;
  return mail.map((byte, at) => (byte === CR && mail[at + 1] !== LF ? LF : byte));
}

/** `head` ends with its last line's end, and the empty line belongs to neither. */
export function splitEntity(entity: Uint8Array): { head: Uint8Array; body: Uint8Array } {
  for (let start = 0; start < entity.length; ) {
    const end = entity.indexOf(LF, start);
    if (end < 0) break;
    if (end === start || (end === start + 1 && entity[start] === CR))
      return { head: entity.subarray(0, start), body: entity.subarray(end + 1) };
    start = end + 1;
  }
  return { head: entity, body: entity.subarray(entity.length) };
}

export interface ContentType {
  /** In lower case, such as `multipart/signed`. */
  readonly type: string;
  readonly boundary?: string;
  readonly charset?: string;
}

export function contentTypeOf(entity: Uint8Array): ContentType {
  const head = byteText(splitEntity(entity).head).replace(/\r?\n(?=[ \t])/g, '');
  const value = /^content-type[ \t]*:(.*)/im.exec(head)?.[1] ?? 'text/plain';
  const parameter = (name: string): string | undefined => {
    const found = new RegExp(`;[ \\t]*${name}[ \\t]*=[ \\t]*(?:"([^"]*)"|([^\\s;"]+))`, 'i').exec(value);
    return found?.[1] ?? found?.[2];
  };
  return {
    type: /[\w.+/-]+/.exec(value)?.[0].toLowerCase() ?? '',
    boundary: parameter('boundary'),
    charset: parameter('charset')?.match(/^[\w.:-]+$/)?.[0],
  };
}

/** The parts of a multipart entity, each without the line end that belongs to the next boundary (RFC 2046, 5.1.1). */
export function partsOf(entity: Uint8Array): Uint8Array[] {
  const { type, boundary } = contentTypeOf(entity);
  if (!type.startsWith('multipart/') || !boundary) return [];
  const { body } = splitEntity(entity);
  const delimiter = `--${boundary}`;
  const parts: Uint8Array[] = [];
  let partStart: number | undefined;
  for (let start = 0, next = 0; start < body.length; start = next) {
    next = body.indexOf(LF, start) + 1 || body.length;
    if (body[start] !== 0x2d || body[start + 1] !== 0x2d) continue;
    const line = byteText(body.subarray(start, next)).trimEnd();
    if (line !== delimiter && line !== `${delimiter}--`) continue;
    if (partStart !== undefined)
      parts.push(body.subarray(partStart, start - (body[start - 2] === CR ? 2 : 1)));
    if (line !== delimiter) return parts;
    partStart = next;
  }
  return partStart === undefined ? parts : [...parts, body.subarray(partStart)];
}

/** Mail that has lain in a Unix file has lost the carriage returns that were signed. */
export function withCrlf(bytes: Uint8Array): Uint8Array {
  return textBytes(byteText(bytes).replace(/\r?\n/g, '\r\n'));
}

export function withHeader(header: string, entity: Uint8Array): Uint8Array {
  return concatBytes(utf8ToBytes(`${header}\r\n`), entity);
}
