/**
 * Knocks. Everyone gets everyone's, and one opens only for whoever holds the invite or the handle's key that it is for.
 * It carries a pass: the secret of a door, through which the knocker then sends a link.
 */
import { x25519 } from '@noble/curves/ed25519.js';
import { ByteReader, pack, randomBytes, u32 } from '../bytes.ts';
import type { Chain } from '../contacts/chain.ts';
import { derive } from '../keys.ts';
import { chunks } from '../wire/formats.ts';
import { KNOCK_ENTRY_BYTES } from './plan.ts';
import { opened, sealed } from './seal.ts';

const KEY_BYTES = 32;

export type Lock = { readonly inviteSecret: Uint8Array } | { readonly publicKey: Uint8Array };
export type Latchkey = { readonly inviteSecret: Uint8Array } | { readonly secretKey: Uint8Array };

export interface KnockEntry {
  readonly slot: number;
  readonly timeMs: number;
  readonly knock: Uint8Array;
}

export function readKnocks(frames: readonly Uint8Array[]): KnockEntry[] {
  return frames
    .flatMap((frame) => chunks(frame, KNOCK_ENTRY_BYTES))
    .map((entry) => new ByteReader(entry))
    .map((input) => ({ slot: input.u32(), timeMs: input.u48(), knock: input.rest() }));
}

/** It starts with the first day of its chain. */
export const newPass = (day: number): Uint8Array => pack([u32(day), randomBytes(28)]);

export const dayOfPass = (pass: Uint8Array): number => new ByteReader(pass).u32();

export const chainOf = (pass: Uint8Array): Chain => ({
  day: dayOfPass(pass),
  key: derive(pass, 'door chain'),
});

const knockKey = (secret: Uint8Array, ephemeral: Uint8Array, slot: number): Uint8Array =>
  derive(secret, 'knock key', [ephemeral, u32(slot)]);

export function sealKnock(lock: Lock, pass: Uint8Array, slot: number): Uint8Array {
  const { secretKey, publicKey } = x25519.keygen();
  const secret = 'publicKey' in lock ? x25519.getSharedSecret(secretKey, lock.publicKey) : lock.inviteSecret;
  return pack([publicKey, sealed(knockKey(secret, publicKey, slot), pass)]);
}

/** Returns the pass. */
export function openKnock(latchkey: Latchkey, knock: Uint8Array, slot: number): Uint8Array | undefined {
  const ephemeral = knock.subarray(0, KEY_BYTES);
  const secret = 'secretKey' in latchkey ? agreed(latchkey.secretKey, ephemeral) : latchkey.inviteSecret;
  return secret && opened(knockKey(secret, ephemeral, slot), knock.subarray(KEY_BYTES));
}

/** Absent if `publicKey` is not a valid one. */
export function agreed(secretKey: Uint8Array, publicKey: Uint8Array): Uint8Array | undefined {
  try {
    return x25519.getSharedSecret(secretKey, publicKey);
  } catch {
    return undefined;
  }
}
