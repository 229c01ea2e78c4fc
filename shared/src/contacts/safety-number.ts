/** The number that two contacts compare, to see that nobody stood between them when they swapped links. */
import { bytesToHex } from '@noble/hashes/utils.js';
import { ByteReader, pack } from '../bytes.ts';
import { derive } from '../keys.ts';

const GROUPS = 12;
const GROUP_BYTES = 6;

/** The identity keys sign every exchange, so they stand for all of them. Their order doesn't matter. */
export function safetyNumber(serverKey: Uint8Array, one: Uint8Array, other: Uint8Array): string {
  const keys = bytesToHex(one) < bytesToHex(other) ? [one, other] : [other, one];
  const digest = new ByteReader(
    derive(pack([serverKey, ...keys]), 'safety number', [], GROUPS * GROUP_BYTES),
  );
  return Array.from({ length: GROUPS }, () => String(digest.u48() % 100_000).padStart(5, '0')).join(' ');
}
