/** The signed text form of invites and replies. `docs/protocol.md` gives their bytes. */
import { base64urlnopad, utf8 } from '@scure/base';
import { ByteReader, pack, u8, u16, u32 } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import { labelled, type SigningKey, verify } from '../keys.ts';
import { findLink, type LinkKind, MAX_LINK_TEXT } from './link-text.ts';
import { claimedName } from './names.ts';

/** Version 2 adds what messages need. A client without them writes version 1. */
const LINK_VERSION = 2;
export const INVITE_SECRET_BYTES = 32;
export const INVITE_ID_BYTES = 16;
const SIGNATURE_BYTES = 64;

/** An invite carries an X-Wing public key, and a reply the ciphertext for it. */
const EXCHANGE_BYTES = { invite: 1216, reply: 1120 } as const;

export interface Link {
  readonly kind: LinkKind;
  readonly serverKey: Uint8Array;
  readonly inviteId: Uint8Array;
  readonly identityKey: Uint8Array;
  /** The day on which the invite was made, in both kinds. The pair's key chain starts from it. */
  readonly day: number;
  readonly exchange: Uint8Array;
  readonly name: string;
  /** The sender's row in the backlog. */
  readonly slot?: number | undefined;
  /** In an invite with a slot, what opens the knock that brings the reply. */
  readonly secret?: Uint8Array | undefined;
}

export function writeLink(link: Omit<Link, 'identityKey'>, identity: SigningKey): string {
  const name = utf8.decode(link.name);
  const { slot, secret = new Uint8Array() } = link;
  const post = slot === undefined ? [] : [u32(slot), secret];
  const body = pack([
    link.serverKey,
    link.inviteId,
    identity.publicKey,
    u32(link.day),
    link.exchange,
    ...post,
    name,
  ]);
  const signed = pack([u8(slot === undefined ? 1 : LINK_VERSION), u16(body.length), body]);
  const signature = identity.sign(labelled(link.kind, [signed]));
  return `${link.kind}.${base64urlnopad.encode(pack([signed, signature]))}`;
}

/** Finds a link in `text` and checks its signature. */
export function readLink(text: string): Link {
  if (text.length > MAX_LINK_TEXT) throw new Refusal('That text is far too long. Paste only the link.');
  const found = findLink(text);
  if (!found) throw new Refusal('That is not a Sotto link. Copy the whole link and try again.');
  const { kind } = found;
  const digits = found.code.slice(kind.length + 1);

  // Four digits hold exactly the three bytes of the header.
  const header = new ByteReader(base64urlnopad.decode(digits.slice(0, 4)));
  const version = header.u8();
  if (version > LINK_VERSION) {
    throw new Refusal('That link is from a newer version of Sotto. Reload this page and try again.');
  }
  const signedBytes = 3 + header.u16();
  const digitCount = Math.ceil(((signedBytes + SIGNATURE_BYTES) * 4) / 3);
  if (digits.length < digitCount) {
    throw new Refusal('That link is cut short. Copy all of it, or ask for it to be sent another way.');
  }

  try {
    const bytes = base64urlnopad.decode(digits.slice(0, digitCount));
    const signed = bytes.subarray(0, signedBytes);
    const link = readBody(kind, version, new ByteReader(signed.subarray(3)));
    if (verify(link.identityKey, labelled(kind, [signed]), bytes.subarray(signedBytes))) return link;
  } catch {
    // To the user, a link that doesn't parse is no different from one whose signature is wrong.
  }
  throw new Refusal('That link is damaged or has been altered. Ask for it again.');
}

function readBody(kind: LinkKind, version: number, body: ByteReader): Link {
  return {
    kind,
    serverKey: body.bytes(32).slice(),
    inviteId: body.bytes(INVITE_ID_BYTES).slice(),
    identityKey: body.bytes(32).slice(),
    day: body.u32(),
    exchange: body.bytes(EXCHANGE_BYTES[kind]),
    ...(version > 1 && { slot: body.u32() }),
    ...(version > 1 && kind === 'invite' && { secret: body.bytes(INVITE_SECRET_BYTES).slice() }),
    name: claimedName(utf8.encode(body.rest())),
  };
}
