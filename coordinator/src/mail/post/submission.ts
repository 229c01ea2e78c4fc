/**
 * Checks a user's outgoing message before the server vouches for its sender. It takes only headers that every
 * reader will understand alike, since a relay or a recipient may parse more loosely than Sotto does.
 */
import type { MailProblem } from '@sotto/shared/mail/api';

/** Each would name another sender, or show the hidden recipients. */
const FORBIDDEN = /^(sender|bcc|return-path|resent-.*)$/;
const FIELD = /^([!-9;-~]+):(.*)$/s;
/** A line end of half its length could end the mail early at a relay, and what follows would be taken for commands. */
const STRAY_BYTE = /\r(?!\n)|(?<!\r)\n|\0/;
/** One mailbox: a bare address, or words and quoted strings and then an address in angle brackets. */
const MAILBOX = /^(?:([^\s"<>,;:()\\]+)|(?:"(?:[^"\\]|\\.)*"|[^"<>@,;:()\\])*<([^<>]+)>)$/;
const MAX_FROM_LENGTH = 4096;

export function checkSubmission(message: Uint8Array, address: string): MailProblem | undefined {
  const text = Buffer.from(message.buffer, message.byteOffset, message.length).toString('latin1');
  const end = text.indexOf('\r\n\r\n');
  if (end < 0 || STRAY_BYTE.test(text)) return 'bad-mail';
  const senders: string[] = [];
  for (const line of text.slice(0, end).split(/\r\n(?![ \t])/)) {
    const [, name, value = ''] = FIELD.exec(line) ?? [];
    if (name === undefined || FORBIDDEN.test(name.toLowerCase())) return 'bad-mail';
    if (name.toLowerCase() === 'from') senders.push(value.replaceAll('\r\n', '').trim());
  }
  const [from = ''] = senders;
  if (senders.length !== 1 || from.length > MAX_FROM_LENGTH) return 'wrong-sender';
  const [, bare, bracketed] = MAILBOX.exec(from) ?? [];
  return (bare ?? bracketed)?.toLowerCase() === address ? undefined : 'wrong-sender';
}
