/**
 * A card in the directory. It is filed and sealed under its handle, or under contact discovery's value for a number or
 * an address, so only someone who knows that can read it.
 */
import { equalBytes } from '@noble/curves/utils.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { ByteReader, pack, randomBytes } from '../bytes.ts';
import { claimedName } from '../contacts/names.ts';
import { Refusal } from '../errors.ts';
import { derive, labelled, type SigningKey, verify } from '../keys.ts';
import { chunks } from '../wire/formats.ts';
import { readShortText, shortText, toUtf8, unlessMalformed } from './fields.ts';
import { agreed } from './knocks.ts';
import {
  CARD_BYTES,
  CARD_ID_BYTES,
  type DirectoryShape,
  isMatchId,
  LISTING_BYTES,
  MATCH_ID_PREFIX,
} from './plan.ts';
import { NONCE_BYTES, opened, padded, sealed } from './seal.ts';

const SIGNED_BYTES = LISTING_BYTES - 64;
const NAME_BYTES = SIGNED_BYTES - 65;

export interface Card {
  readonly identityKey: Uint8Array;
  /** Knocks are sealed to this. */
  readonly knockKey: Uint8Array;
  readonly name: string;
}

/** Where a handle's card is filed on one server, and the key that it is sealed under. */
export interface Address {
  readonly id: Uint8Array;
  readonly key: Uint8Array;
}

export function checkedHandle(text: string): string {
  const handle = text.normalize('NFKC').trim().replace(/^@/, '').toLowerCase();
  if (/^[a-z0-9][a-z0-9._-]{2,31}$/.test(handle)) return handle;
  throw new Refusal(
    'A handle has 3 to 32 of a–z, 0–9, dot, dash and underscore, and starts with a letter or digit.',
  );
}

export function addressOf(handle: string, serverKey: Uint8Array): Address {
  const both = derive(toUtf8(handle), 'handle', [serverKey], CARD_ID_BYTES + 32);
  return { id: both.subarray(0, CARD_ID_BYTES), key: both.subarray(CARD_ID_BYTES) };
}

export function addressOfMatch(value: Uint8Array): Address {
  const both = derive(value, 'match', [], CARD_ID_BYTES + 32);
  both.set(MATCH_ID_PREFIX);
  return { id: both.subarray(0, CARD_ID_BYTES), key: both.subarray(CARD_ID_BYTES) };
}

export function bucketOf({ id }: Address, { salt, buckets }: DirectoryShape): number {
  return new ByteReader(sha256(pack([salt, id]))).u32() % buckets;
}

/** A match's id changes with the server's key, also while its owner is away, so the signature leaves it out. */
const statement = (id: Uint8Array, signed: Uint8Array): Uint8Array =>
  isMatchId(id) ? labelled('listing', [signed]) : labelled('card', [id, signed]);

function sign(id: Uint8Array, identity: SigningKey, knockKey: Uint8Array, name: string): Uint8Array {
  const signed = padded(pack([identity.publicKey, knockKey, ...shortText(name, NAME_BYTES)]), SIGNED_BYTES);
  return pack([signed, identity.sign(statement(id, signed))]);
}

function seal({ id, key }: Address, plain: Uint8Array): Uint8Array {
  const nonce = randomBytes(NONCE_BYTES);
  return pack([id, nonce, sealed(key, plain, nonce)]);
}

export function writeCard(
  address: Address,
  identity: SigningKey,
  knockKey: Uint8Array,
  name: string,
): Uint8Array {
  return seal(address, sign(address.id, identity, knockKey, name));
}

/** What a user who can be found gives the server, which knows their values anyway, to seal under each. */
export const writeListing = (identity: SigningKey, knockKey: Uint8Array, name: string): Uint8Array =>
  sign(MATCH_ID_PREFIX, identity, knockKey, name);

export const sealListing = (value: Uint8Array, listing: Uint8Array): Uint8Array =>
  seal(addressOfMatch(value), listing);

/** The server can put any card of its own making under a handle. */
export function findCard({ id, key }: Address, bucket: Uint8Array): Card | undefined {
  const record = chunks(bucket, CARD_BYTES).find((card) => equalBytes(card.subarray(0, CARD_ID_BYTES), id));
  const box = record?.subarray(CARD_ID_BYTES);
  const plain = box && opened(key, box.subarray(NONCE_BYTES), box.subarray(0, NONCE_BYTES));
  if (!plain) return undefined;
  const signed = plain.subarray(0, SIGNED_BYTES);
  const input = new ByteReader(signed);
  const card = unlessMalformed(() => ({
    identityKey: input.bytes(32),
    knockKey: input.bytes(32),
    name: claimedName(readShortText(input)),
  }));
  const valid = card && verify(card.identityKey, statement(id, signed), plain.subarray(SIGNED_BYTES));
  return valid && agreed(randomBytes(32), card.knockKey) ? card : undefined;
}
