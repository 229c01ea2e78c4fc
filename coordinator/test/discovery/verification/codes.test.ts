import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  CODE_MINUTES,
  MAX_CODES_PER_ACCOUNT,
  MAX_CODES_PER_IDENTIFIER,
  MAX_TRIES_PER_CODE,
  VERIFICATION_PATHS,
} from '@sotto/shared/discovery/verification';
import { expect, test, vi } from 'vitest';
import { readConfig } from '../../../src/config.ts';
import { MAX_IDENTIFIERS_PER_ACCOUNT } from '../../../src/discovery/directory.ts';
import { couriersOf, MAX_TEXTING, WEBHOOK_TIMEOUT_MS } from '../../../src/discovery/verification/couriers.ts';
import { SentCodes } from '../../../src/discovery/verification/sent-codes.ts';
import { localJournal } from '../../../src/storage/journal.ts';
import { eventually, testNats } from '../../cluster/support.ts';
import { scratch } from '../../support.ts';
import { couriers, member, node } from './support.ts';

const PHONE = '+447400123456';
const MAIL = 'ann@bücher.example';
const phone = (at) => `+4474001235${10 + at}`;

async function scene(settings = {}) {
  const post = await couriers();
  const server = await node({ ...post.settings, ...settings });
  return { post, server, ann: await member(server, post), ben: await member(server, post) };
}

test('a code by mail or SMS lists an identifier, which moves to whoever proves it next', async () => {
  const smsWebhookTokenFile = join(scratch(), 'token');
  writeFileSync(smsWebhookTokenFile, 'sesame\n');
  const { post, server, ann, ben } = await scene({ smsWebhookTokenFile });
  expect((await ann.raw('state')).json()).toEqual({ version: 1, kinds: ['phone', 'mail'], listed: [] });
  expect(server.directory.standingOf(ann.key)).toBe('none');

  expect(await ann.prove(MAIL)).toEqual([MAIL]);
  expect(`${post.mails[0].message}`).toMatch(/^To: ann@xn--bcher-kva\.example\r$/m);
  expect(await ann.prove(PHONE)).toEqual([MAIL, PHONE]);
  const code = post.lastCode(PHONE);
  expect(post.webhook.texts).toEqual([
    { version: 1, to: PHONE, code, text: expect.stringContaining(code), authorization: 'Bearer sesame' },
  ]);
  expect(code).toMatch(/^\d{8}$/);
  expect(server.directory.standingOf(ann.key)).toBe('verified');
  expect(await ann.confirm(PHONE, code), 'used again').toBe('no-code');
  expect(JSON.stringify(server.services.database.prepare('SELECT * FROM sent_codes').all())).not.toMatch(
    /7400123456|ann@/,
  );

  server.wait(2);
  await ann.send(PHONE);
  const kept = post.lastCode(PHONE);
  expect(await ben.confirm(PHONE, kept), "another account's").toBe('no-code');
  expect(await ben.prove(PHONE)).toEqual([PHONE]);
  expect(await ann.confirm(PHONE, kept), 'from before it moved').toBe('no-code');
  expect(await ann.remove(PHONE)).toEqual([MAIL]);
  expect(await ben.listed()).toEqual([PHONE]);

  expect(await ann.remove(MAIL)).toEqual([]);
  const cleo = await member(server, post);
  expect(await cleo.prove('cleo@example.org', false), 'without being findable').toEqual([]);
  expect(server.directory.standingOf(cleo.key)).toBe('verified');
});

test('the answers are the same for an identifier that is registered and one that is not', async () => {
  const { server, ann, ben } = await scene();
  await server.directory.register(ann.key, PHONE);
  const probe = async (user, identifier) => {
    const answers = [];
    for (const route of ['confirm', 'send', 'send', 'confirm', 'remove']) {
      const { statusCode, body } = await user.raw(route, { identifier, code: 'x', findable: true });
      answers.push([statusCode, body]);
    }
    return answers;
  };
  expect(await probe(ben, PHONE)).toEqual(await probe(ben, phone(0)));
  // The comparison does show a difference where there is one: the owner sees their own entry.
  expect(await probe(ann, PHONE)).not.toEqual(await probe(ann, phone(1)));
});

test('codes expire, and sending is limited for each account, each identifier and the server', async () => {
  const verifyCodesPerDay = MAX_CODES_PER_ACCOUNT + 1;
  const { post, server, ann, ben } = await scene({ verifyCodesPerDay });
  await ann.send(PHONE);
  const first = post.lastCode(PHONE);
  expect(await ann.send(PHONE)).toBe('too-soon');
  server.wait(2);
  await ann.send(PHONE);
  expect(await ann.confirm(PHONE, first), 'replaced').toBe('wrong-code');
  server.wait(CODE_MINUTES);
  expect(await ann.confirm(PHONE, post.lastCode(PHONE)), 'expired').toBe('no-code');

  for (let sent = 2; sent < MAX_CODES_PER_IDENTIFIER; sent++, server.wait(2))
    expect(await ann.send(PHONE)).toEqual([]);
  expect(await ben.send(PHONE)).toBe('too-many-codes');
  for (let sent = MAX_CODES_PER_IDENTIFIER; sent < MAX_CODES_PER_ACCOUNT; sent++) await ann.send(phone(sent));
  expect(await ann.send(phone(0))).toBe('too-many-codes');
  await server.services.accounts.remove(ann.key);
  expect(await ben.send(PHONE), 'after the account that asked has gone').toBe('too-many-codes');
  expect([await ben.send(phone(0)), await ben.send(phone(1)), await ben.send(MAIL)]).toEqual([
    [],
    'too-many-codes',
    [],
  ]);
  expect(post.webhook.texts).toHaveLength(verifyCodesPerDay);

  server.wait(24 * 60);
  expect(await ben.prove(PHONE)).toEqual([PHONE]);
  const { database, now } = server.services;
  await new SentCodes(database, localJournal).prune(now());
  expect(database.prepare('SELECT count(*) FROM sent_codes').pluck().get(), 'after a day').toBe(1);
});

test('only so many texts are on their way at once', async () => {
  const courier = couriersOf(readConfig((await couriers()).settings), {}).phone;
  const outcomes = await Promise.all(
    Array.from({ length: MAX_TEXTING + 1 }, () => courier.deliver(PHONE, '1')),
  );
  expect(outcomes).toEqual([...Array(MAX_TEXTING).fill('sent'), 'not-sent']);
});

test('a webhook that never answers is given up on, and its code counts and still works', async () => {
  const { post, ann } = await scene();
  post.webhook.status = undefined;
  const clock = new AbortController();
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(clock.signal);
  const sending = ann.send(PHONE);
  await eventually(() => post.webhook.texts).toHaveLength(1);
  expect(timeout).toHaveBeenCalledWith(WEBHOOK_TIMEOUT_MS);
  timeout.mockRestore();
  clock.abort(new DOMException('', 'TimeoutError'));
  expect(await sending).toBe('unsure');
  expect(await ann.send(PHONE)).toBe('too-soon');
  expect(await ann.confirm(PHONE, post.lastCode(PHONE))).toEqual([PHONE]);
});

test('what cannot be sent is refused with its reason', async () => {
  const { post, server, ann, ben } = await scene({ verifyPrefixes: '+44', verifyDomains: 'Example.org' });
  expect((await server.app.inject(VERIFICATION_PATHS.state)).statusCode).toBe(401);
  for (const [identifier, problem] of [
    ['07400 123456', 'malformed'],
    ['a@example.org\r\nBcc: b@example.org', 'malformed'],
    ['+12015550123', 'not-accepted'],
    ['ann@example.org.example.net', 'not-accepted'],
    ['nobody@example.org', 'undeliverable'],
    ['busy@example.org', 'not-sent'],
  ])
    expect(await ann.send(identifier), identifier).toBe(problem);
  expect([post.mails, post.webhook.texts]).toEqual([[], []]);

  post.webhook.status = 500;
  expect(await ann.send(PHONE)).toBe('not-sent');
  post.webhook.status = 422;
  expect(await ann.send(PHONE), 'at once, since the first did not count').toBe('undeliverable');

  for (let at = 0; at < MAX_IDENTIFIERS_PER_ACCOUNT; at++)
    await server.directory.register(ben.key, phone(at));
  expect(await ben.send(PHONE)).toBe('too-many-listed');

  const silent = await member(await node({}));
  expect((await silent.raw('state')).json().kinds).toEqual([]);
  expect([await silent.send(PHONE), await silent.send(MAIL)]).toEqual(['no-texts', 'no-mail']);
  expect(() => readConfig({ smsWebhook: 'http://sms.example/send' })).toThrow(/must use https/);
  expect(() => readConfig({ smsWebhook: 'https://a:secret@sms.example/' })).toThrow(/no password in it$/);
});

test('sends and tries are counted for a whole cluster, even when they race', async () => {
  const [post, nats] = [await couriers(), await testNats()];
  const settings = { ...post.settings, nats: [nats.url] };
  const nodes = [await node(settings), await node(settings)];
  const ann = await member(nodes[0], post);
  await eventually(() => nodes[1].services.accounts.find(ann.key)).toBeDefined();
  const rows = ({ services }) => services.database.prepare('SELECT count(*) FROM sent_codes').pluck().get();

  expect(await Promise.all(nodes.map((at) => ann.send(PHONE, at)))).toEqual(
    expect.arrayContaining([[], 'too-soon']),
  );
  const guesses = await Promise.all(
    Array.from({ length: 12 }, (_, at) => ann.confirm(PHONE, 'x', nodes[at % 2])),
  );
  expect(guesses.filter((verdict) => verdict === 'wrong-code')).toHaveLength(MAX_TRIES_PER_CODE - 1);
  expect(await ann.confirm(PHONE, post.lastCode(PHONE))).toBe('no-code');

  await ann.send(MAIL);
  await eventually(() => rows(nodes[1])).toBe(2);
  expect(await ann.confirm(MAIL, post.lastCode(MAIL), nodes[1])).toEqual([MAIL]);
  await eventually(() => ann.listed()).toEqual([MAIL]);
});
