/** Proxy tokens. A token is a key of its own, with the account's signed leave to help one server in its name. */
import { base64urlnopad } from '@scure/base';
import { ByteReader, type Field, pack, randomBytes, u8, u48 } from '../bytes.ts';
import { Refusal } from '../errors.ts';
import { labelled, SigningKey } from '../keys.ts';

const PREFIX = 'sotto-help-1.';

/** The public part of a token, which the server sees. */
export interface Grant {
  readonly accountKey: Uint8Array;
  readonly helperKey: Uint8Array;
  readonly issuedAtMs: number;
  readonly signature: Uint8Array;
}

export interface ProxyToken {
  readonly serverKey: Uint8Array;
  readonly key: SigningKey;
  readonly grant: Grant;
}

/** Voids the account's tokens that were issued up to a time. Sending it again changes nothing. */
export interface Revocation {
  readonly accountKey: Uint8Array;
  readonly untilMs: number;
  readonly signature: Uint8Array;
}

export function grantMessage(serverKey: Uint8Array, grant: Omit<Grant, 'signature'>): Uint8Array {
  return labelled('proxy token', [
    u8(0),
    serverKey,
    grant.accountKey,
    grant.helperKey,
    u48(grant.issuedAtMs),
  ]);
}

export function revocationMessage(
  serverKey: Uint8Array,
  { accountKey, untilMs }: Omit<Revocation, 'signature'>,
): Uint8Array {
  return labelled('proxy token', [u8(1), serverKey, accountKey, u48(untilMs)]);
}

export function grantFields({ accountKey, helperKey, issuedAtMs, signature }: Grant): Field[] {
  return [accountKey, helperKey, u48(issuedAtMs), signature];
}

export function readGrant(input: ByteReader): Grant {
  return {
    accountKey: input.bytes(32),
    helperKey: input.bytes(32),
    issuedAtMs: input.u48(),
    signature: input.bytes(64),
  };
}

export function issueToken(accountSecret: Uint8Array, serverKey: Uint8Array, issuedAtMs: number): string {
  const [account, secret] = [new SigningKey(accountSecret), randomBytes(32)];
  const claim = { accountKey: account.publicKey, helperKey: new SigningKey(secret).publicKey, issuedAtMs };
  const grant = { ...claim, signature: account.sign(grantMessage(serverKey, claim)) };
  return PREFIX + base64urlnopad.encode(pack([serverKey, secret, ...grantFields(grant)]));
}

/** Throws a `Refusal` unless `text` has a token's form. Only the server can say whether it is still good. */
export function readToken(text: string): ProxyToken {
  const code = text.trim();
  if (!code.startsWith(PREFIX))
    throw new Refusal(`That is not a helper token, which starts with "${PREFIX}".`);
  try {
    const input = new ByteReader(base64urlnopad.decode(code.slice(PREFIX.length)));
    const token = {
      serverKey: input.bytes(32),
      key: new SigningKey(input.bytes(32)),
      grant: readGrant(input),
    };
    input.end();
    return token;
  } catch {
    throw new Refusal('That helper token is damaged or cut short. Copy all of it again.');
  }
}

/** The body of the request that revokes tokens. */
export function revokeTokens(accountSecret: Uint8Array, serverKey: Uint8Array, untilMs: number): string {
  const account = new SigningKey(accountSecret);
  const signature = account.sign(revocationMessage(serverKey, { accountKey: account.publicKey, untilMs }));
  return base64urlnopad.encode(pack([account.publicKey, u48(untilMs), signature]));
}

export function readRevocation(bytes: Uint8Array): Revocation {
  const input = new ByteReader(bytes);
  const revocation = { accountKey: input.bytes(32), untilMs: input.u48(), signature: input.bytes(64) };
  input.end();
  return revocation;
}
