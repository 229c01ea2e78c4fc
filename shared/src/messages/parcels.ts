/** What goes through a door: a reply, or a knocker's invite and note. */
import { base64urlnopad } from '@scure/base';
import { ByteReader, pack, u16 } from '../bytes.ts';
import type { LinkKind } from '../contacts/link-text.ts';
import { labelled, type SigningKey, verify } from '../keys.ts';
import { fromUtf8, toUtf8, unlessMalformed } from './fields.ts';

const SIGNATURE_BYTES = 64;

export const linkBytes = (code: string): Uint8Array =>
  base64urlnopad.decode(code.slice(code.indexOf('.') + 1));
export const linkCode = (kind: LinkKind, bytes: Uint8Array): string =>
  `${kind}.${base64urlnopad.encode(bytes)}`;

/** It is signed for one recipient, who therefore can't pass it on as a knock at someone else. */
export function writeGreeting(invite: string, note: string, from: SigningKey, to: Uint8Array): Uint8Array {
  const link = linkBytes(invite);
  const signed = pack([u16(link.length), link, toUtf8(note)]);
  return pack([from.sign(labelled('knock', [to, signed])), signed]);
}

export interface Greeting {
  readonly invite: string;
  readonly note: string;
  signedBy(from: Uint8Array): boolean;
}

export function readGreeting(parcel: Uint8Array, to: Uint8Array): Greeting | undefined {
  const [signature, signed] = [parcel.subarray(0, SIGNATURE_BYTES), parcel.subarray(SIGNATURE_BYTES)];
  const input = new ByteReader(signed);
  return unlessMalformed(() => ({
    invite: linkCode('invite', input.bytes(input.u16())),
    note: fromUtf8(input.rest()),
    signedBy: (from) => verify(from, labelled('knock', [to, signed]), signature),
  }));
}
