import { Conference } from '@sotto/shared/calls/conference';
import { PROFILES } from '@sotto/shared/plan';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scene } from './scene.ts';

async function groupScene(names, options) {
  const made = await scene(names, options);
  const { people, time } = made;
  const [host, ...guests] = people;
  const id = await host.engine.contacts.createGroup(
    'Walkers',
    guests.map((guest) => host.idOf(guest)),
  );
  const presence = (person) => person.engine.call.members?.map((member) => member.presence).sort();
  const gather = (...who) =>
    time.until('everyone', () =>
      who.every((one) => presence(one)?.filter((is) => is === 'present').length === who.length - 1),
    );

  async function start(caller, ...callees) {
    caller.engine.dial(id);
    await made.reach('incoming', ...callees);
    for (const callee of callees) callee.answer();
    await gather(caller, ...callees);
  }

  /** The least share that any of them heard of any other in the next `ms`. */
  async function chat(who, ms) {
    const startMs = time.nowMs;
    await time.pass(ms + 1000);
    const share = (listener, { name }) =>
      listener.heard.filter(
        ({ speaker, spokenAtMs }) => speaker === name && spokenAtMs > startMs && spokenAtMs <= startMs + ms,
      ).length /
      (ms / 20);
    return Math.min(
      ...who.flatMap((one) => who.filter((other) => other !== one).map((other) => share(one, other))),
    );
  }
  return { ...made, id, presence, gather, start, chat };
}

test('a new group of four is rung, and each hears the other three; the next call rings all at once', async () => {
  const { people, id, start, chat, reach, time } = await groupScene(['Ana', 'Ben', 'Cleo', 'Dev']);
  const [ana, ben, cleo, dev] = people;
  await start(ana, ben, cleo, dev);
  expect(dev.engine.view.groups).toMatchObject([{ id, name: 'Walkers', strangers: 0 }]);
  await time.pass(2000);
  expect(await chat(people, 8000)).toBe(1);
  expect(dev.engine.view.contacts.filter(({ reply }) => reply)).toEqual([]);

  for (const person of [ana, ben, cleo]) person.engine.hangUp();
  await reach('idle', dev);
  await time.pass(5000);
  expect(people.map(({ outcomes }) => outcomes)).toEqual(people.map(() => ['completed']));
  cleo.engine.dial(id);
  expect(await reach('incoming', ana, ben, dev)).toBeLessThan(2500);
});

test('someone who declined can join late, and nobody hears them or is heard before that', async () => {
  const { people, id, start, gather, chat, reach, time, presence } = await groupScene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  await start(ana, ben);
  await reach('incoming', cleo);
  cleo.engine.decline();
  await time.pass(6000);
  expect([cleo.phase, cleo.heard, presence(ana)]).toEqual(['idle', [], ['away', 'present']]);
  expect(cleo.engine.view.groups[0].callerIds).toHaveLength(2);

  cleo.engine.dial(id);
  expect(await chat([ana, ben], 10_000)).toBeGreaterThan(0.9);
  await gather(...people);
  expect(await chat(people, 4000)).toBe(1);
});

test('the others change their keys when someone leaves, even if that one goes on listening', async () => {
  const { people, start, chat, time, presence } = await groupScene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  await start(ana, ben, cleo);
  await time.pass(2000);

  // Her client says goodbye, but keeps its call, its keys and its queries.
  const { seal } = Conference.prototype;
  const farewell = vi
    .spyOn(Conference.prototype, 'seal')
    .mockImplementation(function (profile, tick, utterance) {
      const hers =
        this.peer(ana.idOf(cleo)) === undefined && this.peer(ben.idOf(ana)) && this.peer(ana.idOf(ben));
      return seal.call(this, profile, tick, { ...utterance, leaving: Boolean(hers) });
    });
  onTestFinished(() => farewell.mockRestore());
  cleo.link.intercept = (frame) => (frame.type === 'token' ? [] : [frame]);
  await time.until('her absence', () => [ana, ben].every((one) => presence(one).includes('away')));
  const leftMs = time.nowMs;
  expect(await chat([ana, ben], 6000)).toBeGreaterThan(0.95);
  expect(cleo.phase).toBe('talking');
  expect(cleo.heard.filter(({ spokenAtMs }) => spokenAtMs > leftMs)).toEqual([]);
});

test('a member who vanishes is dropped, and comes back after a reload', async () => {
  const { people, id, start, gather, chat, time, presence } = await groupScene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  await start(ana, ben, cleo);
  cleo.vanish();
  await time.until('her absence', () => [ana, ben].every((one) => presence(one).includes('away')));
  cleo.reload();
  await time.until('the call', () => cleo.engine.view.groups[0].callerIds.length === 2);
  cleo.engine.dial(id);
  await gather(...people);
  await time.pass(2000);
  expect(await chat(people, 4000)).toBe(1);
});

test('a call of four survives a restart of the server, on a lossy link', async () => {
  const person = { weather: { delayMs: 25, jitterMs: 30, loss: 0.02 } };
  const { people, world, start, chat, time } = await groupScene(['Ana', 'Ben', 'Cleo', 'Dev'], { person });
  await start(...people);
  world.stopServer();
  await time.pass(2000);
  world.startServer();
  await time.pass(20_000);
  expect(await chat(people, 10_000)).toBeGreaterThan(0.85);
});

test('a ring that all decline says so, and one that is cancelled stops', async () => {
  const { people, id, reach, time } = await groupScene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  ana.engine.dial(id);
  await reach('incoming', ben, cleo);
  for (const person of [ben, cleo]) person.engine.decline();
  await reach('idle', ana);
  ana.engine.dial(id);
  await reach('incoming', ben, cleo);
  ana.engine.hangUp();
  expect(await reach('idle', ben, cleo)).toBeLessThan(2500);
  await time.pass(100);
  expect([ana.outcomes, ben.outcomes]).toEqual([
    ['declined', 'cancelled'],
    ['declined', 'missed'],
  ]);
});

test("members who are not each other's contacts both talk with the one who is", async () => {
  const { people, id, reach, chat, time } = await groupScene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  await ben.engine.removeContact(ben.idOf(cleo));
  ana.engine.dial(id);
  await reach('incoming', ben, cleo);
  for (const person of [ben, cleo]) person.answer();
  await time.pass(12_000);
  expect(ben.engine.view.groups[0].strangers).toBe(1);
  expect(await chat([ana, ben], 4000)).toBe(1);
  expect(await chat([ana, cleo], 4000)).toBeGreaterThan(0.9);
  expect(cleo.heard.filter(({ speaker }) => speaker === 'Ben')).toEqual([]);
});

test('a group is refused with too few people, and its call on a plan with one channel', async () => {
  const { people, id } = await groupScene(['Ana', 'Ben', 'Cleo'], { profile: PROFILES.crowd });
  const [ana, ben] = people;
  await expect(ana.engine.contacts.createGroup('Two', [ana.idOf(ben)])).rejects.toThrow(/from 2 to 3 people/);
  expect(() => ana.engine.dial(id)).toThrow(/don't allow a call of 3/);
});

test('a first ring that goes unanswered leaves the same as one that found them busy, and can be repeated', async () => {
  const { world, people, id, connect, reach, gather, time } = await groupScene(['Ana', 'Ben', 'Cleo', 'Dev']);
  const [ana, ben, cleo, dev] = people;
  const other = await world.person('Other');
  await dev.befriend(other);
  await connect(other, dev);
  ana.engine.dial(id);
  await reach('incoming', ben, cleo);
  ben.answer();
  await reach('idle', cleo);
  await time.pass(100);
  for (const person of [cleo, dev]) {
    expect(person.engine.view).toMatchObject({
      groups: [],
      history: [{ partyId: person.idOf(ana), outcome: 'missed' }],
    });
  }

  dev.engine.hangUp();
  ben.engine.ringAgain();
  await reach('incoming', cleo, dev);
  for (const person of [cleo, dev]) person.answer();
  await gather(...people);
});

test('a member who only ever greets, with ever new keys, shows as listening and hardly disturbs the others', async () => {
  const { people, id, start, chat, reach, time, presence } = await groupScene(['Ana', 'Ben', 'Cleo']);
  const [ana, ben, cleo] = people;
  await start(ana, ben);
  await reach('incoming', cleo);
  const { seal } = Conference.prototype;
  const pestering = vi
    .spyOn(Conference.prototype, 'seal')
    .mockImplementation(function (profile, tick, utterance) {
      const others = [ana, ben].map((one) => this.peer(cleo.idOf(one)));
      if (others.includes(undefined)) return seal.call(this, profile, tick, utterance);
      const fresh = new Conference(2, id);
      fresh.admit(others[tick % 2].contact, 0, 0);
      return seal.call(fresh, profile, tick, utterance);
    });
  onTestFinished(() => pestering.mockRestore());
  cleo.answer();
  await time.pass(8000);
  expect(presence(ana)).toEqual(['listening', 'present']);
  expect(await chat([ana, ben], 8000)).toBeGreaterThan(0.85);
});
