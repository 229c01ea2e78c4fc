/** Invitation codes, and the request that redeems one for an account. */
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import { randomBytes } from '../bytes.ts';
import { labelled, type SigningKey } from '../keys.ts';

export const REGISTRATION_PATH = '/v1/register';

/** Crockford's base 32. Twenty of these are 100 bits. */
const ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
const CODE_LENGTH = 20;
const CODE = new RegExp(`^[${ALPHABET}]{${CODE_LENGTH}}$`);

/** The key and the signature are in hex. */
export interface Redemption {
  readonly code: string;
  readonly accountKey: string;
  readonly signature: string;
}

const grouped = (characters: string): string => characters.replace(/(.{5})(?=.)/g, '$1-');

export function newCode(): string {
  return grouped(Array.from(randomBytes(CODE_LENGTH), (byte) => ALPHABET[byte % ALPHABET.length]).join(''));
}

/** The code as it was made, from however it was typed, or nothing if it can't be one. */
export function parseCode(typed: string): string | undefined {
  const characters = typed
    .toUpperCase()
    .replace(/[^\p{L}\p{N}]/gu, '')
    .replace(/O/g, '0')
    .replace(/[IL]/g, '1');
  return CODE.test(characters) ? grouped(characters) : undefined;
}

/** It doesn't name the server, whose key a new client has yet to learn. A code belongs to one server anyway. */
export function redemptionMessage(accountKey: Uint8Array, code: string): Uint8Array {
  return labelled('registration', [accountKey, utf8ToBytes(code)]);
}

export function redemption(account: SigningKey, code: string): Redemption {
  const signature = account.sign(redemptionMessage(account.publicKey, code));
  return { code, accountKey: bytesToHex(account.publicKey), signature: bytesToHex(signature) };
}
