/** Tickets. A ticket proves an account to one feature of one server for a few minutes, so any node can check it alone. */
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { base64urlnopad } from '@scure/base';
import { ByteReader, pack, u48 } from '../bytes.ts';
import { labelled, SigningKey, verify } from '../keys.ts';

export type Audience = 'video' | 'mail' | 'discovery';

/** Either way from its time of issue. A device's clock may be 5 minutes off, which leaves it 5 to use a ticket in. */
export const TICKET_LIFE_MS = 10 * 60_000;

const PREFIX = 'sotto-ticket-1.';
const TICKET_LENGTH = PREFIX.length + ((32 + 6 + 64) / 3) * 4;

function claim(serverKey: Uint8Array, audience: Audience, accountKey: Uint8Array, atMs: number): Uint8Array {
  return labelled('ticket', [serverKey, accountKey, u48(atMs), utf8ToBytes(audience)]);
}

export function issueTicket(
  accountSecret: Uint8Array,
  serverKey: Uint8Array,
  audience: Audience,
  nowMs: number,
): string {
  const account = new SigningKey(accountSecret);
  const signature = account.sign(claim(serverKey, audience, account.publicKey, nowMs));
  return PREFIX + base64urlnopad.encode(pack([account.publicKey, u48(nowMs), signature]));
}

/** The public key of the account that the ticket proves, or nothing if it proves none here and now. */
export function readTicket(
  ticket: string,
  serverKey: Uint8Array,
  audience: Audience,
  nowMs: number,
): Uint8Array | undefined {
  if (ticket.length !== TICKET_LENGTH || !ticket.startsWith(PREFIX)) return undefined;
  const code = ticket.slice(PREFIX.length);
  if (!/^[\w-]+$/.test(code)) return undefined;
  const input = new ByteReader(base64urlnopad.decode(code));
  const [accountKey, atMs, signature] = [input.bytes(32), input.u48(), input.bytes(64)];
  if (Math.abs(nowMs - atMs) > TICKET_LIFE_MS) return undefined;
  return verify(accountKey, claim(serverKey, audience, accountKey, atMs), signature) ? accountKey : undefined;
}
