/** The flags by which `sotto mail train` and `evaluate` are given labelled mail, and the reading of it. */
import { join } from 'node:path';
import { MAX_TOPIC_NAME_BYTES, MAX_TOPICS, type Model } from '@sotto/shared/mail/filter/model';
import { type Command, Option } from 'commander';
import { withSettings } from '../../commands/options.ts';
import { formatCount, plural } from '../../commands/output.ts';
import { messageOf, OperatorError } from '../../errors.ts';
import { loadCorpus } from './corpus.ts';
import { addCorpusSpam, corpusLists } from './corpus-labels.ts';
import { Examples } from './examples.ts';
import { namesIn } from './mailboxes.ts';
import { HAM, SPAM } from './train.ts';

export interface SourceFlags {
  readonly spam?: readonly string[];
  readonly ham?: readonly string[];
  readonly corpus?: true;
  readonly topics?: string;
  readonly corpusLists?: true;
  readonly corpusFile?: string;
  readonly json?: true;
}

export interface Labelled {
  /** What the labels stand for. */
  readonly names: readonly string[];
  readonly examples: Examples;
}

const OF_SPAM = ['spam', 'ham', 'corpus'];

export function withSources(command: Command): Command {
  return withSettings(command, ['data'])
    .option('--spam <path...>', 'spam: mail files, mbox files, Maildirs, or folders of them')
    .option('--ham <path...>', 'mail that is not spam, likewise')
    .option('--corpus', 'the public SpamAssassin corpus, which is fetched once')
    .addOption(new Option('--topics <folder>', 'an mbox or a folder in it for each topic').conflicts(OF_SPAM))
    .addOption(
      new Option('--corpus-lists', "the corpus's mailing lists as topics").conflicts([...OF_SPAM, 'topics']),
    )
    .option('--corpus-file <file>', "the corpus's archive, on a machine that can't fetch it")
    .option('--json', 'print JSON');
}

export function kindOf(
  { spam, ham, corpus, topics, corpusLists, corpusFile }: SourceFlags,
  command: Command,
): Model['kind'] {
  if (corpusFile && !corpus && !corpusLists)
    command.error('error: --corpus-file needs --corpus or --corpus-lists');
  if (topics || corpusLists) return 'topics';
  if (spam || ham || corpus) return 'spam';
  return command.error('error: name the mail, by --corpus, --spam and --ham, --topics or --corpus-lists');
}

async function addMailbox(examples: Examples, path: string, label: number): Promise<void> {
  const read = await examples.addMailbox(path, label);
  if (read === 0)
    throw new OperatorError(`${path} holds no mail that can be used${omissionsOf(examples, '. ')}`);
  console.error(`Read ${plural(read, 'mail')} from ${path}`);
}

function omissionsOf({ omitted }: Examples, before = ''): string {
  const counts = [...omitted].map(([why, count]) => `${formatCount(count)} ${why}`);
  return counts.length > 0 ? `${before}Left out: ${counts.join(', ')}` : '';
}

async function readTopics(folder: string): Promise<Labelled> {
  const entries = await namesIn(folder).catch((error: unknown) => {
    throw new OperatorError(`can't read --topics, which must be a folder: ${messageOf(error)}`);
  });
  if (entries.includes('cur') && entries.every((entry) => entry === 'cur' || entry === 'new'))
    throw new OperatorError(
      `${folder} is one Maildir. --topics takes a folder with a mailbox for each topic`,
    );
  const names: string[] = [];
  const examples = new Examples();
  for (const entry of entries) {
    const name = entry.replace(/(\.mbox)?(\.gz)?$/i, '').normalize('NFC');
    const label = names.includes(name) ? names.indexOf(name) : names.length;
    // Mail programs keep an index beside each mbox, and people a note.
    if ((await examples.addMailbox(join(folder, entry), label)) === 0) {
      console.error(`${join(folder, entry)} holds no mail that can be used, and is no topic`);
      continue;
    }
    if (Buffer.byteLength(name) > MAX_TOPIC_NAME_BYTES || /\p{Cc}/u.test(name))
      throw new OperatorError(
        `rename ${JSON.stringify(entry)}: a topic's name is a line of up to ${MAX_TOPIC_NAME_BYTES} bytes`,
      );
    if (label === MAX_TOPICS) throw new OperatorError(`${folder} has more than ${MAX_TOPICS} topics`);
    names[label] = name;
  }
  return { names, examples };
}

export async function readSources(flags: SourceFlags): Promise<Labelled> {
  const corpus = (): ReturnType<typeof loadCorpus> =>
    loadCorpus({ file: flags.corpusFile, progress: console.error });
  let labelled: Labelled = { names: ['ham', 'spam'], examples: new Examples() };
  if (flags.topics) labelled = await readTopics(flags.topics);
  if (flags.corpusLists) labelled = corpusLists(await corpus());
  for (const path of flags.ham ?? []) await addMailbox(labelled.examples, path, HAM);
  for (const path of flags.spam ?? []) await addMailbox(labelled.examples, path, SPAM);
  if (flags.corpus) addCorpusSpam(await corpus(), labelled.examples);
  if (labelled.examples.omitted.size > 0) console.error(omissionsOf(labelled.examples));
  return labelled;
}
