/**
 * Where a model's weights lie in its ciphertexts. Ciphertext 0 is the public key. The columns follow end to end,
 * each with its bias last, so that only the last ciphertext has slots to spare.
 */
import { ByteReader, pack } from '../../bytes.ts';
import { type LinearModel, MAX_PUBLIC_WEIGHTS, type Model } from './model.ts';
import { readHashes, readLinear, readNames, writeHashes, writeLinear, writeNames } from './model-file.ts';

/** shared/native/mail/parameters.h states the same sizes. */
export const SLOTS = 2048;
export const CIPHERTEXT_BYTES = 5 * SLOTS;
export const SUM_BYTES = CIPHERTEXT_BYTES + 7;
/** A model is encrypted, fetched and stored in pieces of this many ciphertexts. */
export const PIECE_CIPHERTEXTS = 64;
export const PIECE_BYTES = PIECE_CIPHERTEXTS * CIPHERTEXT_BYTES;

export interface Shape {
  readonly features: number;
  readonly columns: number;
}

export const shapeOf = ({ hashes, biases }: LinearModel): Shape => ({
  features: hashes.length,
  columns: biases.length,
});

export const ciphertextCount = ({ features, columns }: Shape): number =>
  1 + Math.ceil(((features + 1) * columns) / SLOTS);

export const pieceCount = (shape: Shape): number => Math.ceil(ciphertextCount(shape) / PIECE_CIPHERTEXTS);

/** What the ciphertexts of one piece encrypt. */
export function pieceValues(model: LinearModel, piece: number): Int32Array {
  const { features, columns } = shapeOf(model);
  const first = piece * PIECE_CIPHERTEXTS;
  const values = new Int32Array(Math.min(PIECE_CIPHERTEXTS, ciphertextCount(shapeOf(model)) - first) * SLOTS);
  const start = (first - 1) * SLOTS;
  for (let column = Math.max(0, Math.floor(start / (features + 1))); column < columns; column++) {
    const at = column * (features + 1) - start;
    if (at >= values.length) break;
    const weights = model.weights.subarray(column * features, (column + 1) * features);
    values.set(weights.subarray(Math.max(0, -at), values.length - at), Math.max(0, at));
    if (at + features < values.length) values[at + features] = model.biases[column] as number;
  }
  return values;
}

/** Ciphertexts in a row, which hold one column from slot `offset` on. */
export interface Span {
  readonly first: number;
  readonly count: number;
  readonly offset: number;
}

/** The count is the same for every column, so that the work doesn't tell which one it was. */
export function spanOf(shape: Shape, column: number): Span {
  const filled = ciphertextCount(shape) - 1;
  const count = Math.min(filled, Math.ceil(shape.features / SLOTS) + 1);
  const start = column * (shape.features + 1);
  const skipped = Math.min(Math.floor(start / SLOTS), filled - count);
  return { first: 1 + skipped, count, offset: start - skipped * SLOTS };
}

/** The part of a model that clients get in the clear. */
export type Head =
  | { readonly kind: 'spam'; readonly hashes: Uint32Array }
  | {
      readonly kind: 'topics';
      readonly hashes: Uint32Array;
      readonly names: readonly string[];
      readonly publicModel: LinearModel;
    };

export function encodeHead(model: Model): Uint8Array {
  const topics =
    model.kind === 'topics' ? [...writeNames(model.names), ...writeLinear(model.publicModel)] : [];
  return pack([...topics, ...writeHashes(model.hashes)]);
}

export function decodeHead(kind: Head['kind'], bytes: Uint8Array): Head {
  const input = new ByteReader(bytes);
  let head: Head;
  if (kind === 'spam') head = { kind, hashes: readHashes(input, 1) };
  else {
    const names = readNames(input);
    const publicModel = readLinear(input, names.length, MAX_PUBLIC_WEIGHTS);
    head = { kind, names, publicModel, hashes: readHashes(input, names.length) };
  }
  input.end();
  return head;
}
