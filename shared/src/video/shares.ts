/**
 * Two-server XOR PIR (Chor, Goldreich, Kushilevitz and Sudan). A share is a bit for each row, lowest bit first. The
 * two shares differ only at the wanted row, so the XORs of the chunks that they choose differ by that row's chunk.
 */
import { chacha20 } from '@noble/ciphers/chacha.js';
import { randomBytes } from '../bytes.ts';

export const SEED_BYTES = 32;

/** The first server gets a seed, and the second the bits that it stands for, with one flipped. */
export type Share =
  | { readonly kind: 'seed'; readonly bytes: Uint8Array }
  | { readonly kind: 'vector'; readonly bytes: Uint8Array };

export const vectorBytes = (rows: number): number => Math.ceil(rows / 8);

/** The bits past the last row are random too, and choose nothing. */
export function vectorOf({ kind, bytes }: Share, rows: number): Uint8Array {
  // A seed is used once, so the nonce can be zero.
  return kind === 'seed' ? chacha20(bytes, new Uint8Array(12), new Uint8Array(vectorBytes(rows))) : bytes;
}

export function splitRow(row: number, rows: number): [Share, Share] {
  if (!Number.isInteger(row) || row < 0 || row >= rows) {
    throw new RangeError(`A row must be from 0 to ${rows - 1}`);
  }
  const seed: Share = { kind: 'seed', bytes: randomBytes(SEED_BYTES) };
  const vector = vectorOf(seed, rows);
  vector[row >> 3] = (vector[row >> 3] as number) ^ (1 << (row & 7));
  return [seed, { kind: 'vector', bytes: vector }];
}

/** The XOR of two byte strings of one length. */
export function xor(one: Uint8Array, other: Uint8Array): Uint8Array<ArrayBuffer> {
  // The copies are aligned, so they can be taken a word at a time.
  const wordsOf = (bytes: Uint8Array): Int32Array<ArrayBuffer> => {
    const words = new Int32Array(Math.ceil(bytes.length / 4));
    new Uint8Array(words.buffer).set(bytes);
    return words;
  };
  const [sum, added] = [wordsOf(one), wordsOf(other)];
  for (let at = 0; at < sum.length; at++) sum[at] = (sum[at] as number) ^ (added[at] as number);
  return new Uint8Array(sum.buffer, 0, one.length);
}
