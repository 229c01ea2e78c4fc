/** What reading one phone number or mail address can come to. */

/** Why an entry can't be looked up, as words for the user. */
export const PROBLEMS = {
  'not-a-number': 'not a phone number',
  'too-short': 'too short: a service number, or the area code is missing',
  'too-long': 'too long for a phone number',
  'no-such-country': 'no country has this calling code',
  'no-such-number': 'no such number in its country',
  'not-in-region': 'not a number in the chosen region; a foreign one needs + and its country code',
  'no-region': 'no country code, and no region was chosen',
  ambiguous: 'could be a local or a foreign number; write it with + and its country code',
  unheaded: 'could be a phone number; if it is, head its column "Phone"',
  rounded: 'a spreadsheet has lost its digits; format the column as text and enter it again',
  'not-an-address': 'not a mail address',
  exchange: 'an internal Exchange address, not a mail address',
} as const;

export type Problem = keyof typeof PROBLEMS;

/**
 * An `identifier` is a number in E.164 or a lower-case mail address, the same for every way to write it.
 * `dialled` is the number's own E.164, where that is another.
 */
export type Reading =
  | { readonly identifier: string; readonly dialled?: string; readonly problem?: undefined }
  | { readonly identifier?: undefined; readonly dialled?: undefined; readonly problem: Problem };
