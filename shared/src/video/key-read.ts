/**
 * Reading one title's content key from the coordinator, which learns neither which, nor gives away more than one.
 *
 * PIR hides the title, but an answer may hold many records, and a crafted query more. So each key is stored under a
 * pad from an oblivious PRF (RFC 9497) of its title's id, and a read comes with one evaluation of that. This is
 * the usual way to make PIR symmetric (Naor and Pinkas; Popcorn, section 2.6).
 */
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { bytesToHex, hexToBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import { ByteReader, expectLength, pack, randomBytes } from '../bytes.ts';
import { derive, labelled } from '../keys.ts';
import type { Pir, PirScheme } from '../pir.ts';
import { type ReadShape, readSizes } from '../reads/layout.ts';
import { PrivateRead } from '../reads/private-read.ts';
import { type Catalogue, CONTENT_KEY_BYTES } from './catalogue.ts';
import { readVersionLine, versionLine } from './fields.ts';
import { xor } from './shares.ts';

export const TERMS_PATH = '/v1/video/terms';
export const CATALOGUE_PATH = '/v1/video/catalogue';
export const KEY_PATH = '/v1/video/key';
export const KEY_PROTOCOL_VERSION = 1;

const POINT_BYTES = 32;
const { oprf } = ristretto255_oprf;

/** What the coordinator tells an account about films. */
export interface VideoTerms {
  readonly version: typeof KEY_PROTOCOL_VERSION;
  readonly scheme: PirScheme;
  /** The clock by which viewers keep in step. */
  readonly nowMs: number;
  /** The current one, or null if nothing is published. */
  readonly generation: string | null;
  readonly entitled: boolean;
  readonly keyReadsPerDay: number;
  /** Until midnight, UTC. */
  readonly keyReadsLeft: number;
}

export const keyTableShape = (scheme: PirScheme, titles: number): ReadShape => ({
  scheme,
  records: titles,
  recordBytes: CONTENT_KEY_BYTES,
  reads: 1,
  batched: false,
});

export const oprfInput = (titleId: string): Uint8Array => labelled('film title', [utf8ToBytes(titleId)]);

/** Turns a content key into its record, and back. */
export const toggleKey = (key: Uint8Array, oprfOutput: Uint8Array, generation: string): Uint8Array =>
  xor(key, derive(oprfOutput, 'film key', [hexToBytes(generation)], CONTENT_KEY_BYTES));

export interface KeyRequest {
  readonly generation: string;
  readonly blinded: Uint8Array;
  readonly query: Uint8Array;
}

export const encodeKeyRequest = ({ generation, blinded, query }: KeyRequest): Uint8Array<ArrayBuffer> =>
  pack([versionLine('key', KEY_PROTOCOL_VERSION), hexToBytes(generation), blinded, query]);

/** Throws a `FormatError`. */
export function decodeKeyRequest(bytes: Uint8Array): KeyRequest {
  const r = new ByteReader(bytes);
  readVersionLine(r, 'key', KEY_PROTOCOL_VERSION);
  return { generation: bytesToHex(r.bytes(16)), blinded: r.bytes(POINT_BYTES), query: r.rest() };
}

export interface KeyWanted {
  readonly scheme: PirScheme;
  readonly generation: string;
  readonly catalogue: Catalogue;
  /** The secret: a position in the catalogue. */
  readonly title: number;
}

export class KeyRead {
  readonly request: Uint8Array<ArrayBuffer>;
  /** An answer is the evaluation, and then the PIR answer. */
  readonly answerBytes: number;
  readonly #wanted: KeyWanted;
  readonly #input: Uint8Array;
  readonly #blind: Uint8Array;
  readonly #read: PrivateRead;

  constructor(pir: Pir, wanted: KeyWanted) {
    const { scheme, generation, catalogue, title } = wanted;
    const shape = keyTableShape(scheme, catalogue.titles.length);
    this.#wanted = wanted;
    this.#read = new PrivateRead(pir, shape, [title]);
    this.#input = oprfInput(catalogue.titles[title]?.id ?? '');
    const { blind, blinded } = oprf.blind(this.#input);
    this.#blind = blind;
    this.request = encodeKeyRequest({ generation, blinded, query: this.#read.query });
    this.answerBytes = POINT_BYTES + readSizes(shape).answerBytes;
  }

  /**
   * Any answer of the right length gives some key, which `keyIdOf` can check against the stream. A server can make
   * it wrong for one title alone, so nothing that a server sees may depend on whether it is right.
   */
  open(answer: Uint8Array): Uint8Array {
    expectLength('the answer', answer, this.answerBytes);
    const record = this.#read.decode(answer.subarray(POINT_BYTES)).get(this.#wanted.title) as Uint8Array;
    return toggleKey(record, this.#finalize(answer.subarray(0, POINT_BYTES)), this.#wanted.generation);
  }

  /** Erases the secrets. */
  dispose(): void {
    this.#read.dispose();
    this.#blind.fill(0);
  }

  #finalize(evaluated: Uint8Array): Uint8Array {
    try {
      return oprf.finalize(this.#input, this.#blind, evaluated);
    } catch {
      // It was no point of the group, and is as good as any other wrong answer.
      return randomBytes(64);
    }
  }
}
