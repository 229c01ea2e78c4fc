/** Writes a mail as OpenPGP/MIME (RFC 3156): always signed, encrypted if there are keys, its headers inside too. */
import { bytesToHex, randomBytes, utf8ToBytes } from '@noble/hashes/utils.js';
import * as openpgp from 'openpgp';
import { Refusal } from '../../errors.ts';
import {
  addressHeader,
  dateHeader,
  filePart,
  header,
  multipart,
  textHeader,
  textPart,
} from '../mime/compose.ts';
import { checkAttachments, checkMailSize } from '../mime/limits.ts';
import type { MailAddress, MailAttachment } from '../mime/parse.ts';
import { autocryptHeader } from './autocrypt.ts';
import { encryptedEntity, HIDDEN_SUBJECT, MIME_VERSION, signedEntity } from './envelope.ts';
import { checkEncryptable, parseKey, succeeds } from './keys.ts';

export interface Letter {
  readonly from: MailAddress;
  readonly to: readonly MailAddress[];
  readonly cc: readonly MailAddress[];
  readonly subject: string;
  readonly text: string;
  readonly attachments: readonly MailAttachment[];
  /** The ids of the mails before it in the thread, the one that it answers last. */
  readonly references: readonly string[];
}

export interface Writer {
  readonly privateKey: string;
  /** By address, for every recipient, blind ones too. With `unencrypted` the mail is only signed. */
  readonly recipientKeys: ReadonlyMap<string, string> | 'unencrypted';
  readonly nowMs: number;
}

const MAX_REFERENCES = 20;
const PROTECTED = '; protected-headers="v1"';

export async function writeMail(letter: Letter, writer: Writer): Promise<Uint8Array> {
  checkAttachments(letter.attachments.map(({ content }) => content.length));
  const own = await openpgp.readPrivateKey({ armoredKey: writer.privateKey });
  if (!(await succeeds(own.getSigningKey(undefined, new Date(writer.nowMs)))))
    throw new Refusal('Your key can’t sign any more. It may have expired: import a renewed copy.');
  const { from, to, cc, text, attachments } = letter;
  const id = header('Message-ID', `<${bytesToHex(randomBytes(16))}@${from.address.split('@')[1]}>`);
  const routing = (shown: (person: MailAddress) => MailAddress): string =>
    addressHeader('From', [shown(from)]) +
    addressHeader('To', to.map(shown)) +
    addressHeader('Cc', cc.map(shown)) +
    dateHeader(writer.nowMs) +
    id;
  const head = routing((person) => person) + textHeader('Subject', letter.subject) + threadHeaders(letter);
  const body =
    attachments.length > 0
      ? multipart(`mixed${PROTECTED}`, [textPart(text), ...attachments.map(filePart)])
      : textPart(text, PROTECTED);
  const tail = autocryptHeader(from.address, own.toPublic()) + MIME_VERSION;
  const mail = utf8ToBytes(
    writer.recipientKeys === 'unencrypted'
      ? head + tail + (await sign(head + body, own, writer.nowMs))
      : routing(({ address }) => ({ name: '', address })) +
          HIDDEN_SUBJECT +
          tail +
          (await encrypt(head + body, own, writer.recipientKeys, letter, writer.nowMs)),
  );
  checkMailSize(mail);
  return mail;
}

function threadHeaders({ references }: Letter): string {
  const ids = references.filter((id) => /^<[!-~]+>$/.test(id)).slice(-MAX_REFERENCES);
  const answered = ids.at(-1);
  return answered ? header('In-Reply-To', answered) + header('References', ids.join(' ')) : '';
}

async function sign(content: string, signingKeys: openpgp.PrivateKey, nowMs: number): Promise<string> {
  const message = await openpgp.createMessage({ binary: utf8ToBytes(content) });
  const armoredSignature = await openpgp.sign({
    message,
    signingKeys,
    detached: true,
    date: new Date(nowMs),
  });
  const hash = (await openpgp.readSignature({ armoredSignature })).packets[0]?.hashAlgorithm;
  const [hashName = ''] = Object.entries(openpgp.enums.hash).find(([, value]) => value === hash) ?? [];
  return signedEntity(content, armoredSignature, hashName.replace('_', '-'));
}

/** The combined form of RFC 3156, 6.2. It isn't compressed, so its size says no more than its length. */
async function encrypt(
  content: string,
  own: openpgp.PrivateKey,
  recipientKeys: ReadonlyMap<string, string>,
  { to, cc }: Letter,
  nowMs: number,
): Promise<string> {
  const keys = new Map<string, openpgp.Key>([[own.getFingerprint(), own]]);
  for (const [address, armored] of recipientKeys) {
    const key = await parseKey(armored);
    await checkEncryptable(key, address);
    keys.set(key.getFingerprint(), key);
  }
  const named = new Set([...to, ...cc].map(({ address }) => address));
  const armored = await openpgp.encrypt({
    message: await openpgp.createMessage({ binary: utf8ToBytes(content) }),
    encryptionKeys: [...keys.values()],
    signingKeys: own,
    // A key's id would give a blind recipient away.
    wildcard: [...recipientKeys.keys()].some((address) => !named.has(address)),
    date: new Date(nowMs),
  });
  return encryptedEntity(armored);
}
