/** `sotto mail train` and `sotto mail evaluate`. */

import { mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { MAX_MODEL_FEATURES, type Model } from '@sotto/shared/mail/filter/model';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { Command, Option } from 'commander';
import { dataDirOf, wholeFlag } from '../../commands/options.ts';
import { formatBytes, formatCount, plural, table } from '../../commands/output.ts';
import { messageOf, OperatorError } from '../../errors.ts';
import { modelPath, readModel } from '../filter/model-files.ts';
import { evaluateSpam, evaluateTopics, type SpamFigures, type TopicFigures } from './evaluate.ts';
import { METHODS, type Method } from './learners.ts';
import { byLabel, type Example } from './selection.ts';
import { kindOf, type Labelled, readSources, type SourceFlags, withSources } from './sources.ts';
import { DEFAULT_FEATURES, DEFAULT_METHOD, trainSpam, trainTopics } from './train.ts';

interface TrainFlags extends SourceFlags {
  readonly method: Method;
  readonly features?: number;
  readonly all?: true;
  readonly out?: string;
}

interface EvaluateFlags extends SourceFlags {
  readonly model?: string;
  readonly heldOut?: true;
}

/** With less, a fifth would say nothing, and is better learned from. */
const MIN_MAILS_TO_HOLD_OUT = 50;

type Figures = SpamFigures | TopicFigures;

const figuresOf = (model: Model, examples: readonly Example[]): Figures =>
  model.kind === 'spam' ? evaluateSpam(model, examples) : evaluateTopics(model, examples);

function describe(figures: Figures, mails: string): string {
  const percent = (share: number | null): string =>
    share === null ? 'none' : `${(100 * share).toFixed(1)}%`;
  const details =
    'recall' in figures
      ? [
          ['Precision', percent(figures.precision)],
          ['Recall', percent(figures.recall)],
          ['Ham called spam', formatCount(figures.hamCalledSpam)],
          ['Spam missed', formatCount(figures.spamMissed)],
        ]
      : [
          ['Among the candidates', percent(figures.amongCandidates)],
          ['Public model alone', percent(figures.publicAccuracy)],
        ];
  return table([[mails, formatCount(figures.mails)], ['Accuracy', percent(figures.accuracy)], ...details]);
}

/** A server that watches the file never sees half of it. */
async function save(path: string, bytes: Uint8Array): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const file = await open(partial, 'w', 0o600);
    await file
      .writeFile(bytes)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw new OperatorError(`can't write ${path}: ${messageOf(error)}`);
  }
}

/** A class of which the held-out fifth would take every mail is learned from whole. */
function split({ names, examples }: Labelled, learnAll: boolean): { learned: Example[]; held: Example[] } {
  const { all } = examples;
  const holds = byLabel(all, names.length).map(
    (group) => !learnAll && all.length >= MIN_MAILS_TO_HOLD_OUT && group.some(({ held }) => !held),
  );
  return {
    learned: all.filter(({ held, label }) => !(held && holds[label])),
    held: all.filter(({ held, label }) => held && holds[label]),
  };
}

async function train(flags: TrainFlags, command: Command): Promise<void> {
  const kind = kindOf(flags, command);
  if (kind === 'spam' && !flags.corpus && !(flags.spam && flags.ham))
    command.error('error: a spam model needs both --spam and --ham, or --corpus');
  const path = resolve(flags.out ?? modelPath(dataDirOf(command), kind));
  const labelled = await readSources(flags);
  if (labelled.names.length < 2)
    throw new OperatorError(`${flags.topics} must hold mail of at least two topics`);
  const { learned, held } = split(labelled, flags.all === true);
  console.error(`Learning from ${plural(learned.length, 'mail')}`);
  const model = kind === 'spam' ? trainSpam(learned, flags) : trainTopics(learned, labelled.names, flags);
  const file = encodeModel(model);
  await save(path, file);

  const heldOut = held.length > 0 ? figuresOf(model, held) : null;
  const features = model.hashes.length;
  if (flags.json) {
    const made = { path, kind, method: flags.method, features, labels: labelled.names, bytes: file.length };
    console.log(JSON.stringify({ ...made, learnedFrom: learned.length, heldOut }));
    return;
  }
  const what = kind === 'spam' ? 'a spam model' : `a model of ${plural(labelled.names.length, 'topic')}`;
  console.log(`Wrote ${what} with ${plural(features, 'feature')} (${formatBytes(file.length)}) to ${path}`);
  console.log(
    heldOut ? describe(heldOut, 'Mails held out') : 'No mail was held out, so its accuracy is unknown.',
  );
}

async function evaluate(flags: EvaluateFlags, command: Command): Promise<void> {
  const kind = kindOf(flags, command);
  const path = flags.model ?? modelPath(dataDirOf(command), kind);
  const model = await readModel(path);
  if (model.kind !== kind)
    throw new OperatorError(`${path} is a model of ${model.kind}, but the mail is labelled for ${kind}`);
  const { names, examples } = await readSources(flags);
  const known = model.kind === 'topics' ? model.names : names;
  const labels = names.map((name) => known.indexOf(name));
  if (labels.includes(-1)) throw new OperatorError(`${path} has no topic "${names[labels.indexOf(-1)]}"`);
  const chosen = examples.all.filter(({ held }) => held || !flags.heldOut);
  if (chosen.length === 0) throw new OperatorError('there is no mail to evaluate on');
  const figures = figuresOf(
    model,
    chosen.map(({ features, label }) => ({ features, label: labels[label] as number })),
  );
  console.log(flags.json ? JSON.stringify(figures) : describe(figures, 'Mails'));
}

export function trainCommand(): Command {
  const { spam, topics } = DEFAULT_FEATURES;
  return withSources(new Command('train'))
    .description(
      'Make a spam model or a topic model from labelled mail. A running server takes it up by itself.',
    )
    .addOption(
      new Option('--method <name>', 'naive Bayes, logistic regression or a linear SVM')
        .choices(METHODS)
        .default(DEFAULT_METHOD),
    )
    .option(
      '--features <number>',
      `how many to keep, by chi-square (default: ${spam} for spam, ${topics} for topics)`,
      wholeFlag([1, MAX_MODEL_FEATURES]),
    )
    .option('--all', 'learn from all the mail, and hold no fifth out to measure the model')
    .option('--out <file>', "where to write it (default: in the server's --data)")
    .addHelpText(
      'after',
      `
Examples:
  sotto mail train --corpus                     a first spam filter, from public mail
  sotto mail train --corpus --spam junk.mbox --ham ~/Maildir
  sotto mail train --topics sorted/ --method bayes`,
    )
    .action(train);
}

export function evaluateCommand(): Command {
  return withSources(new Command('evaluate'))
    .description('Measure a model on labelled mail, in the clear.')
    .option('--model <file>', "the model (default: the one in the server's --data)")
    .option('--held-out', 'use only the fifth that `train` keeps out')
    .addHelpText(
      'after',
      `
Mail that a model has learned from flatters it. Give other mail, or --held-out.

Examples:
  sotto mail evaluate --corpus --held-out
  sotto mail evaluate --spam new-junk.mbox --ham new-mail/ --json`,
    )
    .action(evaluate);
}
