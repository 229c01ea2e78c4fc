/** How large and how tangled a mail may be. The server and the page refuse the same mail, with the same words. */
import { Refusal } from '../../errors.ts';

export const MIB = 1024 * 1024;

/** A mail as it is sent or received, and what an encrypted one may unpack to. */
export const MAX_MAIL_BYTES = 25 * MIB;
/** A mail as it is stored: encrypting it on arrival adds a little over a third. */
export const MAX_STORED_MAIL_BYTES = 36 * MIB;
/** The files of one mail that is written here. Base64 is applied to them twice. */
export const MAX_ATTACHMENT_BYTES = 12 * MIB;
export const MAX_ATTACHMENTS = 100;
/** Parts within parts. */
export const MAX_MIME_DEPTH = 20;
export const MAX_MIME_PARTS = 500;
/** The headers of all parts together. A line counts for at least 64 bytes. */
export const MAX_HEADER_BYTES = 512 * 1024;
/** The parser pays by the line, so a mail of nothing but line ends would be slow within the size limit. */
export const MAX_MAIL_LINES = 1_000_000;

export type MailLimit = 'size' | 'depth' | 'parts' | 'headers' | 'lines';

const EXCESS: Record<MailLimit, string> = {
  size: `is larger than ${MAX_MAIL_BYTES / MIB} MiB`,
  depth: `has parts nested more than ${MAX_MIME_DEPTH} deep`,
  parts: `has more than ${MAX_MIME_PARTS} parts`,
  headers: `has more than ${MAX_HEADER_BYTES / 1024} KiB of headers`,
  lines: `has more than ${MAX_MAIL_LINES.toLocaleString('en')} lines`,
};

/** A mail that is past one of the limits. The message holds nothing from the mail. */
export class MailLimitError extends Refusal {
  constructor(readonly limit: MailLimit) {
    super(`This mail ${EXCESS[limit]}, which is more than Sotto takes.`);
  }
}

/** The checks that need no parsing. */
export function checkMailSize(raw: Uint8Array, maxBytes = MAX_MAIL_BYTES): void {
  if (raw.length > maxBytes) throw new MailLimitError('size');
  let lines = 0;
  for (let at = raw.indexOf(0x0a); at >= 0; at = raw.indexOf(0x0a, at + 1)) {
    if (++lines > MAX_MAIL_LINES) throw new MailLimitError('lines');
  }
}

export function checkAttachments(sizes: readonly number[]): void {
  if (sizes.length > MAX_ATTACHMENTS) throw new Refusal(`A mail can carry ${MAX_ATTACHMENTS} files.`);
  if (sizes.reduce((sum, size) => sum + size, 0) > MAX_ATTACHMENT_BYTES)
    throw new Refusal(
      `A mail’s files can have ${MAX_ATTACHMENT_BYTES / MIB} MB together. Choose smaller ones.`,
    );
}
