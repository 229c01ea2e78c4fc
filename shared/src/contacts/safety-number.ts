/** The number that two contacts compare, to see that nobody stood between them when they swapped links. */
import { ByteReader } from '../bytes.ts';
import { derive } from '../keys.ts';

const GROUPS = 12;
const GROUP_BYTES = 6;

/** `transcript` holds the server's key, both identity keys and both halves of the exchange. */
export function safetyNumber(transcript: Uint8Array): string {
  const digest = new ByteReader(derive(transcript, 'safety number', [], GROUPS * GROUP_BYTES));
  return Array.from({ length: GROUPS }, () => String(digest.u48() % 100_000).padStart(5, '0')).join(' ');
}
