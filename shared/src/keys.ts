/** Key derivation. Every key and signature has a purpose of its own, and the purposes are all listed here. */
import { ed25519 } from '@noble/curves/ed25519.js';
import { hkdf } from '@noble/hashes/hkdf.js';
import { sha256 } from '@noble/hashes/sha2.js';
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { type Field, pack } from './bytes.ts';

export type Purpose =
  | 'account key'
  | 'identity key'
  | 'client proof'
  | 'server proof'
  | 'invite'
  | 'reply'
  | 'pair chain'
  | 'next day'
  | 'dial tokens'
  | 'group id'
  | 'group tokens'
  | 'cover token'
  | 'greeting key'
  | 'wrapping key'
  | 'next step'
  | 'safety number'
  | 'ticket'
  | 'proxy token'
  | 'helper proof'
  | 'label chain'
  | 'message root'
  | 'restart key'
  | 'restarted root'
  | 'first ratchet key'
  | 'first chain'
  | 'ratchet step'
  | 'piece key'
  | 'tuple'
  | 'cover label'
  | 'group sender'
  | 'group tuple'
  | 'knock key'
  | 'knock'
  | 'door chain'
  | 'handle'
  | 'sent codes'
  | 'card'
  | 'film title'
  | 'film key'
  | 'match'
  | 'listing'
  | 'mail content'
  | 'mail model key'
  | 'mail model key id'
  | 'registration';

/** The label ends in a zero byte, so that none is the start of another. */
export function labelled(purpose: Purpose, context: readonly Field[]): Uint8Array {
  return pack([utf8ToBytes(`sotto/1 ${purpose}\0`), ...context]);
}

/** HKDF-SHA-256 (RFC 5869), with no salt. */
export function derive(
  secret: Uint8Array,
  purpose: Purpose,
  context: readonly Field[] = [],
  length = 32,
): Uint8Array {
  return hkdf(sha256, secret, undefined, labelled(purpose, context), length);
}

/** An Ed25519 key pair. */
export class SigningKey {
  readonly #secret: Uint8Array;
  readonly publicKey: Uint8Array;

  constructor(secret: Uint8Array) {
    this.#secret = secret;
    this.publicKey = ed25519.getPublicKey(secret);
  }

  sign(message: Uint8Array): Uint8Array {
    return ed25519.sign(message, this.#secret);
  }
}

/** Strict RFC 8032 verification. A malformed key or signature is merely invalid. */
export function verify(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  try {
    return ed25519.verify(signature, message, publicKey, { zip215: false });
  } catch {
    return false;
  }
}
