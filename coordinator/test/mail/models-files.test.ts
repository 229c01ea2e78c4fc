/** Reading an operator's mail, labelling the corpus, and the commands. */
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { featureOf } from '@sotto/shared/mail/features';
import { MAX_MAIL_BYTES } from '@sotto/shared/mail/mime/limits';
import { parseMail } from '@sotto/shared/mail/mime/parse';
import type { Command } from 'commander';
import { expect, onTestFinished, test, vi } from 'vitest';
import { evaluateCommand, trainCommand } from '../../src/mail/models/commands.ts';
import { corpusLists, loadCorpus } from '../../src/mail/models/index.ts';
import { type Found, readMailbox, splitMails } from '../../src/mail/models/mailboxes.ts';
import { run } from '../command.ts';
import { scratch } from '../support.ts';
import { HAM_TEXTS, SPAM_TEXTS, TOPIC_TEXTS } from './tiny-models.ts';

const POSTMARK = 'From ada@example.org Thu Aug 22 13:17:22 2002\n';
const mail = (text: string) => `Subject: Note\n\n${text}\n`;
const mbox = (texts: readonly string[]) => texts.map((text) => POSTMARK + mail(text)).join('');

function folder(files: Record<string, string | Buffer>) {
  const dir = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

async function texts(found: AsyncIterable<Found>) {
  const all: string[] = [];
  for await (const one of found)
    all.push(typeof one === 'string' ? one : Buffer.from(one).toString('latin1'));
  return all;
}

test.each([
  ['\n', ''],
  ['\r\n', '\xef\xbb\xbf\r\n'],
])('an mbox with %j line ends is split only at its separators, however it is read', async (end, start) => {
  const body = `From here on, gr\xfc\xdfe\n\n${POSTMARK}said the log`;
  const file =
    start +
    mbox([`>From me\n>>From you\n${body}`, 'Two'])
      .trimEnd()
      .replaceAll('\n', end);
  const expected = [mail(`From me\n>From you\n${body}`), mail('Two').trimEnd()].map((one) =>
    one.replaceAll('\n', end),
  );
  for (const chunks of [[file], [...file]])
    expect(await texts(splitMails(Readable.from(chunks)))).toEqual(expected);
});

test.each(['From \r\n', 'From - \n'])('an mbox whose separator is a bare %j is split too', async (bare) => {
  const mails = [mail(`One\n${bare}me`), mail('Two')];
  expect(await texts(splitMails(Readable.from([bare + mails.join(bare)])))).toEqual(mails);
});

test('an oversized mail is passed over, and the next is read', async () => {
  const megabytes = Array(MAX_MAIL_BYTES / 2 ** 20 + 2).fill('x'.repeat(2 ** 20));
  const chunks = [`${POSTMARK}Subject: Long\n\n`, ...megabytes, `\n${mbox(['Two'])}`];
  expect(await texts(splitMails(Readable.from(chunks)))).toEqual(['too large', mail('Two')]);
});

test('a folder gives its mails, mboxes and Maildirs, but not a Maildir’s other folders', async () => {
  const dir = folder({
    'a.eml': mail(`One\n${mbox(['quoted'])}`),
    'b.mbox.gz': gzipSync(mbox(['Two', 'Three'])),
    'c/cur/1:2,S': mail('Four'),
    'c/new/2': mail('Five').replaceAll('\n', '\r'),
    'c/tmp/3': mail('Half written'),
    'c/.Junk/cur/4': mail('Spam'),
    'c/dovecot-uidlist': '3 V1',
    'd.msf': '// <!-- <mdb:mork:z v="1.4"/> -->',
    empty: '',
  });
  symlinkSync(dir, join(dir, 'loop'));
  const expected = [`One\n${mbox(['quoted'])}`, 'Two', 'Three', 'Four', 'Five'].map(mail);
  expect(await texts(readMailbox(dir))).toEqual([...expected, 'not mail']);
  await expect(texts(readMailbox(folder({ 'x.gz': 'not gzip' })))).rejects.toThrow(
    /can't read .*x\.gz: incorrect header/,
  );
});

test('nothing that a mailing list adds is left to give its name away, and a thread stays together', async () => {
  const post = async (list: string, n: number) => ({
    spam: false,
    mail: await parseMail(
      Buffer.from(
        `From: ${list}@example.org\nList-Id: Talk <${list}.example.org>\n` +
          `Subject: ${n % 2 ? 'Re: ' : ''}[${list}] thread${n >> 1}\n\nown${list}${n}\n` +
          `On day ${n}, ${list}-admin@example.org wrote:\n${'> '.repeat(n % 3)}The ${list} list is run by volunteers\n`,
      ),
    ),
  });
  const lists = [...Array(40).fill('apples'), ...Array(40).fill('pears'), 'plums'];
  const { names, examples } = corpusLists(await Promise.all(lists.map(post)));
  expect(names).toEqual(['apples', 'pears']);
  const seen = new Set(examples.all.flatMap(({ features }) => [...features.hashes]));
  expect(seen.has(featureOf('ownapples1'))).toBe(true);
  for (const word of ['apples', 'subject:apples', 'from:apples', 'volunteers'])
    expect(seen.has(featureOf(word))).toBe(false);
  const held = examples.all.map((example) => example.held);
  expect(held).toContain(true);
  expect(held).toEqual(held.map((_, n) => held[n & ~1]));
});

test('an archive that is not the corpus is refused', async () => {
  await expect(loadCorpus({ file: join(folder({ 'c.tgz': 'other' }), 'c.tgz') })).rejects.toThrow(
    'its hash differs',
  );
});

const sotto = (...args: string[]) => run('mail', ...args).ended;

/** Without the cost of a process. Gives what it printed. */
async function printed(command: Command, ...args: string[]) {
  const [log] = (['log', 'error'] as const).map((name) =>
    vi.spyOn(console, name).mockImplementation(() => {}),
  );
  onTestFinished(() => void vi.restoreAllMocks());
  log.mockClear();
  await command.parseAsync(args, { from: 'user' });
  return log.mock.calls.join('\n');
}

test('train writes the server’s spam model, and evaluate finds the same figures on the held-out fifth', async () => {
  const many = (samples: readonly string[]) => Array.from({ length: 40 }, (_, n) => `${samples[n % 4]} ${n}`);
  const dir = folder({
    ham: mbox(many(HAM_TEXTS)),
    'spam/all': mbox(many(SPAM_TEXTS)),
    'spam/note.txt': 'Sorted in May',
  });
  const flags = [
    '--ham',
    join(dir, 'ham'),
    '--spam',
    join(dir, 'spam'),
    '--data',
    join(dir, 'data'),
    '--json',
  ];
  const trained = await sotto('train', '--method', 'logistic', '--features', '50', ...flags);
  expect(trained.stderr).toContain('Left out: 1 not mail');
  const { heldOut, learnedFrom, ...model } = JSON.parse(trained.stdout);
  expect(model).toMatchObject({ kind: 'spam', method: 'logistic', features: 50 });
  expect([heldOut.accuracy, heldOut.mails + learnedFrom]).toEqual([1, 80]);
  expect(readdirSync(join(dir, 'data/mail'))).toEqual(['spam.model']);
  expect(JSON.parse(await printed(evaluateCommand(), '--held-out', ...flags))).toEqual(heldOut);
});

test('topics are named after their files, and evaluate matches them by name', async () => {
  const files = Object.entries(TOPIC_TEXTS).map(([name, samples]) => [`${name}.mbox`, mbox(samples)]);
  const out = join(scratch(), 'topics.model');
  const trained = await printed(
    trainCommand(),
    '--topics',
    folder(Object.fromEntries([...files, ['travel.msf', '//']])),
    '--out',
    out,
  );
  expect(trained).toMatch(/a model of 3 topics.*No mail was held out/s);
  const stdout = await printed(
    evaluateCommand(),
    '--model',
    out,
    '--topics',
    folder({ 'travel/1': mail('My flight and hotel') }),
  );
  expect(stdout).toMatch(/Mails +1\nAccuracy +100\.0%/);
});

test('one Maildir is not taken for the two topics "cur" and "new"', async () => {
  const dir = folder({ 'cur/1': mail('Read'), 'new/2': mail('Unread') });
  const args = ['--topics', dir, '--out', join(dir, 'model')];
  await expect(printed(trainCommand(), ...args)).rejects.toThrow('is one Maildir');
});

test.each([
  [['train', '--spam', 'junk'], 2, 'needs both --spam and --ham'],
  [['train', '--spam', 'junk', '--ham', 'inbox'], 1, "can't read inbox: there is no such file or folder"],
])('mail %j exits with %i', async (args, code, message) => {
  expect(await sotto(...args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});
