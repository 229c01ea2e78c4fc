/** The private mail filter: its accuracy on the SpamAssassin corpus, and its costs at the paper's sizes. */
import { VERDICTS_PER_KEY } from '@sotto/coordinator/mail/filter/ledger';
import { localFilter } from '@sotto/coordinator/mail/filter/local';
import { readTopicCounts } from '@sotto/coordinator/mail/filter/topic-counts';
import {
  addCorpusSpam,
  type CorpusMail,
  corpusLists,
  evaluateTopics,
  loadCorpus,
  trainSpam,
  trainTopics,
} from '@sotto/coordinator/mail/models/index';
import { readDatabase } from '@sotto/coordinator/storage/database';
import { featuresOf } from '@sotto/shared/mail/features';
import { filterRequests } from '@sotto/shared/mail/filter/frames';
import { isSpam, NO_FEATURES, topicOf } from '@sotto/shared/mail/filter/model';
import { parseMail } from '@sotto/shared/mail/mime/parse';
import { loadMailCrypto } from '@sotto/wasm';
import { percentile } from '../audio/percentile.ts';
import { inChromium } from './in-chromium.ts';
import type { PageInput, PageResult } from './mail-page.ts';
import { MailRig } from './mail-rig.ts';
import { syntheticMail, syntheticSpamModel, syntheticTopicModel } from './mail-synthetic.ts';
import type { Figure } from './report.ts';

const PAGE_MAILS = 30;
const TOPIC_MAILS = 50;

interface Part {
  readonly figures: Figure[];
  readonly compared: number;
  readonly mismatches: number;
}

const count = <Item>(items: readonly Item[], test: (item: Item, at: number) => boolean): number =>
  items.filter(test).length;

async function spamOnCorpus(rig: MailRig, corpus: readonly CorpusMail[]): Promise<Part> {
  const model = trainSpam(addCorpusSpam(corpus).all.filter(({ held }) => !held));
  const held = corpus.filter((mail) => mail.held);
  const features = held.map(({ mail }) => featuresOf(mail));

  const plain: boolean[] = [];
  const before = process.cpuUsage();
  for (const { raw } of held) plain.push(isSpam(model, featuresOf(await parseMail(raw))));
  const { user, system } = process.cpuUsage(before);
  const plainMs = (user + system) / 1000 / held.length;

  rig.install(model);
  await rig.client.spam(NO_FEATURES);
  const verdicts: boolean[] = [];
  const cpu = await rig.cpuMsOf(async () => {
    for (const mail of features) verdicts.push((await rig.client.spam(mail)) === 'spam');
  });
  const providerMs = (cpu.coordinator + cpu.workers) / held.length;
  const caught = count(held, ({ spam }, at) => spam && verdicts[at] === true);
  return {
    compared: held.length,
    mismatches: count(plain, (verdict, at) => verdict !== verdicts[at]),
    figures: [
      {
        name: 'accuracy',
        value: count(held, ({ spam }, at) => spam === verdicts[at]) / held.length,
        atLeast: 0.97,
        meaning: `Private verdicts on the ${held.length} held-out mails`,
      },
      { name: 'precision', value: caught / count(verdicts, Boolean), meaning: 'Of those called spam' },
      { name: 'recall', value: caught / count(held, ({ spam }) => spam), meaning: 'Of the spam' },
      {
        name: 'providerMs',
        value: providerMs,
        meaning: "Coordinator's and worker's CPU for each, with new keys",
      },
      { name: 'providerWorkerMs', value: cpu.workers / held.length, meaning: "The worker's part of that" },
      { name: 'plainMs', value: plainMs, meaning: 'CPU to parse and classify each in the clear' },
      { name: 'providerRatio', value: providerMs / plainMs, meaning: 'The first over the last. Paper: 0.65' },
    ],
  };
}

async function topicsOnCorpus(corpus: readonly CorpusMail[]): Promise<Part> {
  const { names, examples } = corpusLists(corpus);
  const { all } = examples;
  const held = all.filter((example) => example.held);
  const model = trainTopics(
    all.filter((example) => !example.held),
    names,
  );
  const filter = await localFilter([model]);
  try {
    for (const { features } of held) await filter.client.topic(features);
  } finally {
    await filter.close();
  }
  const { learned } = filter;
  const commonest = Math.max(...names.map((_, topic) => count(held, ({ label }) => label === topic)));
  return {
    compared: held.length,
    mismatches: count(held, ({ features }, at) => names[topicOf(model, features)] !== learned[at]),
    figures: [
      {
        name: 'topicAccuracy',
        value: count(held, ({ label }, at) => names[label] === learned[at]) / held.length,
        meaning: `Which of ${names.length} mailing lists, for ${held.length} held-out mails`,
      },
      {
        name: 'topicAccuracyPublic',
        value: evaluateTopics(model, held).publicAccuracy ?? 0,
        meaning: 'The same by the public model alone',
      },
      {
        name: 'topicAccuracyCommonest',
        value: commonest / held.length,
        meaning: 'By always naming the largest list',
      },
    ],
  };
}

/** Spends runs without making them, until the next one has a new key. */
async function useUpKey({ line }: MailRig): Promise<void> {
  const begin = async (): Promise<string> =>
    String(await line?.exchange(filterRequests.encode({ type: 'begin', kind: 'spam' })));
  const first = await begin();
  for (let runs = 1; (await begin()) === first; runs++)
    if (runs >= VERDICTS_PER_KEY) throw new Error(`A spam key served over ${VERDICTS_PER_KEY} runs`);
}

async function atPapersSizes(rig: MailRig): Promise<Part> {
  const [spamModel, topicModel] = [syntheticSpamModel(), syntheticTopicModel()];
  rig.install(spamModel);
  rig.install(topicModel);
  const { client } = rig;
  const mails = Array.from({ length: TOPIC_MAILS }, (_, seed) => syntheticMail(seed));
  const mail = syntheticMail(0);
  await client.spam(mail);
  await client.topic(NO_FEATURES);
  const spamBytes = await rig.bytesOf(() => client.spam(mail));

  await useUpKey(rig);
  let rotationBytes = 0;
  const rotation = await rig.cpuMsOf(async () => {
    rotationBytes = (await rig.bytesOf(() => client.spam(mail))) - spamBytes;
  });
  let topicBytes = 0;
  const topicCpu = await rig.cpuMsOf(async () => {
    for (const each of mails) topicBytes = Math.max(topicBytes, await rig.bytesOf(() => client.topic(each)));
  });
  rig.line?.close();
  const connectionBytes = (await rig.bytesOf(() => client.spam(mail))) - spamBytes;

  const input: PageInput = { url: rig.url, ticket: rig.ticket(), mails: PAGE_MAILS };
  const page = await inChromium('./mail-page.ts', (measure: (input: PageInput) => Promise<PageResult>) =>
    measure(input),
  );

  // The server tells only each topic's total, once it has stopped.
  await rig.server.halt();
  const expected = [NO_FEATURES, ...mails, NO_FEATURES, ...mails.slice(0, PAGE_MAILS)].map(
    (each) => topicModel.names[topicOf(topicModel, each)],
  );
  const database = readDatabase(rig.server.dataDir);
  const agreed = readTopicCounts(database).reduce(
    (sum, { topic, mails: total }) =>
      sum +
      Math.min(
        total,
        count(expected, (name) => name === topic),
      ),
    0,
  );
  database.close();
  const wrong = count(
    page.verdicts,
    (verdict, seed) => (verdict === 'spam') !== isSpam(spamModel, syntheticMail(seed)),
  );

  return {
    compared: PAGE_MAILS + expected.length,
    mismatches: wrong + expected.length - agreed,
    figures: [
      { name: 'spamBytes', value: spamBytes, atMost: 19_600, meaning: 'Up plus down, for one verdict' },
      {
        name: 'topicBytes',
        value: topicBytes,
        atMost: 402_000,
        meaning: 'The same for 2,048 topics and 5,000 features',
      },
      {
        name: 'connectionBytes',
        value: connectionBytes,
        meaning: 'Once a connection: its ticket and base transfers for spam',
      },
      {
        name: 'clientMs',
        value: percentile(page.spamMs, 50),
        atMost: 100,
        meaning: 'A verdict in Chromium: 5,000 features, a model of 200,000. Paper: 358',
      },
      {
        name: 'clientMsEmpty',
        value: percentile(page.emptyMs, 50),
        meaning: 'The same for a mail without features',
      },
      { name: 'topicClientMs', value: percentile(page.topicMs, 50), meaning: 'A topic run in Chromium' },
      {
        name: 'topicProviderMs',
        value: (topicCpu.coordinator + topicCpu.workers) / mails.length,
        meaning: "Coordinator's and worker's CPU for one",
      },
      {
        name: 'modelBytes200k',
        value: rig.storedBytes('spam'),
        atMost: 3_000_000,
        meaning: 'What a client stores of that spam model. Paper: 7.4 MB',
      },
      {
        name: 'topicModelBytes',
        value: rig.storedBytes('topics'),
        meaning: 'Likewise, with the public model',
      },
      {
        name: 'rotationBytesPerMail',
        value: rotationBytes / VERDICTS_PER_KEY,
        meaning: `That spam model under a new key, shared among ${VERDICTS_PER_KEY} mails`,
      },
      {
        name: 'rotationMsPerMail',
        value: (rotation.coordinator + rotation.workers) / VERDICTS_PER_KEY,
        meaning: "The provider's CPU for that",
      },
    ],
  };
}

export async function run(progress: (message: string) => void): Promise<Figure[]> {
  const corpus = await loadCorpus({ progress });
  const rig = new MailRig(await loadMailCrypto());
  try {
    await rig.start();
    progress('Training a spam model, and filtering the held-out mail');
    const spam = await spamOnCorpus(rig, corpus);
    progress('The same for topics');
    const topics = await topicsOnCorpus(corpus);
    progress("Measuring at the paper's sizes");
    const parts = [spam, topics, await atPapersSizes(rig)];
    const total = (name: 'compared' | 'mismatches'): number =>
      parts.reduce((sum, part) => sum + part[name], 0);
    const meaning = `Private verdicts and topics that differ from the plain ones, of ${total('compared')}`;
    return [
      { name: 'mismatches', value: total('mismatches'), atMost: 0, meaning },
      ...parts.flatMap(({ figures }) => figures),
    ];
  } finally {
    await rig.stop();
  }
}
