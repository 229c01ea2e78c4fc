/** Group conversations. Only the first person knows everyone. */
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { Room } from '@sotto/shared/messages/room';
import { expect, test } from 'vitest';
import { allAre, breaking, conversation, heard, say, scene, states, thread } from './scene.ts';

async function group(names, options) {
  const stage = await scene(names, options);
  const [owner, ...others] = stage.people;
  const id = await owner.engine.messages.createRoom(
    'Allotment',
    others.map((other) => owner.idOf(other)),
  );
  await stage.until(
    'the group',
    () => others.every((other) => conversation(other, id)?.room.status === 'open'),
    120,
  );
  return { ...stage, id };
}

const status = (person, id) => conversation(person, id)?.room.status;

test('one message reaches members who are not contacts, and says how many have it', async () => {
  const { people, until, id } = await group(['Ada', 'Bo', 'Cy', 'Di']);
  const [ada, bo, cy, di] = people;
  expect(conversation(bo, id)).toMatchObject({
    name: 'Allotment',
    room: {
      own: false,
      members: [{ name: 'Ada', contact: true }, { name: 'Cy', contact: false }, { name: 'Di' }],
    },
  });
  di.vanish();
  await say(bo, id, 'Beans are in');
  await until('two of three', async () => (await thread(bo, id))[0].deliveredTo.count === 2);
  expect(await thread(bo, id)).toMatchObject([{ state: 'sent', deliveredTo: { count: 2, of: 3 } }]);
  expect(cy.arrivals).toMatchObject([{ text: 'Beans are in', author: { name: 'Bo' }, conversationId: id }]);

  // Her absence stalls nobody, though it outlasts the window.
  const texts = Array.from({ length: 12 }, (_, index) => `${index}`.repeat(200));
  for (const text of texts) await say(bo, id, text);
  await until('the rest', () => ada.arrivals.length === 13);
  di.reload();
  await until('delivery', () => allAre('delivered', bo, id));
  expect(await heard(di, id)).toEqual(['Beans are in', ...texts]);
});

test("the others learn a member's own name, never the owner's name for them", async () => {
  const { people, until, id } = await group(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  const ids = [ada.idOf(bo), ada.idOf(cy)];
  await ada.engine.contacts.rename(ids[1], 'The bore');
  await ada.engine.messages.changeRoom(id, 'Renamed', ids);
  await until('the name', () => conversation(bo, id).name === 'Renamed');
  expect(conversation(bo, id).room.members.map(({ name }) => name)).toEqual(['Ada', 'Cy']);
});

test('a removed member who keeps listening reads nothing more, and a newcomer nothing earlier', async () => {
  const { people, until, rounds, id, world } = await group(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  await say(bo, id, 'before');
  await until('delivery', () => allAre('delivered', bo, id));
  // Without his channel to her, Cy never hears that he is out.
  cy.vanish();
  const pairs = [...cy.stored.records].filter(([key]) => key.startsWith('pair/'));
  for (const [key] of pairs) cy.stored.records.delete(key);
  cy.reload();
  const di = await world.person('Di');
  await ada.befriend(di);
  await ada.engine.messages.changeRoom(id, 'Allotment', [ada.idOf(bo), ada.idOf(di)]);
  await until('the change', () => conversation(bo, id).room.members.at(-1).name === 'Di');
  await Promise.all([say(ada, id, 'after'), say(bo, id, 'after too'), say(cy, id, 'let me in')]);
  await until('delivery', async () => (await allAre('delivered', bo, id)) && allAre('delivered', ada, id));
  await rounds(20);
  expect(await heard(cy, id)).toEqual(['before']);
  expect((await heard(di, id)).sort()).toEqual(['after', 'after too']);
  expect(await heard(bo, id)).toEqual(['after']);

  cy.vanish();
  for (const [key, value] of pairs) cy.stored.records.set(key, value);
  cy.reload();
  await until('the news', () => status(cy, id) === 'removed');
  expect((await thread(cy, id)).find(({ text }) => text === 'let me in').state).toBe('unconfirmed');
  await expect(say(cy, id, 'hello?')).rejects.toThrow(/no longer write/);
});

test("a sender's order holds across a change of keys", async () => {
  const { people, until, rounds, id } = await group(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  cy.vanish();
  const texts = Array.from({ length: 12 }, (_, index) => `${index}`.padEnd(330));
  for (const text of texts) await say(bo, id, text);
  await ada.engine.messages.changeRoom(id, 'Again', [ada.idOf(bo), ada.idOf(cy)]);
  await until('the change', () => conversation(bo, id).name === 'Again');
  await say(bo, id, 'last');
  await rounds(25);
  cy.reload();
  await until('delivery', () => allAre('delivered', bo, id));
  expect([await heard(cy, id), await heard(ada, id)]).toEqual([
    [...texts, 'last'],
    [...texts, 'last'],
  ]);
});

test('what waits for a roster that never comes goes under the next keys', async () => {
  const { people, until, id } = await group(['Ada', 'Bo']);
  const [ada, bo] = people;
  breaking(Room, 'takeRoster', (take, [channel, roster]) => {
    if (channel.state.seat === 0 || roster.name !== 'Lost') take(channel, roster);
  });
  await ada.engine.messages.changeRoom(id, 'Lost', [ada.idOf(bo)]);
  await until('the key', () => status(bo, id) === 'joining');
  await say(bo, id, 'meanwhile');
  await ada.engine.messages.changeRoom(id, 'Found', [ada.idOf(bo)]);
  await until('the roster', () => conversation(bo, id).name === 'Found');
  await say(bo, id, 'afterwards');
  await until('delivery', () => allAre('delivered', bo, id));
  expect(await heard(ada, id)).toEqual(['meanwhile', 'afterwards']);
});

test('a roster that comes after its messages have moved on holds nobody up', async () => {
  const { people, until, id } = await group(['Ada', 'Bo']);
  const [ada, bo] = people;
  const held = {};
  breaking(Room, 'takeRoster', (take, [channel, roster]) => {
    if (channel.state.seat === 0 || roster.name === 'Last') take(channel, roster);
    else held[roster.name] = () => take(channel, roster);
  });
  const rename = (name) => ada.engine.messages.changeRoom(id, name, [ada.idOf(bo)]);
  await rename('Late');
  await until('the first key', () => held.Late);
  await say(bo, id, 'meanwhile');
  await rename('Lost');
  await until('the second key', () => held.Lost);
  held.Late();
  await rename('Last');
  await until('delivery', () => allAre('delivered', bo, id));
  expect(await heard(ada, id)).toEqual(['meanwhile']);
});

test('a message is given up once all for whom it was written have been removed', async () => {
  const { people, until, rounds } = await scene(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  bo.vanish();
  const id = await ada.engine.messages.createRoom('Allotment', [ada.idOf(bo)]);
  await say(ada, id, 'for Bo '.repeat(2000));
  await rounds(3);
  await ada.engine.messages.changeRoom(id, 'Allotment', [ada.idOf(cy)]);
  await until('the group', () => status(cy, id) === 'open');
  expect(await states(ada, id)).toEqual(['unconfirmed']);
});

test('a message is given up if the group ends before its roster comes', async () => {
  const { people, until, rounds, id } = await group(['Ada', 'Bo']);
  const [ada, bo] = people;
  breaking(
    Room,
    'takeRoster',
    (take, [channel, roster]) => channel.state.seat === 0 && take(channel, roster),
  );
  await ada.engine.messages.changeRoom(id, 'Lost', [ada.idOf(bo)]);
  await until('the key', () => status(bo, id) === 'joining');
  await say(bo, id, 'meanwhile');
  await ada.engine.messages.leaveRoom(id);
  await until('the end', () => status(bo, id) === 'ended');
  await rounds(2);
  expect(await states(bo, id)).toEqual(['unconfirmed']);
});

test('what a member misses for 16 changes is given up, reaches no newcomer, and holds nothing up', async () => {
  const { people, until } = await scene(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  const id = await ada.engine.messages.createRoom('Allotment', [ada.idOf(bo)]);
  await until('the group', () => status(bo, id) === 'open');
  bo.vanish();
  await say(ada, id, 'before Cy');
  for (let change = 1; change <= 16; change++) {
    expect(await states(ada, id)).not.toContain('unconfirmed');
    await ada.engine.messages.changeRoom(id, `Change ${change}`, [ada.idOf(bo), ada.idOf(cy)]);
  }
  await say(ada, id, 'after Cy');
  bo.reload();
  await until('delivery', async () => (await states(ada, id))[1] === 'delivered', 600);
  expect((await states(ada, id))[0]).toBe('unconfirmed');
  expect([await heard(bo, id), await heard(cy, id)]).toEqual([['after Cy'], ['after Cy']]);
});

test('a member who comes back after an epoch has expired does not wait for its messages', async () => {
  const { people, until, rounds, skip, id } = await group(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  const meetAfter = async (days) => {
    skip(days * DAY_MS);
    for (const person of [ada, bo]) person.reload();
    await rounds(40);
  };
  cy.vanish();
  await say(bo, id, 'missed');
  bo.vanish();
  await ada.engine.messages.changeRoom(id, 'Later', [ada.idOf(bo), ada.idOf(cy)]);
  await meetAfter(2);
  // Ada renews the key that Cy has not collected, while Bo still has the first epoch. Then that expires.
  await meetAfter(29);
  await meetAfter(2);
  await say(bo, id, 'welcome back');
  cy.reload();
  await until('delivery', async () => (await states(bo, id))[1] === 'delivered', 200);
  expect((await states(bo, id))[0]).toBe('unconfirmed');
  expect(await heard(cy, id)).toEqual(['welcome back']);
});

test('a member can leave, and the group ends when its owner does', async () => {
  const { people, until, id } = await group(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  await expect(bo.engine.messages.changeRoom(id, 'Mine', [bo.idOf(ada)])).rejects.toThrow(
    /Only whoever made/,
  );
  await cy.engine.messages.leaveRoom(id);
  await until('the change', () => conversation(bo, id).room.members.length === 1);
  expect(conversation(bo, id).last.text).toMatch(/Cy.* is no longer/);
  await ada.engine.messages.leaveRoom(id);
  await until('the end', () => status(bo, id) === 'ended');
  expect([conversation(cy, id), conversation(ada, id)]).toEqual([undefined, undefined]);
});

test('a member can not write as another', async () => {
  const { people, until, rounds, id } = await group(['Ada', 'Bo', 'Cy']);
  const [ada, bo, cy] = people;
  for (const person of [bo, cy]) person.vanish();
  // Cy's device takes Bo's place in the epoch. All that it lacks is his identity key.
  const key = [...bo.stored.records.keys()].find((name) => name.startsWith('epoch/'));
  cy.stored.records.set(key, structuredClone(bo.stored.records.get(key)));
  cy.reload();
  await say(cy, id, 'forged');
  await rounds(8);
  cy.vanish();
  bo.reload();
  await say(bo, id, 'genuine');
  await until('arrival', () => ada.arrivals.length);
  expect(await heard(ada, id)).toEqual(['genuine']);
});

test('32 people fit, and 33 do not', async () => {
  const { world, people, until } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  for (let i = 0; i < 31; i++) {
    const other = await world.person(`Member ${i}`);
    await ada.befriend(other);
    other.vanish();
  }
  const ids = ada.engine.view.contacts.map(({ id }) => id);
  await expect(ada.engine.messages.createRoom('All', ids)).rejects.toThrow(/room for 32/);
  const id = await ada.engine.messages.createRoom('All', ids.slice(0, 31));
  await until('the roster', () => status(bo, id) === 'open', 80);
  await say(bo, id, 'Hello all');
  await until('arrival', () => ada.arrivals.length);
  expect(conversation(bo, id).room.members).toHaveLength(31);
});
