/** The names that people give themselves and their contacts. */
import { Refusal } from '../errors.ts';

export const MAX_NAME_LENGTH = 40;

/** Control characters, and the direction overrides with which one name could pass for another. */
const UNSAFE = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

const VISIBLE = /[^\s\p{Default_Ignorable_Code_Point}]/u;

/** One line of plain text. It is empty if nothing of it would show. */
export function tidyName(text: string): string {
  const name = text.replace(/\s/g, ' ').replace(UNSAFE, '').replace(/ +/g, ' ').trim().normalize('NFC');
  return VISIBLE.test(name) ? name : '';
}

export function checkedName(text: string): string {
  const name = tidyName(text);
  if (!name) throw new Refusal('Type a name first.');
  const { length } = [...name];
  if (length > MAX_NAME_LENGTH) {
    throw new Refusal(`That name has ${length} characters. Shorten it to ${MAX_NAME_LENGTH} or fewer.`);
  }
  return name;
}

/** A name that somebody else has chosen. It is cut to fit, since they can't be asked to. */
export function claimedName(text: string): string {
  return [...tidyName(text)].slice(0, MAX_NAME_LENGTH).join('') || 'Unnamed';
}
