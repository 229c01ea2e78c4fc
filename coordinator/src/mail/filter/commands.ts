/** `sotto mail classify` and `sotto mail topics`. */
import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { featuresOf } from '@sotto/shared/mail/features';
import type { Features, Model } from '@sotto/shared/mail/filter/model';
import { MODEL_KINDS } from '@sotto/shared/mail/filter/model-file';
import { MAX_MAIL_BYTES, MailLimitError } from '@sotto/shared/mail/mime/limits';
import { headerOf, parseMail } from '@sotto/shared/mail/mime/parse';
import { Command } from 'commander';
import { reading } from '../../commands/data.ts';
import { dataDirOf, withSettings } from '../../commands/options.ts';
import { formatCount, table } from '../../commands/output.ts';
import { messageOf, OperatorError } from '../../errors.ts';
import { localFilter } from './local.ts';
import { modelPath, readModel } from './model-files.ts';
import { readTopicCounts } from './topic-counts.ts';

interface ClassifyFlags {
  readonly model?: readonly string[];
  readonly json?: true;
}

async function modelsFor({ model: given }: ClassifyFlags, command: Command): Promise<Model[]> {
  const dataDir = dataDirOf(command);
  const paths = given ?? MODEL_KINDS.map((kind) => modelPath(dataDir, kind)).filter(existsSync);
  if (paths.length === 0)
    throw new OperatorError(
      `${dataDir} has no mail model. Make one with \`sotto mail train\`, or give --model`,
    );
  const models = await Promise.all(paths.map(readModel));
  if (new Set(models.map(({ kind }) => kind)).size < models.length)
    command.error('error: give at most one spam model and one topic model');
  return models;
}

async function featuresIn(path: string): Promise<Features> {
  const found = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? new Error('there is no such file') : error;
  });
  if (!found.isFile()) throw new Error('it is not a file. Give a file for each mail');
  if (found.size === 0) throw new Error('it is empty');
  if (found.size > MAX_MAIL_BYTES) throw new MailLimitError('size');
  const mail = await parseMail(await readFile(path));
  if (/^\s*multipart\/encrypted/i.test(headerOf(mail, 'content-type') ?? ''))
    throw new Error('it is encrypted. Decrypt it first');
  return featuresOf(mail);
}

async function classify(paths: readonly string[], flags: ClassifyFlags, command: Command): Promise<void> {
  const models = await modelsFor(flags, command);
  const has = (kind: Model['kind']): boolean => models.some((model) => model.kind === kind);
  const filter = await localFilter(models);
  try {
    for (const file of paths) {
      const features = await featuresIn(file).catch((error: unknown) => {
        console.error(`error: can't classify ${file}: ${messageOf(error)}`);
        process.exitCode = 1;
      });
      if (!features) continue;
      const verdict = has('spam') ? await filter.client.spam(features) : undefined;
      const run = has('topics') ? await filter.client.topic(features) : undefined;
      const topic = run && filter.learned.at(-1);
      if (flags.json) console.log(JSON.stringify({ file, verdict, topic, candidates: run?.candidates }));
      else console.log([verdict, topic, file].filter(Boolean).join('\t'));
    }
  } finally {
    await filter.close();
  }
}

export function classifyCommand(): Command {
  return withSettings(new Command('classify'), ['data'])
    .description('Classify mails by the private protocol, playing both the browser and the provider.')
    .argument('<file...>', 'one unencrypted mail in each, such as an .eml file')
    .option(
      '--model <file>',
      'a spam or topic model, in place of those in --data. It may be given twice',
      (next: string, earlier: string[] = []) => [...earlier, next],
    )
    .option('--json', 'print a line of JSON for each mail, with the candidate topics too')
    .addHelpText(
      'after',
      `
Each line has the verdict (spam or ham) if there is a spam model, the topic if there is a topic model, and the
file, with tabs between them. A file that can't be read is reported, and the rest are still classified.

Examples:
  sotto mail classify offer.eml lunch.eml
  sotto mail classify --model trial.model --json inbox/*.eml`,
    )
    .action(classify);
}

export function topicsCommand(): Command {
  return withSettings(new Command('topics'), ['data'])
    .description('Count the topics that the server has learned from users who opted in.')
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      `
A running server stores its counts once a minute.

Examples:
  sotto mail topics --data /var/lib/sotto`,
    )
    .action(({ json }: { readonly json?: true }, command: Command) => {
      const counts = reading(dataDirOf(command), readTopicCounts);
      const rows = counts.map(({ topic, mails }) => [formatCount(mails), topic]);
      if (json) console.log(JSON.stringify(counts));
      else if (rows.length > 0) console.log(table([['Mails', 'Topic'], ...rows]));
      else console.log('No topics yet. They need a topic model, and users who opt in on the mail screen.');
    });
}
