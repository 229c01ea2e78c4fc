/** Between bytes and text: the platform's codecs, and text with one character for each byte. */

interface Codecs {
  readonly TextDecoder: new (
    label: string,
    options?: { ignoreBOM: boolean },
  ) => { decode(bytes?: Uint8Array, options?: { stream: boolean }): string };
  readonly TextEncoder: new () => {
    encode(text: string): Uint8Array;
    encodeInto(text: string, bytes: Uint8Array): { written: number };
  };
}

// Every platform has these, but they are not part of the language.
export const { TextDecoder, TextEncoder } = globalThis as unknown as Codecs;

const CHUNK = 8192;

/** One character for each byte, so that positions in the text are positions in the bytes. */
export function byteText(bytes: Uint8Array): string {
  const chunks: string[] = [];
  for (let at = 0; at < bytes.length; at += CHUNK)
    chunks.push(Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + CHUNK)));
  return chunks.join('');
}

export function textBytes(text: string): Uint8Array {
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}
