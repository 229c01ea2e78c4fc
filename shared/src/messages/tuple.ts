/**
 * A tuple's outer layer. Each stream has a label and a key for each round, from its chain's key for that day, so a
 * piece that is deposited again looks new.
 */
import { ByteReader, pack, randomBytes, u8, u16, u32, u48 } from '../bytes.ts';
import { type Chain, dayOf, keyAt } from '../contacts/chain.ts';
import { derive } from '../keys.ts';
import { BODY_BYTES, LABEL_BYTES } from './plan.ts';
import { NONCE_BYTES, opened, padded, sealed, TAG_BYTES } from './seal.ts';

export const PLAIN_BYTES: number = BODY_BYTES - NONCE_BYTES - TAG_BYTES;

/** One sender's side of a chain that several share. */
export interface Stream {
  readonly chain: Chain;
  readonly seat: number;
}

/** A label is `tag`, by which a reader finds the tuple, and then a hint at its content under `mask`. */
export interface TupleKeys {
  readonly tag: number;
  readonly mask: number;
  readonly key: Uint8Array;
}

/** A chain is replaced when it is stepped, and these go with it. */
const DAY_KEYS = new WeakMap<Chain, Map<number, Uint8Array | undefined>>();

function dayKey(chain: Chain, timeMs: number): Uint8Array | undefined {
  const keys = DAY_KEYS.get(chain) ?? new Map<number, Uint8Array | undefined>();
  DAY_KEYS.set(chain, keys);
  if (!keys.has(dayOf(timeMs))) keys.set(dayOf(timeMs), keyAt(chain, timeMs));
  return keys.get(dayOf(timeMs));
}

/** Absent if the chain starts later, or that day is erased. The caller must bound how far ahead `timeMs` is. */
export function tupleKeys({ chain, seat }: Stream, timeMs: number): TupleKeys | undefined {
  const key = dayKey(chain, timeMs);
  const output = key && new ByteReader(derive(key, 'tuple', [u8(seat), u48(timeMs)], LABEL_BYTES + 32));
  return output && { tag: output.u32(), mask: output.u16(), key: output.rest() };
}

/** Each key seals once. The nonce is for two devices that a server keeps running with one identity. */
export function wrap({ tag, mask, key }: TupleKeys, hint: number, plain: Uint8Array): Uint8Array {
  const nonce = randomBytes(NONCE_BYTES);
  return pack([u32(tag), u16(hint ^ mask), nonce, sealed(key, padded(plain, PLAIN_BYTES), nonce)]);
}

/** Takes a tuple as a table has it. */
export function unwrap({ key }: TupleKeys, record: Uint8Array): Uint8Array | undefined {
  const body = record.subarray(LABEL_BYTES);
  return opened(key, body.subarray(NONCE_BYTES), body.subarray(0, NONCE_BYTES));
}

export function coverTuple(cover: Chain, timeMs: number): Uint8Array {
  const key = dayKey(cover, timeMs);
  const label = key ? derive(key, 'cover label', [u48(timeMs)], LABEL_BYTES) : randomBytes(LABEL_BYTES);
  return pack([label, randomBytes(BODY_BYTES)]);
}
