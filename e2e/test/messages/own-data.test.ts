/** Moving an identity to another device, and deleting it. */
import { expect, test } from 'vitest';
import { allAre, conversation, heard, say, scene } from './scene.ts';

test('a move keeps the history, and loses nothing that was on its way', async () => {
  const { people, until, move } = await scene(['Ada', 'Bo']);
  const [old, bo] = people;
  await say(bo, old, 'before');
  await until('delivery', () => allAre('delivered', bo, old));
  await say(old, bo, 'unsent');
  const arrive = await move(old);
  await expect(say(old, bo, 'too late')).rejects.toThrow(/has moved/);
  await say(bo, old, 'between');
  const ada = await arrive();
  await say(ada, bo, 'after');
  await until('delivery', async () => (await allAre('delivered', bo, ada)) && allAre('delivered', ada, bo));
  expect([await heard(ada, bo), await heard(bo, ada)]).toEqual([
    ['before', 'between'],
    ['unsent', 'after'],
  ]);
  old.reload();
  expect(old.engine.view.connection).toEqual({ status: 'halted', halt: { reason: 'moved' } });
});

test('what the recipient has cleared does not come back with an import', async () => {
  const { people, until, move } = await scene(['Ada', 'Bo']);
  const [old, bo] = people;
  await say(old, bo, 'once');
  const arrive = await move(old, false);
  await until('delivery', () => allAre('delivered', old, bo));
  await bo.engine.messages.clearConversation(bo.idOf(old));
  const ada = await arrive();
  await until('delivery', () => allAre('delivered', ada, bo));
  expect([await heard(bo, ada), bo.arrivals.length]).toEqual([[], 1]);
});

test('a stale export takes over from a device that went on, which is then kept out', async () => {
  const { people, until, rounds, move } = await scene(['Ada', 'Bo', 'Cy']);
  const [owner, old, cy] = people;
  const id = await owner.engine.messages.createRoom('Three', [owner.idOf(old), owner.idOf(cy)]);
  await until('the group', () => conversation(old, id) && conversation(cy, id));
  await old.engine.setMode('calls');
  await say(old, owner, 'in the export');
  const arrive = await move(old, false);
  await old.engine.setMode('messages');
  for (const party of [owner, id]) await say(old, party, 'only on the old one');
  for (const party of [old, id]) await say(owner, party, 'to the old one');
  await until('delivery', async () => old.arrivals.length === 2 && allAre('delivered', old, id));
  await rounds(4);

  const bo = await arrive();
  expect(old.engine.view.connection.halt).toEqual({ reason: 'replaced' });
  await old.engine.setMode('calls');
  await rounds(1);
  expect([old.engine.view.connection.halt, bo.online]).toEqual([{ reason: 'moved' }, true]);
  await expect(say(old, owner, 'in vain')).rejects.toThrow(/has moved/);
  await bo.engine.setMode('messages');

  for (const party of [owner, id]) await say(bo, party, 'from the new one');
  await until('delivery', async () => (await allAre('delivered', bo, owner)) && allAre('delivered', bo, id));
  for (const party of [bo, id]) await say(owner, party, 'to the new one');
  await until(
    'delivery',
    async () => (await allAre('delivered', owner, bo)) && (await heard(bo, id)).includes('to the new one'),
  );
  expect(await heard(owner, bo)).toEqual(['in the export', 'only on the old one', 'from the new one']);
  expect(await heard(cy, id)).toContain('from the new one');
  for (const party of [owner, id]) expect((await heard(bo, party)).at(-1)).toBe('to the new one');
});

test("both sides can move at once, also a group's owner", async () => {
  const { people, until, move } = await scene(['Ada', 'Bo']);
  const id = await people[0].engine.messages.createRoom('Two', [people[0].idOf(people[1])]);
  await until('the group', () => conversation(people[1], id));
  const arrivals = await Promise.all(people.map((person) => move(person)));
  const [ada, bo] = [await arrivals[0](), await arrivals[1]()];
  await Promise.all([say(ada, bo, 'a'), say(bo, ada, 'b'), say(ada, id, 'c'), say(bo, id, 'd')]);
  await until('arrival', () => ada.arrivals.length + bo.arrivals.length === 4);
  expect([await heard(bo, ada), await heard(ada, bo), await heard(bo, id), await heard(ada, id)]).toEqual([
    ['a'],
    ['b'],
    ['c'],
    ['d'],
  ]);
});

test('deleting the account leaves nothing of it on the server', async () => {
  const { people, rounds, world } = await scene(['Ada']);
  const [ada] = people;
  const rows = () =>
    ['accounts', 'slots', 'tuples', 'knocks', 'cards'].map((table) =>
      world.database.prepare(`SELECT count(*) FROM ${table}`).pluck().get(),
    );
  await ada.engine.messages.setHandle('ada');
  await rounds(3);
  expect(rows()).not.toContain(0);
  const deleted = ada.engine.deleteAccount();
  await rounds(3);
  await deleted;
  expect([rows(), ada.engine.view.connection.status]).toEqual([[0, 0, 0, 0, 0], 'offline']);
  await expect(ada.engine.deleteAccount()).rejects.toThrow(/not online/);
});

test('removing a contact erases the conversation', async () => {
  const { people, until } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  await bo.engine.messages.sendFile(bo.idOf(ada), { name: 'a', type: 'a/b', bytes: new Uint8Array(9) });
  await until('arrival', () => ada.arrivals.length);
  await ada.engine.removeContact(ada.idOf(bo));
  await until('the save', () => ada.stored.records.size === 1);
  expect([...ada.stored.records.keys()]).toEqual(['head']);
});
