import { expect, test } from 'vitest';
import { scene } from './scene.ts';

/** All that the server can tell of a client without breaking a cipher, down to the millisecond. */
function traceOf({ link }) {
  return link.seen.map(({ atMs, event, frame = {}, bytes }) => {
    const clear = Object.entries(frame).filter(([, value]) => !(value instanceof Uint8Array));
    return { atMs, event, bytes, ...Object.fromEntries(clear) };
  });
}

const contentOf = ({ link }, type, field) =>
  link.seen.filter(({ frame }) => frame?.type === type).map(({ frame }) => Buffer.from(frame[field]));

/**
 * Two clients come online together on identical networks. One does nothing. The other rings, talks, mutes,
 * hangs up, is rung, declines, answers and loses its connection in a call. Both leave at the same moment.
 */
async function idleAndBusy({ leak = () => undefined, tamper } = {}) {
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

  for (const person of [idle, busy]) person.link.tamper = tamper?.();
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

const corruptEverything = () => (frame) => {
  if (frame.type === 'answer') return [{ ...frame, common: frame.common.map((byte) => byte ^ 0x55) }];
  return [frame.type === 'dial' ? { ...frame, tokens: frame.tokens.map(() => 0) } : frame];
};

test('it still does when the server corrupts all that it fetches', async () => {
  const { idle, busy } = await idleAndBusy({ tamper: corruptEverything });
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

test('a server that rewinds time after a reload gets no token twice', async () => {
  const { people, reach, time, world } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  ana.call(ben);
  await reach('incoming', ben);
  await time.pass(8000);

  // It names rounds from before the reload, and takes whatever the client sends for them.
  const back = 5 * world.profile.roundTicks;
  ana.link.tamper = (frame) =>
    frame.beat
      ? [{ type: 'beat', beat: { ...frame.beat, tick: frame.beat.tick - back, uploadTick: 0 } }]
      : [frame];
  ana.link.withheld = ({ type }) => type !== 'auth';
  ana.reload();
  await time.until('connection', () => ana.online);
  ana.call(ben);
  await time.pass(7000);

  const rounds = ana.link.seen.filter(({ frame }) => frame?.type === 'token').map(({ frame }) => frame.round);
  expect(new Set(rounds).size).toBeLessThan(rounds.length - 1);
  const tokens = contentOf(ana, 'token', 'token').map((token) => token.toString('hex'));
  expect(new Set(tokens).size).toBe(tokens.length);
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
  ana.link.withheld = ({ type }) => type === 'key' || type === 'selector';
  ana.engine.hangUp();
  await reach('idle', ben);
  ana.heard.length = 0;
  ben.call(ana);
  await reach('incoming', ana);
  ana.answer();
  await time.pass(8000);
  expect([ana.phase, ben.phase, ana.heard]).toEqual(['connecting', 'connecting', []]);
});
