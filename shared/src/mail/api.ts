/** What the page and the coordinator say to each other about mail: paths, shapes and limits. `client.ts` speaks it. */
import { utf8ToBytes } from '@noble/hashes/utils.js';
import { ByteReader, FormatError, pack, u8 } from '../bytes.ts';
import { MAX_MAIL_BYTES } from './mime/limits.ts';

export const MAIL_API_VERSION = 1;

export const MAIL_PATHS = {
  account: '/v1/mail/account',
  claim: '/v1/mail/claim',
  key: '/v1/mail/key',
  list: '/v1/mail/list',
  fetch: '/v1/mail/fetch',
  send: '/v1/mail/send',
  keep: '/v1/mail/keep',
  remove: '/v1/mail/remove',
} as const;

export const MAX_RECIPIENTS = 50;
/** In one account, sent copies included. */
export const MAX_MAILS = 50_000;
/** Entries in one page of the list, and ids in one removal. */
export const MAIL_PAGE_ENTRIES = 1000;

export const MAIL_ID = /^[\w.-]{1,64}$/;

export interface MailAccount {
  readonly version: number;
  /** What follows the `@` in this server's addresses. */
  readonly domain: string;
  /** Whether mail can be sent to, and received from, other domains. */
  readonly sendsOutside: boolean;
  readonly receivesOutside: boolean;
  /** Null until one is claimed, and so is the fingerprint. */
  readonly address: string | null;
  /** Of the published key, in small hex. */
  readonly fingerprint: string | null;
  readonly usedBytes: number;
  readonly quotaBytes: number;
}

export const MAIL_SOURCES = ['local', 'outside', 'sent'] as const;
/** `local` is from a user of this server, whose From was checked. `sent` is the user's own copy. */
export type MailSource = (typeof MAIL_SOURCES)[number];

/** The server keeps these beside the message and never reads them from it, so no sender can set them. */
export interface MailEntry {
  readonly id: string;
  readonly source: MailSource;
  /** It came in the clear. What decrypts is then the whole original message, headers and all, byte for byte. */
  readonly encryptedOnArrival: boolean;
  readonly bytes: number;
  readonly receivedMs: number;
}

export interface MailPage {
  /** Oldest first. */
  readonly entries: readonly MailEntry[];
  /** The `after` of the next page, or null on the last. */
  readonly next: string | null;
}

export const DELIVERY_OUTCOMES = [
  'delivered',
  'relayed',
  'unknown-recipient',
  'mailbox-full',
  'no-relay',
  'refused',
  'try-later',
] as const;
/** Only `delivered` (to a user of this server) and `relayed` (to the operator's relay) are successes. */
export type DeliveryOutcome = (typeof DELIVERY_OUTCOMES)[number];

export interface Delivery {
  readonly address: string;
  readonly outcome: DeliveryOutcome;
}

/** Why a request was refused. The page shows these sentences, and never the server's. */
export const MAIL_PROBLEMS = {
  'bad-name':
    'An address can have small letters and digits, with single dots, hyphens or underscores between.',
  'name-taken': 'That address is taken. Choose another.',
  'has-address': 'You already have an address on this server, and it can’t be changed.',
  'no-address': 'Choose a mail address first.',
  'bad-key': 'That key can’t receive mail. It may have expired, been revoked, or be for signing only.',
  'bad-recipient': 'One of the addresses is not a mail address.',
  'too-many-recipients': `A mail can go to at most ${MAX_RECIPIENTS} people.`,
  'wrong-sender': 'This mail is not from your own address.',
  'bad-mail': 'This mail’s headers are malformed.',
  'too-large': `A mail can be at most ${MAX_MAIL_BYTES / 2 ** 20} MiB once encrypted. Send fewer or smaller attachments.`,
  'too-complex': 'This mail has too many parts, or parts nested too deeply.',
  'send-quota': 'You have sent as much mail as this server allows in a day. Try again tomorrow.',
  'mailbox-full': 'Your mailbox is full. Delete some mail.',
  'not-found': 'That mail is no longer on the server.',
  'not-allowed':
    'The server did not accept your account. Check this device’s clock, and that you are online.',
  version: 'This page and the server have different versions of mail. Reload the page.',
  unavailable: 'The server can’t handle mail just now. Try again in a moment.',
} as const;
export type MailProblem = keyof typeof MAIL_PROBLEMS;

/** The body of a `send`. */
export interface Submission {
  /** Bare addresses. They, and not the headers, decide who gets it. */
  readonly recipients: readonly string[];
  /** RFC 5322, with CRLF line ends. */
  readonly message: Uint8Array;
}

export function encodeSubmission({ recipients, message }: Submission): Uint8Array<ArrayBuffer> {
  const addresses = recipients.map(utf8ToBytes).flatMap((address) => [u8(address.length), address]);
  return pack([u8(MAIL_API_VERSION), u8(recipients.length), ...addresses, message]);
}

export function decodeSubmission(bytes: Uint8Array): Submission {
  const input = new ByteReader(bytes);
  const version = input.u8();
  if (version !== MAIL_API_VERSION)
    throw new FormatError(`a submission has version ${version}, expected ${MAIL_API_VERSION}`);
  const recipients = Array.from({ length: input.u8() }, () =>
    String.fromCharCode(...input.bytes(input.u8())),
  );
  return { recipients, message: input.rest() };
}
