/** What the reader of each file format hands on: people, with their numbers and addresses as they were written. */
import type { IdentifierKind } from './identifier.ts';

export interface Field {
  readonly text: string;
  /** What the file says it is. */
  readonly kind: IdentifierKind;
  /** Counted from 1. */
  readonly line: number;
  /** It only looks like a number or an address, so it is no loss if it isn't one. */
  readonly doubtful?: boolean;
  /** It may as well be a customer's number, so at most it is reported. */
  readonly unheaded?: boolean;
}

export interface Person {
  readonly name: string;
  readonly fields: readonly Field[];
  /** A calling code or a region's letters, where the file keeps that apart from the numbers. */
  readonly country?: string | undefined;
  /** Likewise an area code. */
  readonly area?: string | undefined;
  /** The start of an account's key, or an @handle. */
  readonly account?: string | undefined;
}

export type Visitor = (person: Person) => void;

const EAST_ASIAN = /^[\p{scx=Han}\p{scx=Hangul}\p{scx=Hiragana}\p{scx=Katakana}\s]*$/u;

/** Chinese, Japanese and Korean names start with the family's. */
export function joinName(given = '', middle = '', family = ''): string {
  const parts = EAST_ASIAN.test(given + family) ? [family, middle, given] : [given, middle, family];
  return parts.join(' ').trim();
}
