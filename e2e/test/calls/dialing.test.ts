import { PROFILES } from '@sotto/shared/plan';
import { expect, test } from 'vitest';
import { scene } from './scene.ts';

test('a call rings, connects, carries every packet both ways, and ends on both sides', async () => {
  const { people, reach, talk, time } = await scene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  ana.call(ben);
  expect(await reach('incoming', ben)).toBeLessThan(2500);
  await time.pass(3000);
  expect(ben.heard).toEqual([]);
  expect(ana.phase).toBe('outgoing');

  ben.answer();
  expect(await reach('talking', ana, ben)).toBeLessThan(3600);
  expect(await talk(ana, ben, 6000)).toBe(1);
  ben.engine.hangUp();
  expect(await reach('idle', ana, ben)).toBeLessThan(300);
  await time.pass(5000);
  expect([ana.outcomes, ben.outcomes, cleo.outcomes]).toEqual([['completed'], ['completed'], []]);
  expect(cleo.heard).toEqual([]);
  expect(ben.engine.view.contacts.find(({ name }) => name === 'Ana').reply).toBeUndefined();
});

test('the crowd profile carries a call on its one channel', async () => {
  const { people, connect, talk } = await scene(['Ana', 'Ben'], { profile: PROFILES.crowd, packetMs: 60 });
  await connect(...people);
  expect(await talk(...people, 18_000)).toBe(1);
});

test('a declined call says so, and calling again at once rings again', async () => {
  const { people, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  ana.call(ben);
  await reach('incoming', ben);
  ben.engine.decline();
  await reach('idle', ana);
  ana.call(ben);
  await reach('incoming', ben);
  ben.answer();
  await reach('talking', ana, ben);
  await time.pass(100);
  expect([ana.outcomes, ben.outcomes]).toEqual([['declined'], ['declined']]);
});

test('a ring that nobody answers times out, and counts as one missed call', async () => {
  const { people, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  ana.call(ben);
  await reach('incoming', ben);
  expect(await reach('idle', ana, ben)).toBeGreaterThan(40_000);
  await time.pass(4000);
  expect([ana.outcomes, ben.outcomes]).toEqual([['unanswered'], ['missed']]);
  expect(ben.engine.view.unseenMissed).toBe(1);
});

test('an answer outlasts a few rounds in which both sides’ tokens come too late', async () => {
  const { people, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  ana.call(ben);
  await reach('incoming', ben);
  for (const { link } of people) link.intercept = (frame) => (frame.type === 'token' ? [] : [frame]);
  ben.answer();
  await time.pass(6000);
  for (const { link } of people) link.intercept = undefined;
  await reach('talking', ana, ben);
  expect([ana.outcomes, ben.outcomes]).toEqual([[], []]);
});

test('a cancelled ring stops at once', async () => {
  const { people, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  ana.call(ben);
  await reach('incoming', ben);
  await time.pass(1500);
  ana.engine.hangUp();
  expect(await reach('idle', ben)).toBeLessThan(300);
  await time.pass(6000);
  expect([ana.outcomes, ben.outcomes]).toEqual([['cancelled'], ['missed']]);
});

test.each([0, 700, 1400, 2100])(
  'two people who dial each other %i ms apart are connected',
  async (apartMs) => {
    const { people, reach, talk, time } = await scene(['Ana', 'Ben']);
    const [ana, ben] = people;
    ana.call(ben);
    await time.pass(apartMs);
    ben.call(ana);
    await reach('talking', ana, ben);
    expect(await talk(ana, ben, 6000)).toBe(1);
    expect([ana.outcomes, ben.outcomes]).toEqual([[], []]);
  },
);

test('calling again the moment after hanging up rings, even if the farewell is lost', async () => {
  const { people, connect, reach, talk, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await connect(ana, ben);
  await time.pass(500);
  ben.link.tamper = (frame) => [frame.type === 'answer' ? { type: 'beat', beat: frame.beat } : frame];
  ana.engine.hangUp();
  ana.call(ben);
  await time.pass(1000);
  ben.link.tamper = undefined;
  await reach('incoming', ben);
  ana.heard.length = 0;
  await time.pass(4000);
  expect([ana.phase, ana.heard]).toEqual(['outgoing', []]);
  ben.answer();
  await reach('talking', ana, ben);
  expect(await talk(ana, ben, 2000)).toBe(1);
});

test('a second caller is a missed call, and to them it looks unanswered', async () => {
  const { people, connect, reach, talk, time } = await scene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  await connect(ana, ben);
  cleo.call(ben);
  expect(await talk(ana, ben, 6000)).toBe(1);
  expect([ben.outcomes, cleo.phase]).toEqual([['missed'], 'outgoing']);
  await reach('idle', cleo);
  await time.pass(100);
  expect([ben.outcomes, cleo.outcomes, cleo.heard]).toEqual([['missed'], ['unanswered'], []]);
});

test('nothing said while muted is heard, then or later', async () => {
  const { people, connect, talk, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await connect(ana, ben);
  const fromMs = time.nowMs;
  ana.engine.setMuted(true);
  await time.pass(3030);
  expect(ben.engine.call).toMatchObject({ peerMuted: true, interrupted: false });
  ana.engine.setMuted(false);
  const toMs = time.nowMs;
  expect(await talk(ana, ben, 2000)).toBe(1);
  expect(ben.heard.filter(({ spokenAtMs }) => spokenAtMs > fromMs && spokenAtMs <= toMs)).toEqual([]);
});

test('going offline ends the call for the other side too', async () => {
  const { people, connect, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await connect(ana, ben);
  ana.engine.setOnline(false);
  expect(await reach('idle', ana, ben)).toBeLessThan(300);
  await time.pass(2000);
  expect(ana.link.seen.at(-1).event).toBe('disconnect');
  expect(() => ana.call(ben)).toThrow(/not online/);
});

test('a caller who vanishes shows as interrupted, and then as lost', async () => {
  const { people, connect, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await connect(ana, ben);
  ana.vanish();
  await time.pass(3000);
  expect(ben.engine.call).toMatchObject({ phase: 'talking', interrupted: true });
  await reach('idle', ben);
  await time.pass(100);
  expect(ben.outcomes).toEqual(['lost']);
});

test('a removed contact can no longer ring', async () => {
  const { people, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await ben.engine.removeContact(ben.idOf(ana));
  ana.call(ben);
  await time.pass(6000);
  expect([ben.phase, ben.outcomes]).toEqual(['idle', []]);
});

test('a call goes on over midnight, and the old day is erased soon after', async () => {
  const startMs = Date.UTC(2027, 0, 16) - 8000;
  const { people, connect, talk, world } = await scene(['Ana', 'Ben'], { startMs });
  const [ana, ben] = people;
  await connect(ana, ben);
  expect(await talk(ana, ben, 10_000)).toBe(1);
  const dayOfChain = () => ana.stored.vault.contacts[0].chain.day;
  expect(dayOfChain()).toBe(Math.floor(startMs / 86_400_000));

  world.stopServer();
  await world.time.pass(11 * 60_000);
  world.startServer();
  await world.time.until('new day', () => dayOfChain() === Math.ceil(startMs / 86_400_000));
  await world.time.until('reconnection', () => ben.online);
  await connect(ben, ana);
});

test.each(['caller', 'callee'])('a %s who reloads in a call can call straight back', async (role) => {
  const { people, connect, reach, talk, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await (role === 'caller' ? connect(ben, ana) : connect(ana, ben));
  await time.pass(2000);
  ben.reload();
  await time.until('connection', () => ben.online);
  ben.call(ana);
  await reach('incoming', ana);
  await time.pass(10_000);
  expect([ana.phase, ben.phase]).toEqual(['incoming', 'outgoing']);
  ana.answer();
  await reach('talking', ana, ben);
  expect(await talk(ana, ben, 2000)).toBe(1);
});

test('two people who invite each other at once, and open all four links, can call either way', async () => {
  const { world, connect, reach, talk } = await scene([]);
  const both = [await world.person('Ana'), await world.person('Ben')];
  const [ana, ben] = both.map(({ engine }) => engine.contacts);
  const invites = [await ana.createInvite(), await ben.createInvite()];
  const replies = [await ben.acceptLink(invites[0].code), await ana.acceptLink(invites[1].code)];
  const contacts = [await ana.acceptLink(replies[0].reply), await ben.acceptLink(replies[1].reply)];
  expect(contacts[0].safetyNumber).toBe(contacts[1].safetyNumber);
  for (const [caller, callee] of [both, both.toReversed()]) {
    await connect(caller, callee);
    expect(await talk(caller, callee, 2000)).toBe(1);
    caller.engine.hangUp();
    await reach('idle', callee);
  }
});
