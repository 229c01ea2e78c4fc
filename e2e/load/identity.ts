/** A made-up client's account key. */
import { generateKeyPairSync, type KeyPairKeyObjectResult } from 'node:crypto';

export type Identity = KeyPairKeyObjectResult;

export const newIdentity = (): Identity => generateKeyPairSync('ed25519');
