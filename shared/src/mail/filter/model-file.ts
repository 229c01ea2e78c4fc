/** A model's file format, and the parts of it that the filter's protocol also sends. */
import { utf8 } from '@scure/base';
import { ByteReader, type Field, FormatError, pack, u8, u16, u32 } from '../../bytes.ts';
import {
  ascending,
  type LinearModel,
  MAX_BIAS,
  MAX_MODEL_FEATURES,
  MAX_MODEL_WEIGHTS,
  MAX_PUBLIC_WEIGHTS,
  MAX_TOPIC_NAME_BYTES,
  MAX_TOPICS,
  type Model,
  type TopicModel,
} from './model.ts';

export const MODEL_VERSION = 1;
/** A model's limits keep a file below this. */
export const MAX_MODEL_FILE_BYTES = 64 * 2 ** 20;

const MAGIC = utf8.decode('sotto-model\n');
export const MODEL_KINDS = ['spam', 'topics'] as const;

function within(what: string, value: number, most: number): number {
  if (value < 1 || value > most) throw new FormatError(`${what} must be from 1 to ${most}, not ${value}`);
  return value;
}

function words(values: Uint32Array | Int32Array): Uint8Array {
  const view = new DataView(new ArrayBuffer(4 * values.length));
  for (let at = 0; at < values.length; at++) view.setUint32(4 * at, values[at] as number);
  return new Uint8Array(view.buffer);
}

function readWords(input: ByteReader, length: number): Uint32Array {
  const { buffer, byteOffset } = input.bytes(4 * length);
  const view = new DataView(buffer, byteOffset);
  return new Uint32Array(length).map((_, at) => view.getUint32(4 * at));
}

export const writeHashes = (hashes: Uint32Array): Field[] => [u32(hashes.length), words(hashes)];

/** The features of a model with so many columns. */
export function readHashes(input: ByteReader, columns: number, maxWeights = MAX_MODEL_WEIGHTS): Uint32Array {
  const length = within('the number of features', input.u32(), MAX_MODEL_FEATURES);
  within('features times topics', length * columns, maxWeights);
  const hashes = readWords(input, length);
  if (!ascending(hashes)) throw new FormatError("the model's features are not ascending and distinct");
  return hashes;
}

export function writeLinear({ hashes, weights, biases }: LinearModel): Field[] {
  if (weights.length !== hashes.length * biases.length)
    throw new FormatError(`${weights.length} weights, expected ${hashes.length} times ${biases.length}`);
  const raw = new Uint8Array(weights.buffer, weights.byteOffset, weights.length);
  return [...writeHashes(hashes), words(biases), raw];
}

/** Its weights are a view of the input. */
export function readLinear(input: ByteReader, columns: number, maxWeights: number): LinearModel {
  const hashes = readHashes(input, columns, maxWeights);
  const biases = new Int32Array(readWords(input, columns).buffer);
  if (biases.some((bias) => Math.abs(bias) > MAX_BIAS))
    throw new FormatError(`a bias is more than ${MAX_BIAS} from zero`);
  const { buffer, byteOffset, length } = input.bytes(hashes.length * columns);
  return { hashes, biases, weights: new Int8Array(buffer, byteOffset, length) };
}

export function writeNames(names: readonly string[]): Field[] {
  const encoded = names.map((name) => utf8.decode(name));
  return [
    u16(within('the number of topics', names.length, MAX_TOPICS)),
    ...encoded.flatMap((name) => [
      u8(within("a topic name's bytes", name.length, MAX_TOPIC_NAME_BYTES)),
      name,
    ]),
  ];
}

export function readNames(input: ByteReader): string[] {
  return Array.from({ length: within('the number of topics', input.u16(), MAX_TOPICS) }, () => {
    const bytes = input.bytes(within("a topic name's bytes", input.u8(), MAX_TOPIC_NAME_BYTES));
    try {
      const name = utf8.encode(bytes);
      if (!/\p{Cc}/u.test(name)) return name;
    } catch {
      // Refused below.
    }
    throw new FormatError("a topic's name is not a line of UTF-8 text");
  });
}

/** Throws a `FormatError` if the model breaks a limit. */
export function encodeModel(model: Model): Uint8Array {
  const fields = [MAGIC, u16(MODEL_VERSION), u8(MODEL_KINDS.indexOf(model.kind))];
  const bytes = pack(
    model.kind === 'spam'
      ? [...fields, ...writeLinear(model)]
      : [...fields, ...writeNames(model.names), ...writeLinear(model.publicModel), ...writeLinear(model)],
  );
  decodeModel(bytes);
  return bytes;
}

/** Throws a `FormatError` that says what is wrong. The model's weights are views of `bytes`. */
export function decodeModel(bytes: Uint8Array): Model {
  if (!MAGIC.every((byte, at) => bytes[at] === byte)) throw new FormatError('it is not a Sotto mail model');
  const input = new ByteReader(bytes.subarray(MAGIC.length));
  const version = input.u16();
  if (version !== MODEL_VERSION)
    throw new FormatError(
      `it is a model of version ${version}, and this Sotto reads version ${MODEL_VERSION}`,
    );
  const kind = MODEL_KINDS[input.u8()];
  if (!kind) throw new FormatError('it is a model of an unknown kind');
  const model = kind === 'spam' ? { kind, ...readLinear(input, 1, MAX_MODEL_WEIGHTS) } : readTopics(input);
  input.end();
  return model;
}

function readTopics(input: ByteReader): TopicModel {
  const names = readNames(input);
  const publicModel = readLinear(input, names.length, MAX_PUBLIC_WEIGHTS);
  return { kind: 'topics', names, publicModel, ...readLinear(input, names.length, MAX_MODEL_WEIGHTS) };
}
