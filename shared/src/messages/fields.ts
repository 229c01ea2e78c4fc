/** What messaging's formats share: text fields, and reading what may be malformed. */
import { type ByteReader, type Field, FormatError, u8 } from '../bytes.ts';
import { TextDecoder, TextEncoder } from '../text.ts';

/** A leading byte order mark is part of the text. */
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
const encoder = new TextEncoder();
export const toUtf8 = (text: string): Uint8Array => encoder.encode(text);
export const fromUtf8 = (bytes: Uint8Array): string => decoder.decode(bytes);

/** One byte of length, and as much of the text as fits in `most` bytes. */
export function shortText(text: string, most = 255): Field[] {
  const bytes = new Uint8Array(most);
  const { written } = encoder.encodeInto(text, bytes);
  return [u8(written), bytes.subarray(0, written)];
}

export const readShortText = (input: ByteReader): string => fromUtf8(input.bytes(input.u8()));

/** Absent if what a contact sent is malformed, or of a kind from a newer version. */
export function unlessMalformed<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof FormatError) return undefined;
    throw error;
  }
}
