/** Keys that travel with mail: in an Autocrypt header (autocrypt.org, level 1), or as an attachment. */
import { base64 } from '@scure/base';
import type * as openpgp from 'openpgp';
import { base64Lines, header } from '../mime/compose.ts';
import type { MailAttachment, ParsedMail } from '../mime/parse.ts';
import { type PublicMailKey, readPublicKeys } from './keys.ts';

/** Autocrypt's own limit for the header is 10 KiB. */
const MAX_AUTOCRYPT_KEY_BYTES = 7000;
/** Checking a key takes time, and anyone can send many. */
const MAX_KEY_SOURCES = 4;
const MAX_SOURCE_BYTES = 256 * 1024;

export function autocryptHeader(address: string, publicKey: openpgp.Key): string {
  const bytes = publicKey.write();
  if (bytes.length > MAX_AUTOCRYPT_KEY_BYTES) return '';
  return header('Autocrypt', `addr=${address}; keydata= ${base64Lines(bytes).join(' ')}`);
}

/** The keys in a mail that name its sender. Anyone can send a mail under any name, so they prove nothing. */
export async function keysOffered(mail: ParsedMail): Promise<PublicMailKey[]> {
  const sender = mail.from?.address;
  if (!sender) return [];
  const inHeaders = mail.headers.flatMap(({ name, value }) => (name === 'autocrypt' ? keyData(value) : []));
  const attached = mail.attachments.filter(mayBeKeys).map(({ content }) => content);
  const sources = [...inHeaders, ...attached].filter(({ length }) => length <= MAX_SOURCE_BYTES);
  const found = await Promise.all(
    sources.slice(0, MAX_KEY_SOURCES).map((source) => readPublicKeys(source).catch(() => [])),
  );
  const named = found.flat().filter(({ addresses }) => addresses.includes(sender));
  return [...new Map(named.map((key) => [key.fingerprint, key])).values()].slice(0, MAX_KEY_SOURCES);
}

function mayBeKeys({ name, type }: MailAttachment): boolean {
  return type === 'application/pgp-keys' || /\.(asc|gpg|pgp|key|pub)$/i.test(name);
}

function keyData(value: string): Uint8Array[] {
  try {
    return [base64.decode(/(?:^|;)keydata=([^;]*)/.exec(value.replace(/\s/g, ''))?.[1] ?? '')];
  } catch {
    return [];
  }
}
