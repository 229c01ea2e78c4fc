/** The corpus as examples: spam against ham, and its mailing lists as topics. */
import { createHash } from 'node:crypto';
import { featuresOf } from '@sotto/shared/mail/features';
import { headerOf, type ParsedMail } from '@sotto/shared/mail/mime/parse';
import type { CorpusMail } from './corpus.ts';
import { Examples, isHeld } from './examples.ts';
import { HAM, SPAM } from './train.ts';

/** A smaller list is no topic. */
const MIN_LIST_MAILS = 30;
/** A line that so many mails have is a footer or a signature. */
const BOILERPLATE_MAILS = 5;

export function addCorpusSpam(corpus: readonly CorpusMail[], examples = new Examples()): Examples {
  for (const { mail, spam, held } of corpus) examples.add(featuresOf(mail), spam ? SPAM : HAM, held);
  return examples;
}

function listOf(mail: ParsedMail): string | undefined {
  const [, id] = /<([\w-]+)\./.exec(headerOf(mail, 'list-id') ?? '') ?? [];
  return id ?? /^\w+ ([\w-]+?)(?:-help)?@/.exec(headerOf(mail, 'mailing-list') ?? '')?.[1];
}

const linesOf = ({ text }: ParsedMail): string[] =>
  text.split('\n').map((line) => line.replace(/^[>|\s]+/, '').trim());

/**
 * Each mail keeps only its subject and its own words. Whatever the list added would give the answer away: headers,
 * the subject's tags, footers, and any line with a list's address. Whole threads are held out, since replies quote.
 */
export function corpusLists(corpus: readonly CorpusMail[]): { names: string[]; examples: Examples } {
  const posts = corpus.flatMap(({ mail, spam }) => {
    const list = spam ? undefined : listOf(mail);
    return list ? [{ mail, list }] : [];
  });
  const sizes = tally(posts.map(({ list }) => list));
  const names = [...sizes].flatMap(([list, size]) => (size >= MIN_LIST_MAILS ? [list] : [])).sort();
  const repeats = tally(posts.flatMap(({ mail }) => [...new Set(linesOf(mail))]));
  const anyName = names.join('|');
  const givesAway = new RegExp(`(${anyName})[\\w-]*@|\\[(${anyName})\\]|listinfo|unsubscribe`, 'i');

  const examples = new Examples();
  for (const { mail, list } of posts) {
    if (!names.includes(list)) continue;
    const subject = mail.subject.replace(/\[[^\]]*\]|\b(re|fwd?):/gi, '').trim();
    const own = linesOf(mail).filter(
      (line) => (repeats.get(line) ?? 0) < BOILERPLATE_MAILS && !givesAway.test(line),
    );
    const thread = createHash('sha256').update(subject.toLowerCase().replace(/\W/g, '')).digest('hex');
    examples.add(
      featuresOf({ subject, text: own.join('\n'), attachments: [] }),
      names.indexOf(list),
      isHeld(thread),
    );
  }
  return { names, examples };
}

function tally(texts: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return counts;
}
