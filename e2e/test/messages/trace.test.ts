/** What the server and a contact can observe. Each comparison is of two worlds that differ only in what people do. */
import { ed25519 } from '@noble/curves/ed25519.js';
import { readEnvelope } from '@sotto/shared/messages/envelope';
import { Messenger } from '@sotto/shared/messages/messenger';
import { tupleKeys, unwrap } from '@sotto/shared/messages/tuple';
import { Visits } from '@sotto/shared/messages/visits';
import { PROFILES } from '@sotto/shared/plan';
import { describe, expect, test } from 'vitest';
import { breaking, framesOf, heard, ROUND_MS, recordOf, say, scene, states, traceOf } from './scene.ts';

const weather = { delayMs: 20, jitterMs: 15, loss: 0.02 };
/** Long ticks make the socket for calls cheap to simulate. */
const profile = { ...PROFILES.talk, tickMs: 960 };
const hex = (bytes) => Buffer.from(bytes).toString('hex');

/** Ada has calls too, Bo is strict, Cy saves data, and Di knows nobody. If `busy`, they do all that can be done. */
async function day(busy, accounts) {
  const options = { strangers: true, accounts, profile, person: { weather } };
  const { people, rounds } = await scene(['Ada', 'Bo', 'Cy', 'Di'], options);
  const [ada, bo, cy, di] = people;
  const act = (...deeds) => Promise.all(busy ? deeds.map((deed) => deed()) : []);
  const file = { name: 'a.bin', type: '', bytes: new Uint8Array(600).fill(1) };
  await ada.engine.setMode('calls');
  await di.engine.messages.setHandle('di.d');
  await act(
    () => bo.engine.messages.setStrict(true),
    async () => {
      for (const friend of [bo, cy]) await friend.befriend(ada);
    },
  );
  await rounds(2);
  await cy.engine.setMode('saver');
  ada.reload();
  const found = act(...[ada, cy].map((person) => () => person.engine.messages.findHandle('di.d')));
  await rounds(3);
  await act(
    async () => expect(await found).toEqual([{ name: 'Di' }, { name: 'Di' }]),
    () => say(cy, ada, 'from the saver'),
    () => say(ada, cy, 'to the saver'),
    async () => {
      const room = await ada.engine.messages.createRoom('Two', [ada.idOf(bo)]);
      await ada.engine.messages.sendFile(room, file);
    },
  );
  await rounds(8);
  await act(
    () => ada.engine.messages.knock('di.d', 'Hello'),
    () => say(bo, ada, 'from the strict'),
  );
  await rounds(6);
  bo.post.cut();
  await rounds(7);
  await act(() => di.engine.messages.answerKnock(di.engine.view.messaging.knocks[0].id, 'accept'));
  await rounds(10);
  await act(async () => {
    expect([await heard(ada, cy), await heard(cy, ada)]).toEqual([['from the saver'], ['to the saver']]);
    expect(await states(bo, ada)).toEqual(['delivered']);
    expect(await bo.engine.messages.file(bo.arrivals[0].id)).toEqual(file.bytes);
    expect(ada.engine.view.contacts.map(({ name }) => name)).toContain('Di');
  });
  for (const person of people) person.vanish();
  return people;
}

/** The same leading bytes would be the same label, nonce, key or query. */
function repeats(person) {
  const values = [
    ...framesOf(person, 'deposit').flatMap(({ tuple }) => [tuple.subarray(0, 6), tuple.subarray(6, 18)]),
    ...framesOf(person, 'knock').flatMap(({ knock }) => [knock.subarray(0, 32), knock.subarray(32, 40)]),
    ...framesOf(person, 'read').map(({ piece }) => piece.subarray(0, 32)),
  ].map(hex);
  return values.length - new Set(values).size;
}

/** Whether it starts as an X25519 public key does: with a point in the curve's group of prime order. */
function startsWithKey(knock) {
  const { Fp } = ed25519.Point;
  try {
    const u = Fp.fromBytes(knock.subarray(0, 32));
    return ed25519.Point.fromBytes(Fp.toBytes(Fp.div(Fp.sub(u, 1n), Fp.add(u, 1n)))).isTorsionFree();
  } catch {
    return false;
  }
}

/** The most by which any bit leans one way, in standard deviations. A header or padding in the clear would. */
function lean(samples) {
  const bits = Array.from({ length: 8 * samples[0].length }, (_, bit) => {
    const ones = samples.filter((bytes) => (bytes[bit >> 3] >> (bit & 7)) & 1).length;
    return Math.abs(2 * ones - samples.length) / Math.sqrt(samples.length);
  });
  return Math.max(...bits);
}

test.each([
  ['sent whole', 0],
  ['read privately', 9],
])('nothing that people do in any mode shows, with a backlog that is %s', async (_, accounts) => {
  const [idle, busy] = [await day(false, accounts), await day(true, accounts)];
  const [calls, messages] = traceOf(idle[0]);
  expect(calls.map(({ type }) => type)).toContain('upload');
  expect(messages.some(({ index }) => index > 8)).toBe(accounts > 0);
  expect(busy.map(traceOf)).toEqual(idle.map(traceOf));

  expect(busy.map(repeats)).toEqual([0, 0, 0, 0]);
  const [deposits, knocks] = ['deposit', 'knock'].map((type) => busy.flatMap((one) => framesOf(one, type)));
  expect(deposits.length).toBeGreaterThan(90);
  expect(lean(deposits.map(({ tuple }) => tuple))).toBeLessThan(7);
  expect(lean(knocks.map(({ knock }) => knock.subarray(32)))).toBeLessThan(7);
  expect(knocks.filter(({ knock }) => !startsWithKey(knock))).toEqual([]);
});

/** The server has Ada go through the same three rounds three times: again on a new connection, and after a reload. */
async function rewound() {
  const { people, rounds } = await scene(['Ada', 'Bo'], { strangers: true });
  const [ada, bo] = people;
  bo.vanish();
  await ada.engine.contacts.acceptLink((await invitation(bo)).code);
  await rounds(3);
  ada.post.intercept = (frame) => (frame.round === undefined ? [frame] : []);
  for (const [index, again] of [() => ada.post.cut(), () => ada.reload()].entries()) {
    ada.post.tamper = (frame) => [
      frame.duties
        ? { ...frame, duties: { ...frame.duties, round: frame.duties.round - 3 * (index + 1) } }
        : frame,
    ];
    again();
    await rounds(3);
  }
  const deposits = framesOf(ada, 'deposit');
  expect(deposits.length - new Set(deposits.map(({ round }) => round)).size).toBeGreaterThan(2);
  const tags = deposits.map(({ tuple }) => hex(tuple.subarray(0, 4)));
  return repeats(ada) + tags.length - new Set(tags).size;
}

async function invitation(person) {
  person.reload();
  const invite = await person.engine.contacts.createInvite();
  person.vanish();
  return invite;
}

test('replayed rounds get no label, nonce or knock key twice, also across a reload', async () => {
  expect(await rewound()).toBe(0);
});

/** What Bo can tell of Ada with the server's help: the round and the content of each of her tuples for him. */
async function bosView({ strict, busy, length }) {
  const { people, rounds } = await scene(['Ada', 'Bo', 'Cy'], { accounts: strict ? 10 : 0, profile });
  const [ada, bo, cy] = people;
  await ada.engine.messages.setStrict(strict);
  for (let round = 0; round < length; round++) {
    if (busy) await Promise.all([round < 8 && say(ada, cy, 'a'.repeat(700)), say(cy, ada, 'c'.repeat(700))]);
    if (round === 1 || round === 8) await Promise.all([say(ada, bo, 'one'), say(bo, ada, 'two')]);
    // She finds his second message only in the backlog.
    if (round === 8) ada.vanish();
    if (round === 10) bo.vanish();
    if (round === 15) ada.reload();
    await rounds(1);
  }
  expect(cy.arrivals.length > 0).toBe(busy);
  const { labels, peers } = recordOf(bo, 'pair/');
  return framesOf(ada, 'deposit').flatMap(({ round, tuple }) => {
    const plain = unwrap(tupleKeys({ chain: labels, seat: peers[0].seat }, round * ROUND_MS), tuple);
    const { seq, acks, piece } = plain ? readEnvelope(plain) : {};
    return plain ? [{ round, seq, acks, bytes: piece.length }] : [];
  });
}

test('a strict client shows a contact nothing of its other conversations', async () => {
  const quiet = await bosView({ strict: true, busy: false, length: 24 });
  expect(quiet.at(-1).acks).toEqual([0, 2]);
  expect(await bosView({ strict: true, busy: true, length: 24 })).toEqual(quiet);
});

describe('these checks catch a client that', () => {
  test('is not strict', async () => {
    const quiet = await bosView({ strict: false, busy: false, length: 6 });
    expect(await bosView({ strict: false, busy: true, length: 6 })).not.toEqual(quiet);
  });

  test('uses any round that it is given', async () => {
    breaking(Messenger, 'handle', (handle, [event], messenger) => {
      messenger.parts.head.usedMs = 0;
      handle(event);
    });
    expect(await rewound()).toBeGreaterThan(0);
  });

  test('knocks with bytes that are no key when it is idle', async () => {
    breaking(Visits, 'nextKnock', (next, args) => next(...args) ?? new Uint8Array(80).fill(0xff));
    const { people, rounds } = await scene(['Ada']);
    await rounds(2);
    expect(framesOf(people[0], 'knock').some(({ knock }) => !startsWithKey(knock))).toBe(true);
  });

  async function leaking(busy, delayMs) {
    const { people, rounds, time } = await scene(['Ada', 'Bo'], { profile, person: { weather } });
    const [ada, bo] = people;
    const connect = bo.post.connect.bind(bo.post);
    bo.post.connect = (listener) => {
      const { send, close } = connect(listener);
      const late = () => delayMs > 0 && bo.arrivals.length > 0;
      return {
        close,
        send: (...args) => (late() ? time.after(delayMs, () => send(...args)) : send(...args)),
      };
    };
    bo.post.cut();
    if (busy) await say(ada, bo, 'Hello');
    await rounds(4);
    return traceOf(bo);
  }

  test('sends 1 ms later once it has a message, and do not blame what makes it so', async () => {
    const idle = await leaking(false, 1);
    expect(await leaking(true, 1)).not.toEqual(idle);
    expect(await leaking(true, 0)).toEqual(idle);
  });
});
