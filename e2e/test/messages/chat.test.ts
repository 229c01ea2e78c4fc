/** Two people who are online together. */
import { randomBytes } from 'node:crypto';
import { PROFILES } from '@sotto/shared/plan';
import { expect, test } from 'vitest';
import { allAre, conversation, heard, say, scene, states, thread } from './scene.ts';

test('a message is waiting, then sent, then delivered, and unread until it is looked at', async () => {
  const { people, until } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  await say(ada, bo, 'Hello');
  const seen = new Set();
  expect(
    await until('arrival', async () => seen.add(...(await states(ada, bo))) && bo.arrivals.length),
  ).toBeLessThanOrEqual(2);
  await until('delivery', async () => seen.add(...(await states(ada, bo))).has('delivered'));
  expect([...seen]).toEqual(['waiting', 'sent', 'delivered']);
  expect(conversation(bo, ada)).toMatchObject({
    unread: 1,
    last: { text: 'Hello', author: { name: 'Ada' } },
  });
  await bo.engine.messages.markRead(bo.idOf(ada));
  bo.reload();
  expect(conversation(bo, ada).unread).toBe(0);
});

test('any text survives, in order, and can be found', async () => {
  const { people, until } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  const texts = [
    '\ufeff<b>Café</b>',
    'שלום\n\tעולם\0',
    '👩🏽‍🚀'.repeat(60),
    'e\u0301 𠮷',
    '語'.repeat(400),
    'last',
  ];
  for (const text of texts) await say(ada, bo, text);
  await say(bo, ada, 'crossing');
  await until('delivery', () => allAre('delivered', ada, bo));
  expect([await heard(bo, ada), await heard(ada, bo)]).toEqual([texts, ['crossing']]);
  expect((await bo.engine.messages.search('CAFE b>')).map(({ text }) => text)).toEqual([texts[0]]);
  expect(await bo.engine.messages.search('cafe tea')).toEqual([]);
});

test('the largest file shows progress, and holds up no short message', async () => {
  const { people, until, rounds } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  const bytes = new Uint8Array(randomBytes(65_536));
  await ada.engine.messages.sendFile(ada.idOf(bo), { name: '../a\u202eb.png', type: 'image/png', bytes });
  const [{ progress: estimate }] = await thread(ada, bo);
  await rounds(20);
  await say(ada, bo, 'meanwhile');
  expect(await until('the short one', () => bo.arrivals.length)).toBeLessThanOrEqual(3);
  const [[sent], [coming]] = [await thread(ada, bo), await thread(bo, ada)];
  expect([sent.state, coming.state, coming.file.name]).toEqual(['waiting', 'arriving', '.._ab.png']);
  for (const { progress } of [sent, coming]) expect(progress.share).toBeCloseTo(0.11, 1);

  const took = 22 + (await until('the file', () => bo.arrivals.length === 2, 300));
  expect((took * 3840) / estimate.remainingMs).toBeCloseTo(1, 0.5);
  expect(await bo.engine.messages.file(coming.id)).toEqual(bytes);
  expect((await thread(bo, ada)).map(({ kind }) => kind)).toEqual(['file', 'text']);
});

test('what is too large, empty or unsaved is refused, and leaves nothing behind', async () => {
  const { people, until } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  const file = { name: 'a', type: '', bytes: new Uint8Array(65_537) };
  await expect(ada.engine.messages.sendFile(ada.idOf(bo), file)).rejects.toThrow(
    /65 KB, and the most is 64 KB/,
  );
  await expect(say(ada, bo, `${'é'.repeat(8192)}!`)).rejects.toThrow(/the most is 16 KB/);
  await expect(say(ada, bo, ' \n')).rejects.toThrow(/Type a message/);
  await expect(say(ada, 'nobody', 'hi')).rejects.toThrow(/can't get messages/);
  ada.stored.fault = new Error('disk full');
  await expect(say(ada, bo, 'lost')).rejects.toThrow('disk full');
  ada.stored.fault = undefined;
  await say(ada, bo, 'é'.repeat(8192));
  await until('delivery', () => allAre('delivered', ada, bo));
  expect(await heard(bo, ada)).toEqual(['é'.repeat(8192)]);
  expect(await states(ada, bo)).toHaveLength(1);
});

test("a device that can't save acknowledges nothing", async () => {
  const { people, until, rounds } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  bo.stored.fault = new Error('disk full');
  await say(ada, bo, 'keep me');
  await rounds(8);
  expect(await states(ada, bo)).toEqual(['sent']);
  bo.stored.fault = undefined;
  bo.reload();
  await until('delivery', () => allAre('delivered', ada, bo));
  expect(await heard(bo, ada)).toEqual(['keep me']);
});

test('either side can reload at any point of a round', async () => {
  const { people, until, rounds } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  const texts = Array.from({ length: 16 }, (_, step) => `${step} ${'x'.repeat(step * 60)}`);
  for (const [step, text] of texts.entries()) {
    await Promise.all([say(ada, bo, text), say(bo, ada, text)]);
    await rounds(2 + 1 / 16);
    people[step % 2].reload();
  }
  await until('delivery', async () => (await allAre('delivered', ada, bo)) && allAre('delivered', bo, ada));
  expect([await heard(bo, ada), await heard(ada, bo)]).toEqual([texts, texts]);
});

test.each([
  ['saver', 'messages', false, 0],
  ['saver', 'saver', false, 12],
  ['messages', 'messages', true, 12],
])('it works from %s to %s (strict: %s)', async (from, to, strict, accounts) => {
  const { people, until } = await scene(['Ada', 'Bo'], { accounts });
  const [ada, bo] = people;
  await Promise.all([ada.engine.setMode(from), bo.engine.setMode(to)]);
  for (const { engine } of people) await engine.messages.setStrict(strict);
  await say(ada, bo, 'slowly');
  await until('delivery', () => allAre('delivered', ada, bo), 100);
  expect(await heard(bo, ada)).toEqual(['slowly']);
});

test.each([
  ['messages', 0],
  ['saver', 12],
])('the data use that is shown for %s is what crosses (%d more accounts)', async (mode, accounts) => {
  const { people, rounds } = await scene(['Ada', 'Bo'], { accounts });
  const [ada] = people;
  await ada.engine.setMode(mode);
  await rounds(8);
  ada.post.seen.length = 0;
  let down = 0;
  ada.post.tamper = (frame) => {
    down += Object.values(frame).reduce(
      (sum, value) => sum + (value instanceof Uint8Array ? value.length : 0),
      0,
    );
    return [frame];
  };
  await rounds(64);
  const perHour = (ada.post.seen.reduce((sum, { bytes }) => sum + bytes, down) * 3_600_000) / (64 * 3840);
  expect(Math.abs(ada.engine.view.messaging.bytesPerHour[mode] / perHour - 1)).toBeLessThan(
    mode === 'saver' ? 0.3 : 0.05,
  );
});

test('calls are on in one mode only, and messages go on beside them', async () => {
  const { people, until, time } = await scene(['Ada', 'Bo']);
  const [ada, bo] = people;
  expect(() => ada.call(bo)).toThrow(/Calls are off/);
  expect(ada.link.seen).toEqual([]);
  await Promise.all(people.map(({ engine }) => engine.setMode('calls')));
  await time.until('calls', () => ada.online && bo.online);
  ada.call(bo);
  await say(ada, bo, 'pick up');
  await until('both', () => bo.phase === 'incoming' && bo.arrivals.length === 1);
});

test('it works on FastPIR', async () => {
  const { people, until } = await scene(['Ada', 'Bo'], { profile: PROFILES.fastpir });
  const [ada, bo] = people;
  await say(ada, bo, 'peer-reviewed');
  await until('arrival', () => bo.arrivals.length);
  expect(await heard(bo, ada)).toEqual(['peer-reviewed']);
});
