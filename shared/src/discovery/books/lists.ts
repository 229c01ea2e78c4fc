/** Splits a field that holds several numbers or addresses. */
import { MAX_WRITTEN_LENGTH, type Region, readIdentifier } from './identifier.ts';
import { MIN_PHONE_DIGITS } from './phone.ts';

/** Google joins values with three colons. */
const ALWAYS = /:::|[\n\r|]/;
const BETWEEN_NUMBERS = /[,;、，；]|\s(?:or|and|ou|oder|o|y|или|&)\s/i;
/** These also occur within a number. */
const PERHAPS = [/\s(?=\+)/, /\s\/\s/, /\//, /\s-\s/, /\s+/];

/** An address or a number, among other words. */
const AMONG_WORDS = /[^\s@,;:/<>()]+@[^\s@,;:/<>()]+|[+(]{0,2}\d[\d ().-]{5,}\d/g;

const isLong = (piece: string): boolean => piece.replace(/\P{Nd}/gu, '').length >= MIN_PHONE_DIGITS;
const filled = (pieces: string[]): string[] => pieces.map((piece) => piece.trim()).filter(Boolean);

function addressesIn(text: string): string[] {
  if (text.indexOf('@') === text.lastIndexOf('@') || /^[^<]*<[^<>]*>$/.test(text)) return [text];
  // The pieces without an at sign are parts of names, as in `Doe, Ann <ann@example.org>`.
  const pieces = text.split(/[\s,;]+/).filter((piece) => piece.includes('@'));
  return pieces.length > 1 ? pieces : [text];
}

function numbersIn(text: string, region: Region | undefined): string[] {
  if (text.length < 2 * MIN_PHONE_DIGITS) return [text];
  // After two commas, or before a hash, come the tones for a conference or a mailbox.
  const listed = /,,|#|^\s*tel:/i.test(text) ? [] : filled(text.split(BETWEEN_NUMBERS));
  if (listed.length > 1 && listed.every(isLong)) return listed;
  const pieces = PERHAPS.map((mark) => filled(text.split(mark))).find(
    (all) => all.length > 1 && all.every(isLong),
  );
  return pieces && readIdentifier(text, region).problem ? pieces : [text];
}

/** As in `M: 07400 123456 H: 020 7946 0018`. If any piece is unusable, the whole is left to be reported. */
function amongWords(text: string, region: Region | undefined): string[] {
  const pieces = (text.length <= MAX_WRITTEN_LENGTH && text.match(AMONG_WORDS)) || [];
  const usable = (piece: string): boolean => !readIdentifier(piece, region).problem;
  return pieces.length > 1 && !usable(text) && pieces.every(usable) ? [...pieces] : [text];
}

export function valuesIn(field: string, region: Region | undefined): string[] {
  return filled(field.split(ALWAYS))
    .flatMap((text) => amongWords(text, region))
    .flatMap((text) => (text.includes('@') ? addressesIn(text) : numbersIn(text, region)));
}
