/** Turns the bytes of a mail into decoded headers, text and files, within the limits. It knows nothing of OpenPGP. */
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js';
import PostalMime, { type Address, type Attachment, type Email } from 'postal-mime';
import { withMendedHead, withMendedParts, withWesternSigns } from './charsets.ts';
import { splitEntity, tidied, withHeader } from './entity.ts';
import {
  checkMailSize,
  MAX_HEADER_BYTES,
  MAX_MAIL_BYTES,
  MAX_MIME_DEPTH,
  MAX_MIME_PARTS,
  type MailLimit,
  MailLimitError,
} from './limits.ts';

export interface MailAddress {
  /** Empty if there is none. */
  name: string;
  /** In lower case. */
  address: string;
}

export interface MailHeader {
  /** In lower case. */
  name: string;
  /** Unfolded. Encoded words are left as they are. */
  value: string;
}

export interface MailAttachment {
  /** Empty if the sender gave none. */
  name: string;
  type: string;
  /** What a `cid:` address in the HTML calls it. */
  contentId?: string;
  content: Uint8Array;
}

export interface ParsedMail {
  /** The top-level headers, in order. */
  headers: MailHeader[];
  from?: MailAddress;
  to: MailAddress[];
  cc: MailAddress[];
  replyTo: MailAddress[];
  subject: string;
  /** The sender's claim, in milliseconds since the epoch. */
  date?: number;
  /** With its angle brackets, like each of `references`. */
  messageId?: string;
  references: string[];
  /** The body, with `\n` line ends. For mail that has only HTML, the words and link addresses in that. */
  text: string;
  /** As it was sent: not safe to show. */
  html?: string;
  attachments: MailAttachment[];
}

const LIMIT_OF_CODE: Record<string, MailLimit> = {
  EMAXNESTINGDEPTH: 'depth',
  EMAXPARTCOUNT: 'parts',
  EMAXHEADERSIZE: 'headers',
};

/** Throws `MailLimitError`: anything within the limits is read as well as it can be. */
export async function parseMail(raw: Uint8Array, maxBytes = MAX_MAIL_BYTES): Promise<ParsedMail> {
  const entity = tidied(raw);
  checkMailSize(entity, maxBytes);
  let email = await parseWithinLimits(withMendedHead(entity));
  if (email.attachments.some(({ filename }) => filename?.includes('\ufffd')))
    email = await parseWithinLimits(withMendedParts(entity));
  const date = Date.parse(email.date ?? '');
  const html = email.html && withWesternSigns(email.html);
  const text = email.text?.trim() || !html ? withWesternSigns(email.text ?? '') : await textOfHtml(html);
  return {
    headers: email.headers.map(({ key, value }) => ({ name: key.trim(), value: withWesternSigns(value) })),
    from: mailboxes(email.from && [email.from])[0],
    to: mailboxes(email.to),
    cc: mailboxes(email.cc),
    replyTo: mailboxes(email.replyTo),
    subject: withWesternSigns(email.subject ?? ''),
    date: Number.isNaN(date) ? undefined : date,
    messageId: messageIds(email.messageId)[0],
    references: messageIds(email.references ?? email.inReplyTo),
    text: text.replace(/\r\n?/g, '\n'),
    html,
    attachments: email.attachments.map(attachmentOf),
  };
}

/** Reads no further than the headers. */
export function parseHead(raw: Uint8Array): Promise<ParsedMail> {
  return parseMail(splitEntity(tidied(raw)).head);
}

/** The body of a part that has no parts, without its transfer encoding but still in its character set. */
export async function bodyBytesOf(entity: Uint8Array): Promise<Uint8Array> {
  const { attachments } = await parseMail(withHeader('Content-Disposition: attachment', entity));
  return attachments[0]?.content ?? new Uint8Array();
}

/** The first header of that name, which is given in lower case. */
export function headerOf(mail: Pick<ParsedMail, 'headers'>, name: string): string | undefined {
  return mail.headers.find((header) => header.name === name)?.value;
}

async function parseWithinLimits(raw: Uint8Array): Promise<Email> {
  try {
    return await PostalMime.parse(raw, {
      maxNestingDepth: MAX_MIME_DEPTH,
      maxPartCount: MAX_MIME_PARTS,
      maxHeadersSize: MAX_HEADER_BYTES,
      // A mail within a mail stays a file, so that its words never pass for the sender's.
      forceRfc822Attachments: true,
    });
  } catch (error) {
    const limit = LIMIT_OF_CODE[(error as { code?: string }).code ?? ''];
    throw limit ? new MailLimitError(limit) : error;
  }
}

/** The parser turns HTML into text only for a mail that also has a text part, so it is given one. */
async function textOfHtml(html: string): Promise<string> {
  const boundary = bytesToHex(randomBytes(16));
  const email = await PostalMime.parse(
    `Content-Type: multipart/mixed; boundary=${boundary}\n\n--${boundary}\n\n \n--${boundary}\n` +
      `Content-Type: text/html; charset=utf-8\n\n${html}\n--${boundary}--\n`,
  );
  return email.text?.trim() ?? '';
}

/** Groups are replaced by their members. */
export function mailboxes(addresses: Address[] = []): MailAddress[] {
  return addresses
    .flatMap((entry) => entry.group ?? [entry])
    .map(({ name, address = '' }) => ({ name: withWesternSigns(name), address: address.toLowerCase() }))
    .filter(({ name, address }) => name || address);
}

function messageIds(header = ''): string[] {
  return header.match(/<[!-;=?-~]{1,900}>/g) ?? [];
}

function attachmentOf({ filename, mimeType, contentId, content }: Attachment): MailAttachment {
  return {
    name: withWesternSigns(filename ?? ''),
    type: mimeType,
    contentId: contentId?.replace(/^<|>$/g, ''),
    content: content instanceof Uint8Array ? content : new Uint8Array(content as ArrayBuffer),
  };
}
