/** Padding, and sealing with ChaCha20-Poly1305 (RFC 8439), for every layer of messaging. */
import { chacha20poly1305 } from '@noble/ciphers/chacha.js';

export const NONCE_BYTES = 12;
export const TAG_BYTES = 16;

export function padded(bytes: Uint8Array, length: number): Uint8Array {
  const out = new Uint8Array(length);
  out.set(bytes);
  return out;
}

/** Without a nonce, the key must seal nothing else. */
export function sealed(
  key: Uint8Array,
  plain: Uint8Array,
  nonce: Uint8Array = new Uint8Array(NONCE_BYTES),
): Uint8Array {
  return chacha20poly1305(key, nonce).encrypt(plain);
}

export function opened(
  key: Uint8Array,
  box: Uint8Array,
  nonce: Uint8Array = new Uint8Array(NONCE_BYTES),
): Uint8Array | undefined {
  try {
    return chacha20poly1305(key, nonce).decrypt(box);
  } catch {
    return undefined;
  }
}
