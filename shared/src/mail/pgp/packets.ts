/** Opens OpenPGP messages and checks their signatures, within limits. It knows nothing of MIME. */
import * as openpgp from 'openpgp';
import { Refusal } from '../../errors.ts';
import { byteText } from '../../text.ts';
import { MAX_MAIL_BYTES, MailLimitError } from '../mime/limits.ts';
import { TOO_FRAGMENTED } from './framing.ts';
import { lenientNow, succeeds } from './keys.ts';
import { MAX_PIECES, MAX_SESSION_KEYS, MAX_SIGNATURES } from './limits.ts';

const config: openpgp.PartialConfig = { maxDecompressedMessageSize: MAX_MAIL_BYTES };
const { packet } = openpgp.enums;

const DAMAGED = 'This mail is damaged, or was changed on its way, so Sotto shows none of it.';
const FRAGMENTED = 'This mail is cut into more OpenPGP packets than Sotto takes.';
const OTHER_KEY = 'This mail was encrypted to a key that you don’t have here. Import that key to read it.';

export type SignatureState =
  | { readonly state: 'none' }
  /** Made by one of the keys that were given for the sender, over all of the content that is shown as theirs. */
  | { readonly state: 'valid'; readonly fingerprint: string }
  /** Made by some other key, so it says nothing about the sender. */
  | { readonly state: 'unknown-key' }
  | { readonly state: 'invalid' };

/** Content with signatures that are yet to be checked, since whose they should be is written inside. */
export interface Claim {
  /** The bytes that were signed, in each form that they may have had. */
  readonly forms: readonly Uint8Array[];
  readonly signatures: readonly openpgp.SignaturePacket[] | 'unreadable';
}

export interface Unpacked {
  readonly content: Uint8Array;
  readonly encrypted: boolean;
  readonly claim: Claim;
}

/** Throws a `Refusal`. Nothing is released from a message whose integrity check fails or is missing. */
export async function unpack(bytes: Uint8Array, privateKeys: readonly string[]): Promise<Unpacked> {
  try {
    let message: openpgp.Message<string | Uint8Array> = isArmored(bytes)
      ? await openpgp.readMessage({ armoredMessage: byteText(bytes), config })
      : await openpgp.readMessage({ binaryMessage: bytes, config });
    const locks = message.packets.filterByTag(
      packet.publicKeyEncryptedSessionKey,
      packet.symEncryptedSessionKey,
    ).length;
    if (locks > MAX_SESSION_KEYS)
      throw new Refusal(`This mail is encrypted to more than ${MAX_SESSION_KEYS} keys, which is too many.`);
    if (bytes.length > MAX_PIECES * chunkBytesOf(message)) throw new Refusal(FRAGMENTED);
    if (locks > 0) message = await decrypt(message, privateKeys);
    const { data, signatures } = await openpgp.verify({
      message,
      verificationKeys: [],
      format: 'binary',
      config,
    });
    const packets = await Promise.all(
      signatures.map(async ({ signature }) => [...(await signature).packets]),
    );
    const content = data as Uint8Array;
    return { content, encrypted: locks > 0, claim: { forms: [content], signatures: packets.flat() } };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (String(error).includes(TOO_FRAGMENTED)) throw new Refusal(FRAGMENTED);
    throw /decompressed (message )?size/i.test(String(error))
      ? new MailLimitError('size')
      : new Refusal(DAMAGED);
  }
}

/** AEAD decrypts a chunk at a time, and a sender can make those as short as 64 bytes (RFC 9580, 5.13.2). */
function chunkBytesOf({ packets }: openpgp.Message<string | Uint8Array>): number {
  const sizeOf = ({ chunkSizeByte }: { chunkSizeByte?: number | null }): number =>
    2 ** (6 + (chunkSizeByte ?? Number.POSITIVE_INFINITY));
  return Math.min(...Array.from(packets as object[], sizeOf));
}

async function decrypt(
  message: openpgp.Message<string | Uint8Array>,
  privateKeys: readonly string[],
): Promise<openpgp.Message<string | Uint8Array>> {
  const decryptionKeys = await Promise.all(
    privateKeys.map((armoredKey) => openpgp.readPrivateKey({ armoredKey })),
  );
  const date = lenientNow();
  const sessionKeys = await openpgp.decryptSessionKeys({ message, decryptionKeys, date }).catch(() => {
    throw new Refusal(OTHER_KEY);
  });
  const opened = await message.decrypt(undefined, undefined, sessionKeys as openpgp.SessionKey[], date, {
    ...openpgp.config,
    ...config,
  });
  return opened as openpgp.Message<Uint8Array>;
}

export async function detachedClaim(forms: readonly Uint8Array[], signature: Uint8Array): Promise<Claim> {
  const reading = isArmored(signature)
    ? openpgp.readSignature({ armoredSignature: byteText(signature) })
    : openpgp.readSignature({ binarySignature: signature });
  const packets = await reading.then(({ packets }) => [...packets]).catch(() => []);
  return { forms, signatures: packets.length > 0 ? packets : 'unreadable' };
}

/** One good signature by one of `keys` is enough. */
export async function checkClaims(
  claims: readonly Claim[],
  keys: readonly openpgp.Key[],
): Promise<SignatureState> {
  let state: 'none' | 'unknown-key' | 'invalid' = 'none';
  for (const { forms, signatures } of claims) {
    if (signatures === 'unreadable') state = 'invalid';
    else
      for (const signature of signatures.slice(0, MAX_SIGNATURES)) {
        const signers = keys.filter((key) => key.getKeys(signature.issuerKeyID).length > 0);
        for (const key of signers) {
          if (await holds(signature, forms, key))
            return { state: 'valid', fingerprint: key.getFingerprint() };
        }
        if (signers.length > 0) state = 'invalid';
        else if (state === 'none') state = 'unknown-key';
      }
  }
  return { state };
}

async function holds(
  one: openpgp.SignaturePacket,
  forms: readonly Uint8Array[],
  key: openpgp.Key,
): Promise<boolean> {
  // Other types of signature, such as a timestamp, cover no content at all.
  const { binary: ofBytes, text: ofText } = openpgp.enums.signature;
  if (one.signatureType !== ofBytes && one.signatureType !== ofText) return false;
  const packets = new openpgp.PacketList<openpgp.SignaturePacket>();
  packets.push(one);
  const binarySignature = packets.write();
  for (const binary of forms) {
    const { signatures } = await openpgp.verify({
      message: await openpgp.createMessage({ binary }),
      // Read anew for each form, since a packet remembers the hash that it was first checked against.
      signature: await openpgp.readSignature({ binarySignature }),
      verificationKeys: key,
      format: 'binary',
      date: lenientNow(),
    });
    if (signatures[0] && (await succeeds(signatures[0].verified))) return true;
  }
  return false;
}

function isArmored(bytes: Uint8Array): boolean {
  return (bytes[0] ?? 0) < 0x80;
}
