/**
 * From a parsed mail to the counts of its hashed features, which is all that a classifier sees. Training and the
 * browser must agree to the bit, so any change here needs a new `MODEL_VERSION`. The time is linear in the text.
 */

import { scatter } from '../scatter.ts';
import { type Features, MAX_MAIL_FEATURES } from './filter/model.ts';
import type { ParsedMail } from './mime/parse.ts';

/** Of each of the text and the HTML. What follows is not looked at. */
export const MAX_FEATURE_TEXT_LENGTH = 200_000;

const MAX_HEADER_LENGTH = 1000;
const MAX_ATTACHMENTS = 100;
/** Longer runs are encoded data, and count only by their length. */
const MAX_WORD_LENGTH = 24;

export type MailText = Pick<ParsedMail, 'subject' | 'from' | 'text' | 'html' | 'attachments'>;

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}`;
/** A run of a script without spaces, or a word, or one of the marks that say something by themselves. */
const TOKEN = new RegExp(
  String.raw`([${UNSPACED}]+)|((?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}])+)|[\p{Sc}\p{Extended_Pictographic}%]|!{1,3}|^>`,
  'gmu',
);
/** Characters that show nothing, which spam puts inside its words. */
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
/** Normalising sorts each run of combining marks, in a time that grows with the square of its length. */
const LONG_MARKS = /([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+/gu;

const plain = (text: string): string =>
  text.replace(INVISIBLE, '').replace(LONG_MARKS, '$1').normalize('NFKC');

/** FNV-1a over UTF-16 code units, with MurmurHash3's finaliser. */
export function featureOf(token: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < token.length; at++) hash = Math.imul(hash ^ token.charCodeAt(at), 0x01000193);
  return scatter(hash);
}

/** Scripts without spaces give each character and each pair of neighbours, which needs no dictionary. */
function tokenise(text: string, emit: (token: string) => void): void {
  for (const [token, unspaced, word] of plain(text).matchAll(TOKEN)) {
    if (unspaced !== undefined) {
      let previous = '';
      for (const character of unspaced) {
        emit(character);
        if (previous) emit(previous + character);
        previous = character;
      }
    } else if (word === undefined) emit(token);
    else if (word.length > MAX_WORD_LENGTH) emit(`long ${32 - Math.clz32(word.length)}`);
    else {
      const small = word.toLowerCase();
      emit(small);
      if (word.length > 2 && word !== small && word === word.toUpperCase()) emit(`capitals ${small}`);
    }
  }
}

/** The insides of the tags. The words between them are in the mail's text already. */
function markupOf(html: string): string {
  return Array.from(html.matchAll(/<([^<>]*)>/g), ([, inside]) => inside).join(' ');
}

/** Once, a few times, or often. */
const levelOf = (count: number): number => (count === 1 ? 1 : count < 4 ? 2 : 3);

/** For encrypted mail, give it only what was decrypted: the provider can change the outer headers at will. */
export function featuresOf({ subject, from, text, html = '', attachments }: MailText): Features {
  const counts = new Map<number, number>();
  const add = (place: string, source: string, maxLength = MAX_HEADER_LENGTH): void =>
    tokenise(source.slice(0, maxLength), (token) => {
      const hash = featureOf(place + token);
      const count = counts.get(hash) ?? 0;
      if (count > 0 || counts.size < MAX_MAIL_FEATURES) counts.set(hash, count + 1);
    });
  add('subject:', subject);
  add('', subject);
  if (from) add('from:', `${from.address} ${from.name}`);
  add('', text, MAX_FEATURE_TEXT_LENGTH);
  add('markup:', markupOf(html.slice(0, MAX_FEATURE_TEXT_LENGTH)), MAX_FEATURE_TEXT_LENGTH);
  for (const { name, type } of attachments.slice(0, MAX_ATTACHMENTS)) add('attachment:', `${type} ${name}`);
  const hashes = Uint32Array.from(counts.keys()).sort();
  return { hashes, counts: Uint8Array.from(hashes, (hash) => levelOf(counts.get(hash) as number)) };
}
