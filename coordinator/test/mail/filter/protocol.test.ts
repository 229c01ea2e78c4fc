/** The client in wasm against the provider's worker: the same answers as in the clear, and a cache that holds. */
import { createHash } from 'node:crypto';
import { MAX_WAITING_CALLS } from '@sotto/shared/mail/filter/client';
import { filterReplies, filterRequests } from '@sotto/shared/mail/filter/frames';
import {
  candidatesFor,
  isSpam,
  MAX_BIAS,
  MAX_FEATURE_COUNT,
  MAX_MAIL_FEATURES,
  NO_FEATURES,
  topicOf,
} from '@sotto/shared/mail/filter/model';
import { expect, test } from 'vitest';
import { localLine, memoryStorage } from '../../../src/mail/filter/local.ts';
import { mailOf, range, rig, scattered, spamModel, topicModel } from './support.ts';

const mails = (count, features) =>
  range(count).map((seed) =>
    mailOf(
      range(features).filter((word) => scattered(77)(word, seed) > 60),
      1 + (seed % 3),
    ),
  );
const fetched = ({ trace }) => trace.splice(0).filter((line) => /^(head|piece)/.test(line)).length;

test('private verdicts are the plain ones', async () => {
  const { client, serve } = rig();
  const model = spamModel(5000, scattered(1), 2000);
  await serve(model);
  const all = [...mails(30, 6000), NO_FEATURES];
  const plain = all.map((mail) => (isSpam(model, mail) ? 'spam' : 'ham'));
  expect(await Promise.all(all.map((mail) => client.spam(mail)))).toEqual(plain);
  expect(new Set(plain).size).toBe(2);
});

test('the fullest mail is told apart at a score of 0 and 1, and overflows nothing', async () => {
  const { client, serve } = rig();
  const fullest = mailOf(range(MAX_MAIL_FEATURES), MAX_FEATURE_COUNT);
  const balanced = (word) => (word % 2 ? 127 : -127);
  for (const [weightOf, bias, verdict] of [
    [balanced, 0, 'ham'],
    [balanced, 1, 'spam'],
    [() => 127, MAX_BIAS, 'spam'],
    [() => -128, -MAX_BIAS, 'ham'],
  ]) {
    await serve(spamModel(MAX_MAIL_FEATURES, weightOf, bias));
    expect(await client.spam(fullest)).toBe(verdict);
  }
  await expect(client.spam(mailOf(range(MAX_MAIL_FEATURES + 1)))).rejects.toThrow('the limit is 8192');
  await expect(client.topic(mailOf([1], MAX_FEATURE_COUNT + 1))).rejects.toThrow('from 1 to 3');
});

test.each([
  [1, 5],
  [3, 2047],
  [60, 2500],
  [4096, 3],
])('with %i topics of %i features, the provider learns the plain topic', async (topics, features) => {
  const { client, serve, learned } = rig();
  const model = topicModel(topics, features, scattered(2), scattered(3));
  await serve(model);
  for (const mail of [mailOf([0, 2]), mailOf([1], 3), ...mails(2, 3000), NO_FEATURES]) {
    expect(await client.topic(mail)).toEqual({
      candidates: candidatesFor(model.publicModel, mail).map((topic) => model.names[topic]),
      repeated: false,
    });
    expect(learned.splice(0)).toEqual([model.names[topicOf(model, mail)]]);
  }
});

test('a model is fetched once, resumes, heals, and leaves nothing behind', async () => {
  const state = rig();
  await state.serve(spamModel(140_000));
  state.tamper = ({ type, index }) => {
    if (type === 'piece' && index === 1) throw new Error('cut');
  };
  await expect(state.client.spam(mailOf([1]))).rejects.toMatchObject({ obstacle: 'connection' });
  state.tamper = () => undefined;
  const fetchedBy = async (client) => {
    state.trace.length = 0;
    expect(await client.spam(mailOf([1]))).toBe('spam');
    return fetched(state);
  };
  expect(await fetchedBy(state.client)).toBe(1);
  expect(await fetchedBy(state.newClient())).toBe(0);

  state.entries.set('spam/0', state.entries.get('spam/0').subarray(0, 999));
  state.entries.get('spam/head')[0] = 2;
  expect(await fetchedBy(state.newClient())).toBe(2);

  // A new key keeps the list of features.
  state.secret = new Uint8Array(32).fill(1);
  expect(await fetchedBy(state.client)).toBe(2);
  await state.serve(spamModel());
  await fetchedBy(state.client);
  expect([...state.entries.keys()].sort()).toEqual(['spam/0', 'spam/head']);
});

test('opting out drops the topic model, and keeps what was seen', async () => {
  const { client, serve, entries } = rig();
  await serve(topicModel(3, 8, scattered(1)));
  await client.topic(mailOf([1]));
  await client.dropTopicModel();
  expect([...entries.keys()]).toEqual([expect.stringMatching(/^seen\/[0-9a-f]{64}$/)]);
  expect((await client.topic(mailOf([1]))).repeated).toBe(true);
});

test('no topic is given away unless its record could be stored', async () => {
  const put = async (name) => {
    if (name.startsWith('seen/')) throw new Error('the disk is full');
  };
  const { client, serve, learned } = rig({ storage: { ...memoryStorage(), put } });
  await serve(topicModel(3, 8, scattered(1)));
  await expect(client.topic(mailOf([1]))).rejects.toThrow('the disk is full');
  expect(learned).toEqual([]);
});

test('waiting calls are bounded, and closing ends them', async () => {
  const { client } = rig();
  const waiting = Promise.allSettled(range(MAX_WAITING_CALLS).map(() => client.status()));
  const excess = client.status();
  client.close();
  await expect(excess).rejects.toThrow('1000 calls are waiting');
  expect(new Set((await waiting).map(({ reason }) => reason.obstacle))).toEqual(new Set(['connection']));
});

test('version 1 of the frames, the stored entries and the encryption stays as it is', async () => {
  const { serve, provider, client, entries } = rig();
  await serve(spamModel(2));
  const line = localLine(provider);
  const ask = async (hex) => Buffer.from(await line.exchange(Buffer.from(hex, 'hex'))).toString('hex');
  expect(await ask('010002')).toBe('8200');
  expect(await ask('010001')).toBe('81');
  expect(await ask('02')).toBe('8301000000000000');
  expect(await ask('0301')).toBe('8201');
  expect(await ask('0300')).toMatchInlineSnapshot(
    `"84252c15deda1112d2ecd776a8708ed12f0a33e5580e89196d7fec13c62f417ad6"`,
  );
  expect(await ask('04')).toBe('8500000002000000000000000a');
  // The same bytes each time, or a client could average the noise away. Caches depend on them too.
  const piece = await ask('050000');
  expect(await ask('050000')).toBe(piece);
  expect(createHash('sha256').update(piece).digest('hex')).toMatchInlineSnapshot(
    `"e95b9205885dcec9c38f0df27dd9d6024d22359e657343c6a9a5895112b18400"`,
  );
  expect(filterRequests.encode({ type: 'piece', index: 258 })).toEqual(Uint8Array.of(5, 1, 2));
  expect(() => filterReplies.decode(Uint8Array.of(0x82, 9))).toThrow('not one of 3 known codes');

  await client.spam(NO_FEATURES);
  expect(Buffer.from(entries.get('spam/head')).toString('hex')).toMatchInlineSnapshot(
    `"01252c15deda1112d2ecd776a8708ed12f00000002000000000000000a"`,
  );
  await serve(topicModel(3, 8, (word, topic) => Number(word === topic)));
  await client.topic(mailOf([2]));
  expect([...entries].find(([name]) => name.startsWith('seen/'))).toMatchInlineSnapshot(`
    [
      "seen/cef11fd99b6a932059867334e1b5b044279ee3722eff62ba164f14b03f06aee3",
      Uint8Array [
        1,
        0,
        2,
      ],
    ]
  `);
});
