/** Node's own Ed25519 is some twenty times faster than the client's, which counts when everyone reconnects. */
import { createPublicKey, verify } from 'node:crypto';

export function isSignedBy(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const x = Buffer.from(publicKey).toString('base64url');
  return verify(
    null,
    message,
    createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' }),
    signature,
  );
}
