/** What the mail screen says about people, keys and protection. */
import { tidyName } from '@sotto/shared/contacts/names';
import type { FilterObstacle } from '@sotto/shared/mail/filter/api';
import type { MailAddress } from '@sotto/shared/mail/mime/parse';
import type { KeySource, ShownMail, SignatureView } from '../../mail/types.ts';
import { isolate } from '../format.ts';

export const WHO_WRITES_TO_WHOM =
  'Unlike calls and messages, mail shows your provider who writes to whom, when, and how much.';

export const KEY_SOURCES: Readonly<Record<KeySource, string>> = {
  provider: 'From your provider',
  file: 'From a file',
  mail: 'From a mail',
};

export const FILTER_OBSTACLES: Readonly<Record<FilterObstacle, string>> = {
  'no-model': 'The spam filter is not available just now.',
  quota: 'Today’s spam checks are used up. The rest of your mail is checked later.',
  version: 'The spam filter needs a newer page. Reload it.',
  connection: 'The spam filter can’t be reached. New mail is checked later.',
};

const MAX_LINE_LENGTH = 300;

/** A header may be very long, and tidying isn't quick. */
export function tidyLine(text: string): string {
  return tidyName(text.slice(0, MAX_LINE_LENGTH));
}

/** A name is the sender's own claim. One that looks like an address is never shown in place of the true one. */
export function shortName(person: MailAddress | undefined): string {
  const name = tidyLine(person?.name ?? '');
  return (name.includes('@') ? '' : name) || tidyLine(person?.address ?? '') || 'Unknown sender';
}

export function fullName(person: MailAddress): string {
  const [name, address] = [shortName(person), tidyLine(person.address)];
  return name === address || !address ? isolate(name) : `${isolate(name)} <${isolate(address)}>`;
}

export function subjectOf({ subject, problem }: Pick<ShownMail, 'subject' | 'problem'>): string {
  return problem ? 'Can’t be read' : tidyLine(subject) || 'No subject';
}

/** In fours, as GnuPG prints it. */
export function formatFingerprint(hex: string): string {
  return hex.toUpperCase().replace(/.{4}(?!$)/g, '$& ');
}

export interface Finding {
  readonly tone: 'good' | 'plain' | 'warning' | 'problem';
  readonly title: string;
  readonly text: string;
}

export function encryptionFinding({ encryption }: ShownMail, sent: boolean): Finding {
  if (encryption === 'end-to-end')
    return {
      tone: 'good',
      title: 'Encrypted',
      text: 'It was encrypted to your key before it reached you. Only a good signature shows who did that.',
    };
  if (sent)
    return { tone: 'warning', title: 'Sent unencrypted', text: 'The providers on its way could read it.' };
  const kept =
    encryption === 'on-arrival' ? 'Yours then encrypted it to you.' : 'Yours stores it as it came.';
  return {
    tone: 'warning',
    title: 'Arrived unencrypted',
    text: `The providers on its way could read it. ${kept}`,
  };
}

export function signatureFinding({ signature, from, headersProtected }: ShownMail): Finding {
  const covered = headersProtected
    ? 'Nothing in it has been changed.'
    : 'The signature covers what it says, but not its subject or recipients.';
  const findings: Record<SignatureView, Finding> = {
    good: { tone: 'good', title: `Signed by ${isolate(from?.address ?? '')}`, text: covered },
    'former-key': {
      tone: 'warning',
      title: 'Signed with an earlier key',
      text: `You have since replaced that key. ${covered}`,
    },
    'unaccepted-key': {
      tone: 'warning',
      title: 'Signed with a key that you haven’t accepted',
      text: 'Anyone can make a key under any name.',
    },
    'unknown-key': {
      tone: 'warning',
      title: 'Signed with an unknown key',
      text: 'It isn’t a key that you hold for the sender, so it proves nothing.',
    },
    invalid: {
      tone: 'problem',
      title: 'Bad signature',
      text: 'It was changed after signing, or the key is revoked or too weak. Don’t rely on it.',
    },
    none: { tone: 'plain', title: 'Not signed', text: 'Anyone could have written it.' },
  };
  return findings[signature];
}
