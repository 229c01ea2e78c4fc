/** Becoming contacts by one link, or by a handle and a knock. */
import { expect, test } from 'vitest';
import { allAre, conversation, heard, say, scene } from './scene.ts';

const contacts = ({ engine }) => engine.view.contacts.map(({ name }) => name);
const messaging = ({ engine }) => engine.view.messaging;

test('one link is enough, and the reply can still be opened by hand', async () => {
  const { people, until } = await scene(['Ada', 'Bo'], { strangers: true });
  const [ada, bo] = people;
  const { reply } = await bo.engine.contacts.acceptLink((await ada.engine.contacts.createInvite()).code);
  await say(bo, ada, 'It is me');
  expect(await until('the contact', () => contacts(ada).length)).toBeLessThan(9);
  await until('delivery', () => allAre('delivered', bo, ada));
  expect(await heard(ada, bo)).toEqual(['It is me']);
  expect(ada.engine.view).toMatchObject({ invites: [], contacts: [{ verified: false }] });
  expect(bo.engine.view.contacts).toMatchObject([{ safetyNumber: ada.engine.view.contacts[0].safetyNumber }]);
  expect(bo.engine.view.contacts[0].reply).toBeUndefined();
  expect(await ada.engine.contacts.acceptLink(reply)).toMatchObject({ name: 'Bo' });
  expect([...bo.stored.records.keys()].filter((key) => key.startsWith('visit/'))).toEqual([]);
});

test.each([0, 12])('also if the two are never online together (%d more accounts)', async (accounts) => {
  const { people, until, skip } = await scene(['Ada', 'Bo'], { strangers: true, accounts });
  const [ada, bo] = people;
  const { code } = await ada.engine.contacts.createInvite();
  ada.vanish();
  await bo.engine.contacts.acceptLink(code);
  await say(bo, ada, 'Got your link');
  expect(conversation(bo, ada).replyWaiting).toBe(true);
  await until('sent', () => allAre('sent', bo, ada));
  expect(conversation(bo, ada).replyWaiting).toBe(false);
  skip(3 * 86_400_000);
  ada.reload();
  await until('arrival', () => ada.arrivals.length, 20);
  expect(await heard(ada, bo)).toEqual(['Got your link']);
});

test('an invite that two people open makes one contact', async () => {
  const { people, rounds } = await scene(['Ada', 'Bo', 'Cy'], { strangers: true });
  const [ada, ...others] = people;
  const { code } = await ada.engine.contacts.createInvite();
  for (const { engine } of others) await engine.contacts.acceptLink(code);
  await rounds(20);
  expect(contacts(ada)).toHaveLength(1);
});

test('two who invite each other at once can both write', async () => {
  const { people, until } = await scene(['Ada', 'Bo'], { strangers: true });
  const [ada, bo] = people;
  const codes = await Promise.all(people.map(({ engine }) => engine.contacts.createInvite()));
  await Promise.all([
    ada.engine.contacts.acceptLink(codes[1].code),
    bo.engine.contacts.acceptLink(codes[0].code),
  ]);
  await Promise.all([say(ada, bo, 'one'), say(bo, ada, 'two')]);
  await until('delivery', async () => (await allAre('delivered', ada, bo)) && allAre('delivered', bo, ada));
  expect([await heard(bo, ada), await heard(ada, bo)]).toEqual([['one'], ['two']]);
});

async function directory(names) {
  const stage = await scene(names, { strangers: true });
  const [owner] = stage.people;
  await owner.engine.messages.setHandle(' @Ada.L ');
  await stage.until('the handle', () => messaging(owner).handle.status === 'held');
  await stage.rounds(1);
  async function find({ engine }, handle) {
    let result = 'pending';
    engine.messages.findHandle(handle).then((found) => {
      result = found;
    });
    await stage.until('the lookup', () => result !== 'pending', 10);
    return result;
  }
  async function knock(person, note) {
    expect(await find(person, 'ADA.l')).toEqual({ name: 'Ada' });
    await person.engine.messages.knock('ada.l', note);
  }
  return { ...stage, find, knock };
}

test('a knock waits for its answer, and accepting makes both contacts', async () => {
  const { people, until, rounds, knock } = await directory(['Ada', 'Bo']);
  const [ada, bo] = people;
  ada.vanish();
  await knock(bo, 'We met\non the train');
  await rounds(8);
  expect(bo.engine.view).toMatchObject({ invites: [], messaging: { knocking: [{ handle: 'ada.l' }] } });
  bo.vanish();
  ada.reload();
  await until('the knock', () => messaging(ada).knocks.length);
  const [request] = messaging(ada).knocks;
  expect([request.name, request.note, contacts(ada)]).toEqual(['Bo', 'We met on the train', []]);
  await ada.engine.messages.answerKnock(request.id, 'accept');
  await say(ada, bo, 'I remember');
  bo.reload();
  await until('arrival', () => bo.arrivals.length);
  expect(bo.engine.view).toMatchObject({
    contacts: [{ name: 'Ada', verified: false }],
    messaging: { knocking: [] },
  });
});

test('an ignored knock stays away, and someone blocked can not knock again', async () => {
  const { people, until, rounds, knock } = await directory(['Ada', 'Bo']);
  const [ada, bo] = people;
  const again = async () => {
    await bo.engine.messages.cancelKnock(messaging(bo).knocking[0].id);
    await knock(bo, '');
  };
  await knock(bo, '');
  for (const answer of ['ignore', 'block']) {
    await until('the knock', () => messaging(ada).knocks.length);
    await ada.engine.messages.answerKnock(messaging(ada).knocks[0].id, answer);
    ada.reload();
    await rounds(10);
    expect(messaging(ada).knocks).toEqual([]);
    await again();
  }
  await rounds(12);
  expect(messaging(ada)).toMatchObject({ knocks: [], blocked: [{ name: 'Bo' }] });
  expect([contacts(ada), contacts(bo)]).toEqual([[], []]);
});

test('a handle has one holder, outlasts its key, and can be given up', async () => {
  const { people, until, rounds, find, knock, skip } = await directory(['Ada', 'Bo']);
  const [ada, bo] = people;
  await expect(bo.engine.messages.setHandle('a b')).rejects.toThrow(/3 to 32/);
  await bo.engine.messages.setHandle('ada.l');
  await until('the refusal', () => messaging(bo).handle.status === 'taken');
  expect(await find(bo, 'nobody')).toBeUndefined();

  const key = () => ada.stored.records.get('handle').keys[0].secretKey;
  const first = key();
  skip(15 * 86_400_000);
  for (const person of people) person.reload();
  await rounds(3);
  expect(key()).not.toEqual(first);
  await knock(bo, 'still there?');
  await until('the knock', () => messaging(ada).knocks.length);

  await ada.engine.contacts.setOwnName('Ada L.');
  await rounds(3);
  expect(await find(bo, 'ada.l')).toEqual({ name: 'Ada L.' });

  await ada.engine.messages.setHandle('');
  await rounds(3);
  expect([await find(bo, 'ada.l'), ada.stored.records.get('handle').keys]).toEqual([undefined, []]);
});
