/** The provider's part: mail that arrives in the clear is encrypted to its recipient before it is stored. */
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { base64 } from '@scure/base';
import * as openpgp from 'openpgp';
import { byteText } from '../../text.ts';
import { isAddress } from '../mime/addresses.ts';
import { addressHeader, dateHeader, header } from '../mime/compose.ts';
import { contentTypeOf } from '../mime/entity.ts';
import { type MailAddress, type ParsedMail, parseMail } from '../mime/parse.ts';
import {
  ARRIVAL_HEADER,
  ARRIVAL_VERSION,
  ciphertextOf,
  encryptedEntity,
  HIDDEN_SUBJECT,
  MIME_VERSION,
} from './envelope.ts';
import { packetTag } from './framing.ts';
import { checkEncryptable, lenientNow, parseKey } from './keys.ts';

export interface Arrival {
  readonly mail: Uint8Array;
  readonly arrivedUnencrypted: boolean;
}

/**
 * The whole mail goes inside, byte for byte, so that a signature on it still holds. Only the sender's address and
 * the time stay outside. Throws `MailLimitError`, or a `Refusal` if the key has expired since it was published.
 */
export async function sealOnArrival(raw: Uint8Array, publicKey: string): Promise<Arrival> {
  const parsed = await parseMail(raw);
  if (isEncrypted(raw, parsed)) return { mail: raw, arrivedUnencrypted: false };
  const key = await parseKey(publicKey);
  await checkEncryptable(key, 'the recipient');
  const armored = await openpgp.encrypt({
    message: await openpgp.createMessage({ binary: raw }),
    encryptionKeys: key,
    date: lenientNow(),
  });
  const head = [
    addressHeader('From', bare(parsed.from)),
    dateHeader(Date.now()),
    HIDDEN_SUBJECT,
    header(ARRIVAL_HEADER, ARRIVAL_VERSION),
    MIME_VERSION,
  ];
  return { mail: utf8ToBytes(head.join('') + encryptedEntity(armored)), arrivedUnencrypted: true };
}

/** A label isn't enough, or text could be stored in the clear by calling it encrypted. */
function isEncrypted(raw: Uint8Array, parsed: ParsedMail): boolean {
  const ciphertext = ciphertextOf(parsed);
  if (!ciphertext || contentTypeOf(raw).type !== 'multipart/encrypted') return false;
  // The first packet is enough, and reading the message would unpack one that is only compressed.
  const lines = byteText(ciphertext.subarray(0, 2048)).split('\n');
  const [begin, data = ''] = lines.map((line) => line.trim()).filter((line) => line && !line.includes(':'));
  const start = begin === '-----BEGIN PGP MESSAGE-----' ? /^[A-Za-z\d+/]{4}/.exec(data)?.[0] : undefined;
  return packetTag(base64.decode(start ?? '')) === openpgp.enums.packet.publicKeyEncryptedSessionKey;
}

function bare(from: MailAddress | undefined): MailAddress[] {
  return from && isAddress(from.address) ? [{ name: '', address: from.address }] : [];
}
