import { expect, test } from 'vitest';
import { framesOf, scene, traceOf } from './scene.ts';

const contentOf = (person, type, field) => framesOf(person, type).map((frame) => Buffer.from(frame[field]));

/**
 * Two clients come online together on identical networks. One does nothing. The other rings, talks, mutes,
 * hangs up, is rung, declines, answers and loses its connection in a call. Both leave at the same moment.
 */
async function idleAndBusy({ leak = () => undefined } = {}) {
  const { world, time, people, reach, connect, talk } = await scene(['Friend']);
  const [friend] = people;
  const network = { seed: 7, weather: { delayMs: 20, jitterMs: 15, loss: 0.02 } };
  const [idle, busy] = [world.arrive('Idle', network), world.arrive('Busy', network)];
  for (const person of [idle, busy]) leak(person, time);
  await time.pass(500);
  await busy.befriend(friend);

  await connect(busy, friend);
  expect(await talk(busy, friend, 3000)).toBeGreaterThan(0.7);
  busy.engine.setMuted(true);
  await time.pass(1000);
  busy.engine.hangUp();
  await reach('idle', friend);
  friend.call(busy);
  await reach('incoming', busy);
  busy.engine.decline();
  await reach('idle', friend);
  await connect(friend, busy);

  await time.pass(6000);
  for (const person of [idle, busy]) person.link.cut();
  await time.pass(6000);
  expect(busy.phase).toBe('talking');
  for (const person of [idle, busy]) person.engine.setOnline(false);
  await time.pass(3000);
  return { idle, busy };
}

test('a client that rings, talks and hangs up looks exactly like an idle one', async () => {
  const { idle, busy } = await idleAndBusy();
  expect(new Set(traceOf(idle).map(({ type }) => type))).toEqual(
    new Set([undefined, 'auth', 'upload', 'token', 'key', 'selector']),
  );
  expect(traceOf(busy)).toEqual(traceOf(idle));
});

test('what it sends looks random, and never repeats', async () => {
  const { busy } = await idleAndBusy();
  for (const [type, field] of [
    ['upload', 'mailbox'],
    ['token', 'token'],
    ['key', 'piece'],
    ['selector', 'selector'],
  ]) {
    const contents = contentOf(busy, type, field);
    expect(new Set(contents.map((bytes) => bytes.toString('hex', 0, 8))).size, type).toBe(contents.length);
  }
  // A header or padding in the clear would make some bit of the mailbox lean one way. 0.25 is over 7 sigma.
  const mailboxes = contentOf(busy, 'upload', 'mailbox');
  expect(mailboxes.length).toBeGreaterThan(200);
  for (let bit = 0; bit < 8 * 256; bit++) {
    const ones = mailboxes.filter((bytes) => (bytes[bit >> 3] >> (bit & 7)) & 1).length;
    expect(Math.abs(ones / mailboxes.length - 0.5), `bit ${bit}`).toBeLessThan(0.25);
  }
});

/** Changes what a client sends, as a careless version of it might. */
function leaky(change) {
  return (person, time) => {
    const { link } = person;
    const connect = link.connect.bind(link);
    link.connect = (listener) => {
      const transport = connect(listener);
      return {
        ...transport,
        send: (bytes, delivery) => change(person, time, delivery, () => transport.send(bytes, delivery)),
      };
    };
    link.cut();
  };
}

test.each([
  [
    'sends nothing while muted',
    (person, _time, delivery, send) => (person.engine.view.muted && delivery === 'lossy') || send(),
  ],
  [
    'sends 1 ms later while ringing',
    (person, time, delivery, send) =>
      person.phase === 'outgoing' && delivery === 'lossy' ? time.after(1, send) : send(),
  ],
])('the comparison catches a client that %s', async (_name, change) => {
  const { idle, busy } = await idleAndBusy({ leak: leaky(change) });
  expect(traceOf(busy)).not.toEqual(traceOf(idle));
});

test('the comparison does not blame the harness that makes a client leaky', async () => {
  const { idle, busy } = await idleAndBusy({ leak: leaky((_person, _time, _delivery, send) => send()) });
  expect(traceOf(busy)).toEqual(traceOf(idle));
});

test('what an old query fetches never reaches a later call', async () => {
  const { people, connect, reach, time } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  await connect(ana, ben);
  await time.pass(6000);
  // The server keeps to the queries that Ana has now. If her next call used them, then how that call goes would
  // tell a colluding contact which row they were for.
  ana.link.intercept = (frame) => (frame.type === 'key' || frame.type === 'selector' ? [] : [frame]);
  ana.engine.hangUp();
  await reach('idle', ben);
  ana.heard.length = 0;
  ben.call(ana);
  await reach('incoming', ana);
  ana.answer();
  await time.pass(8000);
  expect([ana.phase, ben.phase, ana.heard]).toEqual(['connecting', 'connecting', []]);
});

test('a client that makes a group, rings it, talks and leaves looks exactly like an idle one', async () => {
  const { world, time, people, reach } = await scene(['Ben', 'Cleo']);
  const network = { seed: 5, weather: { delayMs: 20, jitterMs: 15, loss: 0.02 } };
  const [idle, busy] = [world.arrive('Idle', network), world.arrive('Busy', network)];
  await time.pass(500);
  for (const friend of people) await busy.befriend(friend);
  busy.engine.dial(
    await busy.engine.contacts.createGroup(
      'Three',
      people.map((friend) => busy.idOf(friend)),
    ),
  );
  await reach('incoming', ...people);
  for (const friend of people) friend.answer();
  await time.until('both voices', () => new Set(busy.heard.map(({ speaker }) => speaker)).size === 2);
  people[0].engine.hangUp();
  await time.pass(2000);
  busy.engine.hangUp();
  await time.pass(4000);
  expect(traceOf(busy)).toEqual(traceOf(idle));
});
