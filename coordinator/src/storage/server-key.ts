/** The Ed25519 key that names this server. Every identity and invite is bound to it, so it must never change. */
import { createPrivateKey, createPublicKey, generateKeyPairSync, sign } from 'node:crypto';
import type { Database } from './database.ts';

export interface ServerKey {
  readonly publicKey: Uint8Array;
  sign(message: Uint8Array): Uint8Array;
}

export function loadServerKey(database: Database): ServerKey {
  const fresh = generateKeyPairSync('ed25519').privateKey.export({ format: 'der', type: 'pkcs8' });
  const { changes } = database
    .prepare('INSERT OR IGNORE INTO server (id, private_key) VALUES (1, ?)')
    .run(fresh);
  // A checkpoint syncs the file, which a commit alone doesn't.
  if (changes > 0) database.pragma('wal_checkpoint(FULL)');
  return serverKeyOf(database);
}

/** For a database that a server has used. It only reads. */
export function serverKeyOf(database: Database): ServerKey {
  const stored = database.prepare('SELECT private_key FROM server').pluck().get() as Buffer;
  const privateKey = createPrivateKey({ key: stored, format: 'der', type: 'pkcs8' });
  const { x = '' } = createPublicKey(privateKey).export({ format: 'jwk' });
  return {
    publicKey: Uint8Array.from(Buffer.from(x, 'base64url')),
    sign: (message) => sign(null, message, privateKey),
  };
}
