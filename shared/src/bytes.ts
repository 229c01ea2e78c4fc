/** Big-endian reading and writing of binary formats. A reader never runs past the end of its input. */
import { randomBytes as randomChunk } from '@noble/hashes/utils.js';

/** Bytes from outside that don't have the form they should. */
export class FormatError extends Error {
  override readonly name = 'FormatError';
}

/** One field of a format: a byte string, or an unsigned integer with its width in bytes. */
export type Field = Uint8Array | readonly [value: number, bytes: number];

export const u8 = (value: number): Field => [value, 1];
export const u16 = (value: number): Field => [value, 2];
export const u32 = (value: number): Field => [value, 4];
export const u48 = (value: number): Field => [value, 6];

export function pack(fields: readonly Field[]): Uint8Array<ArrayBuffer> {
  let length = 0;
  for (const field of fields) length += field instanceof Uint8Array ? field.length : field[1];
  const out = new Uint8Array(length);
  let end = 0;
  for (const field of fields) {
    if (field instanceof Uint8Array) {
      out.set(field, end);
      end += field.length;
      continue;
    }
    let [value, bytes] = field;
    if (!Number.isInteger(value) || value < 0 || value >= 256 ** bytes) {
      throw new RangeError(`${value} does not fit in ${bytes} bytes`);
    }
    end += bytes;
    for (let i = 1; i <= bytes; i++, value = Math.floor(value / 256)) out[end - i] = value % 256;
  }
  return out;
}

/** Byte strings that it returns are views of its input, not copies. */
export class ByteReader {
  readonly #input: Uint8Array;
  #offset = 0;

  constructor(input: Uint8Array) {
    this.#input = input;
  }

  bytes(length: number): Uint8Array {
    const start = this.#advance(length);
    return this.#input.subarray(start, this.#offset);
  }

  rest(): Uint8Array {
    return this.bytes(this.#input.length - this.#offset);
  }

  u8(): number {
    return this.#integer(1);
  }

  u16(): number {
    return this.#integer(2);
  }

  u32(): number {
    return this.#integer(4);
  }

  u48(): number {
    return this.#integer(6);
  }

  /** Refuses trailing bytes. */
  end(): void {
    expectLength('input', this.#input, this.#offset);
  }

  #integer(length: number): number {
    let value = 0;
    for (let at = this.#advance(length); at < this.#offset; at++)
      value = value * 256 + (this.#input[at] as number);
    return value;
  }

  /** Returns where the next `length` bytes start. */
  #advance(length: number): number {
    const start = this.#offset;
    if (start + length > this.#input.length) {
      throw new FormatError(`expected at least ${start + length} bytes, got ${this.#input.length}`);
    }
    this.#offset += length;
    return start;
  }
}

export function expectLength(what: string, bytes: Uint8Array, expected: number): void {
  if (bytes.length !== expected)
    throw new FormatError(`${what} has ${bytes.length} bytes, expected ${expected}`);
}

export function expectWithin(what: string, value: number, least: number, most: number): void {
  if (!Number.isInteger(value)) throw new FormatError(`${what} is ${value}, and must be a whole number`);
  if (value < least || value > most)
    throw new FormatError(`${what} is ${value}, and must be from ${least} to ${most}`);
}

/** Reads a byte that is an index into `names`. */
export function readOneOf<Name>(input: ByteReader, what: string, names: readonly Name[]): Name {
  const code = input.u8();
  const name = names[code];
  if (name === undefined) throw new FormatError(`${what} ${code} is not one of ${names.length} known codes`);
  return name;
}

/** The most that `crypto.getRandomValues` gives in one call. */
const RANDOM_CHUNK_BYTES = 65_536;

export function randomBytes(length: number): Uint8Array {
  const out = new Uint8Array(length);
  for (let at = 0; at < length; at += RANDOM_CHUNK_BYTES) {
    out.set(randomChunk(Math.min(RANDOM_CHUNK_BYTES, length - at)), at);
  }
  return out;
}
