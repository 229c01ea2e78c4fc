/** The filter on a real server: its models, keys, quota and socket. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { SigningKey } from '@sotto/shared/keys';
import { featureOf } from '@sotto/shared/mail/features';
import { FILTER_PATH } from '@sotto/shared/mail/filter/api';
import { FilterClient } from '@sotto/shared/mail/filter/client';
import {
  FILTER_VERSION,
  filterReplies,
  filterRequests,
  MAX_FILTER_FRAME_BYTES,
} from '@sotto/shared/mail/filter/frames';
import { socketLine } from '@sotto/shared/mail/filter/line';
import { encodeModel } from '@sotto/shared/mail/filter/model-file';
import { CLOSE } from '@sotto/shared/wire/frames';
import { issueTicket } from '@sotto/shared/wire/ticket';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { VERDICTS_PER_KEY } from '../../../src/mail/filter/ledger.ts';
import { localLine, memoryStorage } from '../../../src/mail/filter/local.ts';
import { modelPath } from '../../../src/mail/filter/model-files.ts';
import { SOCKET_LIMITS } from '../../../src/mail/filter/sockets.ts';
import { run } from '../../command.ts';
import { scratch, testServer } from '../../support.ts';
import { crypto, mailOf, range, rig, spamModel, topicModel } from './support.ts';

const [HAM, SPAM] = [mailOf([0]), mailOf([1])];

function install(data, model, bytes = encodeModel(model)) {
  const path = modelPath(data, model.kind);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, bytes);
  renameSync(`${path}.new`, path);
}

const askOn = (line) => async (request) =>
  filterReplies.decode(await line.exchange(filterRequests.encode(request)));

function userOf({ app, services }, secret = randomBytes(32)) {
  const key = new SigningKey(secret).publicKey;
  if (services.accounts.find(key) === undefined) services.accounts.add(key, Date.now());
  const ticket = () => issueTicket(secret, services.serverKey.publicKey, 'mail', Date.now());
  const socket = () => new WebSocket(`ws://127.0.0.1:${app.server.address().port}${FILTER_PATH}`);
  const client = new FilterClient({
    crypto,
    ticket,
    storage: memoryStorage(),
    connect: () => socketLine(socket()),
  });
  onTestFinished(() => client.close());
  async function raw(greet = true) {
    const opened = socket();
    const closed = once(opened, 'close').then(([code]) => code);
    const line = await socketLine(opened);
    if (greet) await askOn(line)({ type: 'hello', version: FILTER_VERSION, ticket: ticket() });
    return { socket: opened, ask: askOn(line), closed };
  }
  return { secret, key, client, raw };
}

/** The key of each of so many spam runs. */
async function keysOf(ask, runs) {
  const keys = [];
  for (const _ of range(runs))
    keys.push(Buffer.from((await ask({ type: 'begin', kind: 'spam' })).keyId).toString('hex'));
  return keys;
}
const usesOf = (keys) => [...new Set(keys)].map((key) => keys.filter((other) => other === key).length);

test("it follows the operator's models, and keeps the last good one", async () => {
  const data = scratch();
  const { client } = userOf(await testServer({ data, logLevel: 'silent' }));
  expect(await client.status()).toEqual({ spam: false, topics: undefined });
  await expect(client.spam(SPAM)).rejects.toMatchObject({ obstacle: 'no-model' });

  install(data, spamModel());
  expect([await client.spam(HAM), await client.spam(SPAM)]).toEqual(['ham', 'spam']);
  install(
    data,
    spamModel(8, (word) => [5, -5][word] ?? 0),
  );
  expect(await client.spam(HAM)).toBe('spam');
  install(data, spamModel(), Buffer.from('half a file'));
  expect(await client.spam(HAM)).toBe('spam');
  install(data, spamModel(), encodeModel(topicModel(2, 8, () => 1)));
  expect(await client.spam(HAM)).toBe('spam');
  rmSync(modelPath(data, 'spam'));
  expect((await client.status()).spam).toBe(false);
});

test('a spam key serves one account for 500 verdicts, counted across sockets and restarts', async () => {
  const data = scratch();
  install(data, spamModel());
  const before = await testServer({ data, mailFilterPerDay: 2000 });
  const first = userOf(before);
  const keys = await keysOf((await first.raw()).ask, 300);
  expect(keys).not.toContain((await keysOf((await userOf(before).raw()).ask, 1))[0]);
  await before.app.close();

  const { client, raw } = userOf(await testServer({ data, mailFilterPerDay: 2000 }), first.secret);
  const { ask } = await raw();
  keys.push(...(await keysOf(ask, 699)));
  // The last verdict of the second key, and the first of the third.
  expect([await client.spam(SPAM), await client.spam(SPAM), await client.spam(HAM)]).toEqual([
    'spam',
    'spam',
    'ham',
  ]);
  keys.push(...(await keysOf(ask, 1)));
  expect(usesOf(keys)).toEqual([VERDICTS_PER_KEY, VERDICTS_PER_KEY - 1, 1]);
});

test('that count would show a provider that keeps one key', async () => {
  const { provider, serve } = rig();
  await serve(spamModel());
  const ask = askOn(localLine(provider));
  await ask({ type: 'hello', version: FILTER_VERSION, ticket: '' });
  expect(usesOf(await keysOf(ask, VERDICTS_PER_KEY + 1))).toEqual([VERDICTS_PER_KEY + 1]);
});

test("the quota outlasts a restart, and the operator sees only the topics' totals", async () => {
  const data = scratch();
  install(data, spamModel());
  install(
    data,
    topicModel(3, 8, (word, topic) => Number(word === topic)),
  );
  const before = await testServer({ data, mailFilterPerDay: 2 });
  const [one, other] = [userOf(before), userOf(before)];
  expect(await one.client.status()).toEqual({ spam: true, topics: { count: 3, downloadBytes: 20_614 } });
  await one.client.spam(HAM);
  for (const mail of [HAM, SPAM]) await one.client.topic(mail);
  await other.client.topic(SPAM);
  await before.app.close();
  expect(JSON.parse((await run('mail', 'topics', '--data', data, '--json').ended).stdout)).toEqual([
    { topic: 'topic 1', mails: 2 },
    { topic: 'topic 0', mails: 1 },
  ]);

  const { client } = userOf(await testServer({ data, mailFilterPerDay: 2 }), one.secret);
  await expect(client.topic(mailOf([2]))).rejects.toMatchObject({ obstacle: 'quota' });
  await client.spam(HAM);
  await expect(client.spam(HAM)).rejects.toMatchObject({ obstacle: 'quota' });
});

test('each fault ends its own socket, with a code that names it', async () => {
  const data = scratch();
  install(data, spamModel());
  const server = await testServer({ data });
  const { raw, client, key } = userOf(server);
  const begin = { type: 'begin', kind: 'spam' };
  const endedBy = async (greet, ...requests) => {
    const { ask, closed } = await raw(greet);
    for (const request of requests) await ask(request).catch(() => undefined);
    return closed;
  };
  expect(await endedBy(false, begin)).toBe(CLOSE.badFrame);
  expect(await endedBy(false, { type: 'hello', version: FILTER_VERSION, ticket: 'é' })).toBe(
    CLOSE.unauthorized,
  );
  expect(await endedBy(true, { type: 'head' })).toBe(CLOSE.badFrame);
  expect(await endedBy(true, begin, { type: 'piece', index: 1 })).toBe(CLOSE.badFrame);
  expect(await endedBy(true, begin, { type: 'pair', hello: new Uint8Array(33) })).toBe(CLOSE.badFrame);
  expect(await endedBy(true, { type: 'sums', sums: new Uint8Array(MAX_FILTER_FRAME_BYTES) })).toBe(1009);

  const oldest = await raw();
  for (const _ of range(SOCKET_LIMITS.socketsPerAccount)) await raw();
  expect(await oldest.closed).toBe(CLOSE.replaced);
  expect(await client.spam(SPAM)).toBe('spam');

  const [disabled, removed] = [await raw(), userOf(server)];
  await server.services.accounts.disable(key);
  expect(await disabled.closed).toBe(CLOSE.disabled);
  const last = await removed.raw();
  await last.ask(begin);
  await server.services.accounts.remove(removed.key);
  expect(await last.closed).toBe(CLOSE.unauthorized);
  expect(server.services.database.prepare('SELECT account FROM mail_filter_use').pluck().all()).toEqual([
    Buffer.from(key),
  ]);
});

test('sotto mail classify gives each verdict and topic, and names the files that it cannot read', async () => {
  const data = scratch();
  const [offer, lunch, missing, sealed] = ['offer', 'lunch', 'missing', 'sealed'].map(
    (name) => `${data}/${name}.eml`,
  );
  writeFileSync(offer, 'Subject: Hello\r\rYou are a winner\r');
  writeFileSync(sealed, 'Content-Type: multipart/encrypted; boundary=b\r\n\r\n--b--\r\n');
  writeFileSync(lunch, 'Subject: Hello\r\n\r\nLunch?\r\n');
  const none = await run('mail', 'classify', '--data', data, offer).ended;
  expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining('sotto mail train') });

  const hashes = Uint32Array.of(featureOf('winner'));
  install(data, { ...spamModel(1, () => 5), hashes });
  install(data, { ...topicModel(2, 1, (_, topic) => topic), hashes });
  expect(await run('mail', 'classify', '--data', data, offer, missing, sealed, lunch).ended).toEqual({
    code: 1,
    stdout: `spam\ttopic 1\t${offer}\nham\ttopic 0\t${lunch}\n`,
    stderr: `error: can't classify ${missing}: there is no such file\nerror: can't classify ${sealed}: it is encrypted. Decrypt it first\n`,
  });
});
