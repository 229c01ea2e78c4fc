/**
 * The Double Ratchet (Perrin and Marlinspike), with X25519, HKDF-SHA-256 and ChaCha20-Poly1305.
 *
 * The layer below hands over pieces in order, so a header is just the ratchet key, and no skipped key is ever kept.
 */
import { x25519 } from '@noble/curves/ed25519.js';
import { equalBytes } from '@noble/curves/utils.js';
import { pack } from '../bytes.ts';
import { derive } from '../keys.ts';
import { opened, sealed, TAG_BYTES } from './seal.ts';

const KEY_BYTES = 32;
export const RATCHET_OVERHEAD: number = KEY_BYTES + TAG_BYTES;

export interface Ratchet {
  readonly root: Uint8Array;
  readonly secretKey: Uint8Array;
  readonly publicKey: Uint8Array;
  readonly sending: Uint8Array;
  readonly peer?: { readonly publicKey: Uint8Array; readonly receiving: Uint8Array };
}

const halves = (bytes: Uint8Array): [Uint8Array, Uint8Array] => [
  bytes.slice(0, KEY_BYTES),
  bytes.slice(KEY_BYTES),
];

/** The chain's next key, and the key for one piece. `context` is authenticated with that piece. */
export function stepChain(
  chain: Uint8Array,
  context: Uint8Array = new Uint8Array(),
): [Uint8Array, Uint8Array] {
  return halves(derive(chain, 'piece key', [context], 2 * KEY_BYTES));
}

function stepRoot(root: Uint8Array, secretKey: Uint8Array, publicKey: Uint8Array): [Uint8Array, Uint8Array] {
  return halves(
    derive(pack([root, x25519.getSharedSecret(secretKey, publicKey)]), 'ratchet step', [], 2 * KEY_BYTES),
  );
}

function turn(oldRoot: Uint8Array, peer: NonNullable<Ratchet['peer']>): Ratchet {
  const { secretKey, publicKey } = x25519.keygen();
  const [root, sending] = stepRoot(oldRoot, secretKey, peer.publicKey);
  return { root, secretKey, publicKey, sending, peer };
}

/** The follower's first key pair and chain come from the secret, so that either side can write first. */
export function startRatchet(secret: Uint8Array, leads: boolean): Ratchet {
  const [root, chain] = halves(derive(secret, 'first chain', [], 2 * KEY_BYTES));
  const secretKey = derive(secret, 'first ratchet key');
  const publicKey = x25519.getPublicKey(secretKey);
  return leads ? turn(root, { publicKey, receiving: chain }) : { root, secretKey, publicKey, sending: chain };
}

export function encrypt(ratchet: Ratchet, plain: Uint8Array): [Ratchet, Uint8Array] {
  const [sending, key] = stepChain(ratchet.sending, ratchet.publicKey);
  return [{ ...ratchet, sending }, pack([ratchet.publicKey, sealed(key, plain)])];
}

/** Absent unless this is the other side's next piece. */
export function decrypt(old: Ratchet, piece: Uint8Array): [Ratchet, Uint8Array] | undefined {
  const publicKey = piece.slice(0, KEY_BYTES);
  const ratchet = old.peer && equalBytes(old.peer.publicKey, publicKey) ? old : follow(old, publicKey);
  if (!ratchet?.peer) return undefined;
  const [receiving, key] = stepChain(ratchet.peer.receiving, publicKey);
  const plain = opened(key, piece.subarray(KEY_BYTES));
  return plain && [{ ...ratchet, peer: { publicKey, receiving } }, plain];
}

function follow(old: Ratchet, publicKey: Uint8Array): Ratchet | undefined {
  try {
    const [root, receiving] = stepRoot(old.root, old.secretKey, publicKey);
    return turn(root, { publicKey, receiving });
  } catch {
    // It is no valid key.
    return undefined;
  }
}
