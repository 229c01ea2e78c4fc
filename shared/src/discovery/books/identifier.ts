/**
 * Identifiers: the one spelling of a phone number or mail address under which it is both registered and looked up.
 * Changing a spelling hides everyone who registered under the old one.
 */
import { getCountries, isSupportedCountry } from 'libphonenumber-js/max';
import { Refusal } from '../../errors.ts';
import { readMail } from './mail.ts';
import { type Region, readPhone } from './phone.ts';
import { PROBLEMS, type Reading } from './problems.ts';

export type { Region } from './phone.ts';
export { PROBLEMS, type Problem, type Reading } from './problems.ts';

export type IdentifierKind = 'phone' | 'mail';

/** The longest text that is read as one number or address, with its label. */
export const MAX_WRITTEN_LENGTH = 500;

export const kindOf = (identifier: string): IdentifierKind => (/[@＠]/.test(identifier) ? 'mail' : 'phone');

/** `expected` only chooses the words for what is neither a number nor an address. */
export function readIdentifier(
  written: string,
  region?: Region,
  expected: IdentifierKind = 'phone',
): Reading {
  const kind = kindOf(written);
  if (written.length > MAX_WRITTEN_LENGTH)
    return { problem: kind === 'mail' || expected === 'mail' ? 'not-an-address' : 'too-long' };
  if (kind === 'mail') return readMail(written);
  const phone = readPhone(written, region);
  return phone.problem && expected === 'mail' ? readMail(written) : phone;
}

/** For what the user has typed. It throws a `Refusal` that says what is wrong. */
export function checkedIdentifier(typed: string, region?: Region): string {
  if (!typed.trim()) throw new Refusal('Type a phone number or a mail address first.');
  const { identifier, problem } = readIdentifier(typed, region, /\p{Nd}/u.test(typed) ? 'phone' : 'mail');
  if (problem) throw new Refusal(`That can’t be used (${PROBLEMS[problem]}).`);
  return identifier;
}

/** Whether the text is already in its one spelling. */
export const isIdentifier = (text: string): boolean => readIdentifier(text).identifier === text;

export const allRegions = (): Region[] => getCountries();

/** Takes two letters in either case, and UK for GB. */
export function regionOf(code: string): Region | undefined {
  const letters = code.trim().toUpperCase().replace(/^UK$/, 'GB');
  return isSupportedCountry(letters) ? letters : undefined;
}
