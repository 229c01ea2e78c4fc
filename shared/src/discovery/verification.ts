/** How a user proves a phone number or mail address with a code: the routes, their JSON and their limits. */

export const VERIFICATION_VERSION = 1;

/** Each takes a ticket for `discovery`. `state` is a GET, and the others answer with the state after them. */
export const VERIFICATION_PATHS = {
  state: '/v1/discovery/verification',
  send: '/v1/discovery/verification/send',
  confirm: '/v1/discovery/verification/confirm',
  remove: '/v1/discovery/verification/remove',
} as const;

export const CODE_DIGITS = 8;
export const CODE_MINUTES = 15;
export const MAX_TRIES_PER_CODE = 5;
/** Within any 24 hours. */
export const MAX_CODES_PER_ACCOUNT = 10;
export const MAX_CODES_PER_IDENTIFIER = 5;
/** Between two codes that one account asks for one identifier. */
export const RESEND_SECONDS = 60;

export interface VerificationState {
  readonly version: typeof VERIFICATION_VERSION;
  /** What this server can send a code to. */
  readonly kinds: readonly ('phone' | 'mail')[];
  /** What the account can be found by. */
  readonly listed: readonly { readonly identifier: string; readonly source: 'verified' | 'imported' }[];
}

export interface Confirmation {
  readonly identifier: string;
  readonly code: string;
  /** Without it, the account gets its lookups and stays out of the directory. */
  readonly findable: boolean;
}

/** A refusal's body is `{ problem }`. Each has its status, and a sentence for the user. */
export const VERIFICATION_PROBLEMS = {
  malformed: [400, 'The server reads that number or address differently. Reload the page, and try again.'],
  'no-texts': [501, 'This server can’t send text messages. Use a mail address.'],
  'no-mail': [501, 'This server can’t send mail. Use a phone number.'],
  'not-accepted': [
    422,
    'This server sends no codes to that country or mail domain. Use another number or address.',
  ],
  undeliverable: [422, 'A code can’t be delivered there. Check what you typed.'],
  'not-sent': [503, 'The server couldn’t send the code just now. Try again in a few minutes.'],
  unsure: [504, 'The code may not have been sent. If none comes in a minute, ask for another.'],
  'too-soon': [429, 'A code has just been sent. Wait a minute before you ask for another.'],
  'too-many-codes': [429, 'Too many codes have been asked for today. Try again tomorrow.'],
  'wrong-code': [422, 'That code is wrong. Use the newest one that you were sent.'],
  'no-code': [410, 'That code has expired, or was mistyped too often. Ask for a new one.'],
  'too-many-listed': [409, 'You can’t be found by any more numbers or addresses. Remove one first.'],
  full: [409, 'This server’s directory is full. Tell whoever runs it.'],
} as const;

export type VerificationProblem = keyof typeof VERIFICATION_PROBLEMS;
