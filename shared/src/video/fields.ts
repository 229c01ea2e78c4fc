/** The fields of varying length that the catalogue and the stream are made of. */
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { utf8 } from '@scure/base';
import { type ByteReader, type Field, FormatError, u16, u32 } from '../bytes.ts';

const NEWLINE = 0x0a;
const MAX_VERSION_LINE_BYTES = 32;

/** The data is sound, but in a version of its format that this program doesn't read. */
export class VersionError extends FormatError {}

export const blob = (bytes: Uint8Array): Field[] => [u32(bytes.length), bytes];
export const readBlob = (r: ByteReader): Uint8Array => r.bytes(r.u32());

export function text(value: string): Field[] {
  const bytes = utf8ToBytes(value);
  return [u16(bytes.length), bytes];
}

export function readText(r: ByteReader): string {
  const bytes = r.bytes(r.u16());
  try {
    return utf8.encode(bytes);
  } catch {
    throw new FormatError('a text is not UTF-8');
  }
}

export const list = <T>(items: readonly T[], write: (item: T) => Field[]): Field[] => [
  u16(items.length),
  ...items.flatMap((item) => write(item)),
];

export const readList = <T>(r: ByteReader, read: (r: ByteReader) => T): T[] =>
  Array.from({ length: r.u16() }, () => read(r));

export const versionLine = (format: string, version: number): Uint8Array =>
  utf8ToBytes(`sotto-${format}/${version}\n`);

export function readVersionLine(r: ByteReader, format: string, expected: number): void {
  let line = '';
  for (let byte = r.u8(); byte !== NEWLINE && line.length < MAX_VERSION_LINE_BYTES; byte = r.u8()) {
    line += String.fromCharCode(byte);
  }
  const [, name, version] = /^sotto-([a-z]+)\/(\d{1,6})$/.exec(line) ?? [];
  if (name !== format) throw new FormatError(`this is not a Sotto ${format}`);
  if (Number(version) !== expected) {
    throw new VersionError(`the ${format} has version ${version}, and this Sotto reads version ${expected}`);
  }
}
