/**
 * All the work whose time depends on what a mail says: decrypting, parsing, checking and writing. It keeps nothing.
 * It runs in a thread of its own, so that the thread which talks to the server never waits for it.
 */
import { featuresOf } from '@sotto/shared/mail/features';
import { type Features, NO_FEATURES } from '@sotto/shared/mail/filter/model';
import { inertHtml } from '@sotto/shared/mail/mime/inert-html';
import { type MailAddress, parseMail } from '@sotto/shared/mail/mime/parse';
import { sealOnArrival } from '@sotto/shared/mail/pgp/arrival';
import {
  checkPublicKey,
  exportOwnKey,
  generateMailKey,
  importOwnKeys,
  mergeKeys,
  readPublicKeys,
} from '@sotto/shared/mail/pgp/keys';
import { decryptMail, type OpenedMail, readMail } from '@sotto/shared/mail/pgp/read';
import { writeMail } from '@sotto/shared/mail/pgp/write';
import { indexWords } from './search.ts';
import type { ShownMail, StoredMail, Summary } from './types.ts';

const PREVIEW_LENGTH = 140;
const MAX_LISTED_LENGTH = 300;
const LISTED_RECIPIENTS = 3;

export interface Digested {
  readonly summary: Summary;
  readonly words: string;
  readonly features: Features;
}

export type Presented = Omit<OpenedMail, 'plaintext'> & Pick<ShownMail, 'html'>;

function listed({ name, address }: MailAddress): MailAddress {
  return { name: name.slice(0, MAX_LISTED_LENGTH), address: address.slice(0, MAX_LISTED_LENGTH) };
}

async function digest({ raw, asSent }: StoredMail, privateKeys: readonly string[]): Promise<Digested> {
  const { mail, encryption, problem, plaintext } = await decryptMail(raw, privateKeys, asSent);
  const people = [...(mail.from ? [mail.from] : []), ...mail.to, ...mail.cc];
  const opening = mail.text.slice(0, 10 * PREVIEW_LENGTH).replace(/^>.*/gm, '');
  return {
    summary: {
      from: mail.from && listed(mail.from),
      to: mail.to.slice(0, LISTED_RECIPIENTS).map(listed),
      subject: mail.subject.slice(0, MAX_LISTED_LENGTH),
      preview: opening.replace(/\s+/g, ' ').trim().slice(0, PREVIEW_LENGTH),
      attachments: mail.attachments.length,
      encryption,
      problem,
    },
    words: indexWords([
      mail.subject,
      ...people.flatMap(({ name, address }) => [name, address]),
      ...mail.attachments.map(({ name }) => name),
      mail.text,
    ]),
    // Not from `mail`, which has headers from outside: the provider would vary those to disguise a replay.
    features: problem ? NO_FEATURES : await parseMail(plaintext).then(featuresOf, () => NO_FEATURES),
  };
}

/** `keys` are those that the user holds for `sender`. */
async function present(
  { raw, asSent }: StoredMail,
  privateKeys: readonly string[],
  sender: string | undefined,
  keys: readonly string[],
): Promise<Presented> {
  const keysOf = (address: string): readonly string[] => (address === sender ? keys : []);
  const { plaintext: _, ...opened } = await readMail(raw, { privateKeys, asSent, keysOf });
  return { ...opened, html: opened.mail.html === undefined ? undefined : inertHtml(opened.mail.html) };
}

export const desk = {
  digest,
  present,
  writeMail,
  sealOnArrival,
  generateMailKey,
  checkPublicKey,
  readPublicKeys,
  mergeKeys,
  importOwnKeys,
  exportOwnKey,
  /** Resolves once the libraries have loaded. */
  ready: async (): Promise<void> => undefined,
};

export type Desk = typeof desk;
