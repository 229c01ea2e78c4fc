/** Reads the recipients that a user types or pastes, and writes them back the same way. */
import { addressParser } from 'postal-mime';
import { Refusal } from '../../errors.ts';
import { parseAddress } from '../address.ts';
import { type MailAddress, mailboxes } from './parse.ts';

export function isAddress(text: string): boolean {
  return parseAddress(text) !== undefined;
}

/** Commas, semicolons and line ends separate, and so do spaces between bare addresses. */
export function readRecipients(typed: string): MailAddress[] {
  const separated = typed
    .replace(/\bmailto:/gi, '')
    .replace(
      /"(?:\\.|[^"\\])*"|(?<=@[\w.-]{1,253}>)\s*(?![\s(])|(?<=@[\w.-]{1,253})\s+(?![\s<(])|[\r\n]/g,
      (found) => (found.startsWith('"') ? found : ','),
    );
  return mailboxes(addressParser(separated)).map((recipient) => {
    if (isAddress(recipient.address)) return recipient;
    throw new Refusal(
      `“${recipient.address || recipient.name}” isn’t a mail address that Sotto can use. Write it like name@example.org, without accents.`,
    );
  });
}

export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

/** As `readRecipients` takes them. */
export function writeRecipients(recipients: readonly MailAddress[]): string {
  return recipients
    .map(({ name, address }) => {
      if (!name) return address;
      return `${/^[\p{L}\p{M}\p{N} '-]+$/u.test(name) ? name : quoted(name)} <${address}>`;
    })
    .join(', ');
}
