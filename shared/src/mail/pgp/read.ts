/**
 * Reads a stored mail: takes off its encryption and signature, and says what they vouch for.
 *
 * Protection counts only where it wraps the whole mail. What is shown is then parsed from the protected bytes alone,
 * so nothing from outside can surround it, or pass for signed.
 */
import { Refusal } from '../../errors.ts';
import { contentTypeOf, partsOf, tidied, withCrlf } from '../mime/entity.ts';
import { MAX_STORED_MAIL_BYTES } from '../mime/limits.ts';
import {
  bodyBytesOf,
  headerOf,
  type MailAttachment,
  type ParsedMail,
  parseHead,
  parseMail,
} from '../mime/parse.ts';
import { keysOffered } from './autocrypt.ts';
import { ARRIVAL_HEADER, ARRIVAL_VERSION, ciphertextOf } from './envelope.ts';
import { openInline } from './inline.ts';
import { type PublicMailKey, parseKey } from './keys.ts';
import { type Claim, checkClaims, detachedClaim, type SignatureState, unpack } from './packets.ts';

export interface Reader {
  readonly privateKeys: readonly string[];
  /** The provider stored it as the sender wrote it, so a header that says it was encrypted on arrival is forged. */
  readonly asSent?: boolean;
  /** The public keys that the user holds for an address. */
  keysOf(address: string): readonly string[] | Promise<readonly string[]>;
}

export interface OpenedMail {
  /** Without a body, if there is a `problem`. */
  readonly mail: ParsedMail;
  /** Why it can't be read, as a sentence for the user. */
  readonly problem?: string;
  /** A provider that lies can pass `on-arrival` off as `end-to-end`. Only a signature rules that out. */
  readonly encryption: 'end-to-end' | 'on-arrival' | 'none';
  /** Checked against the keys held for the sender's address, and then against `offeredKeys`. */
  readonly signature: SignatureState;
  /** The sender, recipients and subject were inside the protection too. */
  readonly headersProtected: boolean;
  /** The subject that was outside the protection, where `mail` may have one from inside. */
  readonly outerSubject?: string;
  /** What came with an inline block but outside it. It is neither signed nor encrypted. */
  readonly outside?: { readonly text: string; readonly attachments: readonly MailAttachment[] };
  readonly offeredKeys: readonly PublicMailKey[];
  /** What was decrypted last. It is the same however the provider wraps or relabels a mail to replay it. */
  readonly plaintext: Uint8Array;
}

/** A mail whose signatures are yet to be checked. */
export type Peeled = Omit<OpenedMail, 'signature' | 'offeredKeys'> & { readonly claims: readonly Claim[] };

const NOTHING = new Uint8Array();

/** Like `decryptMail`, it doesn't throw for anything in the mail. */
export async function readMail(raw: Uint8Array, reader: Reader): Promise<OpenedMail> {
  const { claims, ...peeled } = await decryptMail(raw, reader.privateKeys, reader.asSent);
  const { mail, outside, problem } = peeled;
  const offeredKeys = problem
    ? []
    : await keysOffered({ ...mail, attachments: [...(outside ?? mail).attachments] });
  const held = mail.from ? await reader.keysOf(mail.from.address) : [];
  const keys = await Promise.all(held.map(parseKey));
  // A mail's own copy of a held key is passed over, since it may be from before a revocation.
  for (const { armored, fingerprint } of offeredKeys) {
    if (!keys.some((key) => key.getFingerprint() === fingerprint)) keys.push(await parseKey(armored));
  }
  const signature = await checkClaims(claims, keys).catch((): SignatureState => ({ state: 'invalid' }));
  return { ...peeled, signature, offeredKeys };
}

/** Enough for a list, a search and the filter. It spends no time on a stranger's keys and signatures. */
export async function decryptMail(
  raw: Uint8Array,
  privateKeys: readonly string[],
  asSent = false,
): Promise<Peeled> {
  try {
    return await peel(tidied(raw), privateKeys, !asSent);
  } catch (error) {
    const head = await parseHead(raw).catch(() => parseHead(NOTHING));
    return {
      mail: { ...head, text: '', html: undefined, attachments: [] },
      problem: error instanceof Refusal ? error.message : 'This mail is damaged, and can’t be shown.',
      encryption: 'none',
      headersProtected: false,
      plaintext: NOTHING,
      claims: [],
    };
  }
}

async function peel(raw: Uint8Array, privateKeys: readonly string[], mayBeSealed: boolean): Promise<Peeled> {
  const outer = await parseMail(raw, mayBeSealed ? MAX_STORED_MAIL_BYTES : undefined);
  const ciphertext = ciphertextOf(outer);
  const opened = ciphertext && (await unpack(ciphertext, privateKeys));
  const arrival = headerOf(outer, ARRIVAL_HEADER.toLowerCase());
  if (opened && mayBeSealed && arrival !== undefined) {
    if (arrival !== ARRIVAL_VERSION)
      throw new Refusal('This mail was stored by a newer version of Sotto. Reload the page to update.');
    const inner = await peel(tidied(opened.content), privateKeys, false);
    return inner.encryption === 'none' ? { ...inner, encryption: 'on-arrival' } : inner;
  }

  const plaintext = opened?.content ?? raw;
  const encryption = opened?.encrypted ? 'end-to-end' : 'none';
  const signed = await signedPart(tidied(plaintext));
  if (opened || signed) {
    const inner = await parseMail(signed?.content ?? plaintext);
    const claims = [opened?.claim, signed?.claim].filter((claim) => claim !== undefined);
    return { ...withHeaders(inner, outer), outerSubject: outer.subject, encryption, claims, plaintext };
  }

  const block = await openInline(raw, outer, privateKeys);
  if (!block) return { mail: outer, encryption, headersProtected: false, claims: [], plaintext };
  const { after: text } = block;
  return {
    mail: { ...outer, replyTo: [], text: block.text, html: undefined, attachments: [] },
    encryption: block.encrypted ? 'end-to-end' : 'none',
    headersProtected: false,
    outside: text || outer.attachments.length > 0 ? { text, attachments: outer.attachments } : undefined,
    claims: [block.claim],
    plaintext: block.encrypted ? block.content : plaintext,
  };
}

/** RFC 3156, 5. With a third part it isn't a signed mail, and all of it is shown as unsigned. */
async function signedPart(entity: Uint8Array): Promise<{ content: Uint8Array; claim: Claim } | undefined> {
  if (contentTypeOf(entity).type !== 'multipart/signed') return undefined;
  const [content, signature, ...others] = partsOf(entity);
  if (!content || !signature || others.length > 0) return undefined;
  if (contentTypeOf(signature).type !== 'application/pgp-signature') return undefined;
  const canonical = withCrlf(content);
  const forms = canonical.length === content.length ? [content] : [content, canonical];
  return { content, claim: await detachedClaim(forms, await bodyBytesOf(signature)) };
}

/** Headers inside the protection outrank those outside. An outer Reply-To is dropped: anyone could have added it. */
function withHeaders(inner: ParsedMail, outer: ParsedMail): Pick<Peeled, 'mail' | 'headersProtected'> {
  const headersProtected = inner.from !== undefined && headerOf(inner, 'subject') !== undefined;
  const addressed = headersProtected || inner.to.length + inner.cc.length > 0 ? inner : outer;
  const mail: ParsedMail = {
    ...inner,
    headers: [...inner.headers, ...outer.headers],
    from: inner.from ?? outer.from,
    to: addressed.to,
    cc: addressed.cc,
    subject: headerOf(inner, 'subject') === undefined ? outer.subject : inner.subject,
    date: inner.date ?? outer.date,
    messageId: inner.messageId ?? outer.messageId,
    references: inner.references.length > 0 ? inner.references : outer.references,
    // Some programs repeat the protected headers as a part, for readers that don't know them.
    attachments: inner.attachments.filter(({ type }) => type !== 'text/rfc822-headers'),
  };
  return { mail, headersProtected };
}
