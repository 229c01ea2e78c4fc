/** How many messages, groups and knocks can wait, and what the user is told past that. */

import { x25519 } from '@noble/curves/ed25519.js';
import { randomBytes } from '@sotto/shared/bytes';
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { addressOf, findCard } from '@sotto/shared/messages/cards';
import { tupleKeys, unwrap } from '@sotto/shared/messages/tuple';
import { expect, test } from 'vitest';
import { NOW, person } from '../../../shared/test/contacts/people.ts';
import { device } from '../../../shared/test/messages/device.ts';
import { say, scene } from './scene.ts';

test('16 long messages, and 1,000 in all, wait for someone who is away', async () => {
  const [ada, bo] = (await scene(['Ada', 'Bo'])).people;
  bo.vanish();
  const long = 'a'.repeat(10_000);
  for (let sent = 0; sent < 16; sent++) await say(ada, bo, long);
  await expect(say(ada, bo, long)).rejects.toThrow('16 long messages');
  await Promise.all(Array.from({ length: 1000 - 16 }, () => say(ada, bo, 'short')));
  await expect(say(ada, bo, 'short')).rejects.toThrow('1000 of your messages');
});

test('a user is in 100 groups, and in 30 of any one owner', async () => {
  const { people, until } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  const create = () => ada.engine.messages.createRoom('Club', [ada.idOf(bo)]);
  const groupsOf = ({ engine }) => engine.view.messaging.conversations.filter(({ room }) => room);
  for (let made = 0; made < 31; made++) await create();
  await until('a refusal', () => groupsOf(ada).some(({ room }) => room.members.length === 0), 200);
  expect(groupsOf(bo)).toHaveLength(30);
  for (let made = 31; made < 100; made++) await create();
  await expect(create()).rejects.toThrow('You are in 100 groups');
});

test('8 knocks wait for an answer, each with a note of 140 characters', async () => {
  const { parts } = device({ vault: person('Ada'), records: {} }, NOW);
  const knock = (note: string) => {
    const card = { identityKey: randomBytes(32), knockKey: x25519.keygen().publicKey, name: 'Bo' };
    return parts.visits.knock({ handle: 'bo' }, card, note);
  };
  await expect(knock('é'.repeat(141))).rejects.toThrow('140 characters');
  for (let sent = 0; sent < 8; sent++) await knock('é'.repeat(140));
  await expect(knock('')).rejects.toThrow('8 of your knocks');
});

test('100 knocks wait for the user, for 30 days, and the oldest gives way', async () => {
  const earlier = Array.from({ length: 100 }, (_, n) => ({ id: `${n}`, name: `${n}`, timeMs: NOW - 1 - n }));
  const ada = device({ vault: person('Ada'), records: { strangers: { knocks: earlier, blocked: [] } } }, NOW);
  const { porch, handle } = ada.parts;
  const waiting = () => porch.view.knocks.map(({ name }) => name);
  handle.set('ada');
  const card = findCard(addressOf('ada', ada.keeper.vault.serverKey), handle.card);
  const { visits } = device({ vault: { ...person('Bo'), slot: 1 }, records: {} }, NOW).parts;
  await visits.knock({ handle: 'ada' }, card, '');

  porch.hear([{ slot: 1, timeMs: NOW, knock: visits.nextKnock(NOW) }], NOW);
  const [[door], [feed]] = [visits.sources, porch.feeds];
  for (const { seq } of door.offers()) feed.take(unwrap(tupleKeys(feed.stream, NOW), door.compose(seq, NOW)));
  expect(waiting()).toEqual(['Bo', ...earlier.slice(0, 99).map(({ name }) => name)]);
  ada.parts.forget(NOW + 30 * DAY_MS - 1);
  expect(waiting()).toEqual(['Bo', '0']);
});

test('a search gives the newest 100 messages', () => {
  const { history } = device({ vault: person('Ada'), records: {} }, NOW).parts;
  for (let n = 0; n <= 100; n++) history.put({ id: `${n}`, conversationId: 'c', kind: 'text', text: 'Tea' });
  expect(history.search('tea').map(({ id }) => Number(id))).toEqual(
    Array.from({ length: 100 }, (_, n) => 100 - n),
  );
});
