/** Writes headers and parts in seven bits and short lines, which no relay alters, so that a signature survives. */
import { bytesToHex, randomBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { base64 } from '@scure/base';
import { Refusal } from '../../errors.ts';
import { byteText } from '../../text.ts';
import { isAddress, quoted } from './addresses.ts';
import type { MailAddress, MailAttachment } from './parse.ts';

const CRLF = '\r\n';
const LINE = 76;
/** In base64 and with its brackets, it fits on a line after a header's name. */
const WORD_BYTES = 39;
const PLAIN_WORDS = /^(?!.*=\?)[!-~]{1,64}(?: [!-~]{1,64})*$/;

/** Cuts between characters, as RFC 2047 and RFC 2231 ask. */
function pieces(text: string, maxBytes: number): Uint8Array[] {
  const all: number[][] = [[]];
  for (const character of text) {
    const bytes = utf8ToBytes(character);
    if ((all.at(-1)?.length ?? 0) + bytes.length > maxBytes) all.push([]);
    all.at(-1)?.push(...bytes);
  }
  return all.map((piece) => Uint8Array.from(piece));
}

function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ').trim();
}

function encodedWords(text: string): string {
  return pieces(text, WORD_BYTES)
    .map((piece) => `=?UTF-8?B?${base64.encode(piece)}?=`)
    .join(' ');
}

/** `value` is ASCII on one line. It is folded at its spaces. */
export function header(name: string, value: string): string {
  const lines = [`${name}:`];
  for (const [at, word] of value.split(' ').entries()) {
    if (at > 0 && word && `${lines.at(-1)} ${word}`.length > LINE) lines.push('');
    lines[lines.length - 1] += ` ${word}`;
  }
  return lines.join(CRLF).trimEnd() + CRLF;
}

export function textHeader(name: string, text: string): string {
  const line = oneLine(text);
  return header(name, !line || PLAIN_WORDS.test(line) ? line : encodedWords(line));
}

/** Nothing, if there is nobody. */
export function addressHeader(name: string, people: readonly MailAddress[]): string {
  const written = people.map((person) => {
    if (!isAddress(person.address)) throw new Refusal(`“${person.address}” isn’t a mail address.`);
    const shown = oneLine(person.name);
    if (!shown) return person.address;
    return `${PLAIN_WORDS.test(shown) ? quoted(shown) : encodedWords(shown)} <${person.address}>`;
  });
  return written.length > 0 ? header(name, written.join(', ')) : '';
}

/** Always in UTC, since a time zone tells where the writer is. */
export function dateHeader(atMs: number): string {
  return header('Date', new Date(atMs).toUTCString().replace('GMT', '+0000'));
}

export function base64Lines(bytes: Uint8Array): string[] {
  return base64.encode(bytes).match(/.{1,76}/g) ?? [];
}

function escaped(character: string, sign: string): string {
  return sign + character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0');
}

/** RFC 2045, 6.7. RFC 3156 also asks that no line begin with "From ". */
function quotedPrintable(text: string): string {
  return byteText(utf8ToBytes(text))
    .split(/\r\n|\r|\n/)
    .map((line) => {
      const safe = line.replace(/[^ -<>-~]| $/g, (character) => escaped(character, '='));
      const folded = safe.match(/.{1,72}(?<!=.?)/g) ?? [];
      return folded.map((piece) => piece.replace(/^From /, '=46rom ')).join(`=${CRLF}`);
    })
    .join(CRLF);
}

export function textPart(text: string, typeParameters = ''): string {
  return (
    header('Content-Type', `text/plain; charset=utf-8${typeParameters}`) +
    header('Content-Transfer-Encoding', 'quoted-printable') +
    CRLF +
    quotedPrintable(text.endsWith('\n') ? text : `${text}\n`)
  );
}

function fileNameParameters(name: string): string {
  if (name.length <= 60 && PLAIN_WORDS.test(name)) return `filename=${quoted(name)}`;
  return pieces(name, 18)
    .map((piece, at) => {
      const value = byteText(piece).replace(/[^\w.-]/g, (character) => escaped(character, '%'));
      return `filename*${at}*=${at === 0 ? "UTF-8''" : ''}${value}`;
    })
    .join('; ');
}

export function filePart({ name, type, content }: MailAttachment): string {
  // MIME forbids base64 for the two types that hold other parts.
  const usable = /^(?!multipart\/|message\/)[\w.+-]{1,100}\/[\w.+-]{1,100}$/i.test(type);
  return (
    header('Content-Type', usable ? type : 'application/octet-stream') +
    header('Content-Disposition', `attachment; ${fileNameParameters(oneLine(name) || 'attachment')}`) +
    header('Content-Transfer-Encoding', 'base64') +
    CRLF +
    base64Lines(content).join(CRLF) +
    CRLF
  );
}

/** `type` is the subtype with its parameters, but for the boundary. */
export function multipart(type: string, parts: readonly string[]): string {
  const boundary = bytesToHex(randomBytes(16));
  const body = parts.map((part) => `--${boundary}${CRLF}${part}${CRLF}`).join('');
  return `${header('Content-Type', `multipart/${type}; boundary="${boundary}"`)}${CRLF}${body}--${boundary}--${CRLF}`;
}
