/** A server that cheats, and contacts and strangers who send what no honest client does. Any error fails a test. */
import { x25519 } from '@noble/curves/ed25519.js';
import { pack, randomBytes, u8, u16, u32 } from '@sotto/shared/bytes';
import { dayOf } from '@sotto/shared/contacts/chain';
import { readLink } from '@sotto/shared/contacts/links';
import { contents } from '@sotto/shared/messages/content';
import { writeEnvelope } from '@sotto/shared/messages/envelope';
import { chainOf, newPass, sealKnock } from '@sotto/shared/messages/knocks';
import { newEntry } from '@sotto/shared/messages/lanes';
import { Messenger } from '@sotto/shared/messages/messenger';
import { linkBytes } from '@sotto/shared/messages/parcels';
import { Scheduler } from '@sotto/shared/messages/scheduler';
import { writeHint } from '@sotto/shared/messages/streams';
import { tupleKeys, wrap } from '@sotto/shared/messages/tuple';
import { PROFILES } from '@sotto/shared/plan';
import { describe, expect, test } from 'vitest';
import {
  ABSURD_PLANS,
  BAD_FRAMES,
  CARD_ATTACKS,
  DELAYING_ATTACKS,
  FLOOD,
  FLOOD_FRAMES,
  KNOCK_ATTACKS,
  SILENCING_ATTACKS,
} from '../../hostile/messages.ts';
import {
  allAre,
  breaking,
  conversation,
  heard,
  ROUND_MS,
  recordOf,
  say,
  scene,
  states,
  thread,
  traceOf,
} from './scene.ts';

/** Long ticks make the socket for calls cheap to simulate. */
const profile = { ...PROFILES.talk, tickMs: 2400 };
const NONE = new Uint8Array();

/**
 * The listener knows the victim and the decoy. The idle client has the same network and is treated the same, and its
 * slot is 16 further on, which gives it the same duties.
 */
async function stage() {
  const made = await scene(['Listener', 'Victim', 'Decoy'], { profile });
  const { world, people, rounds } = made;
  const [first, victim, decoy] = people;
  for (let slot = 3; slot < 16; slot++) (await world.person('Passer')).vanish();
  const [listener, idle] = [first, await world.person('Idle')].map((person) => {
    person.vanish();
    const network = { seed: 11, weather: { delayMs: 15, jitterMs: 10, loss: 0 } };
    return world.arrive(person.name, { ...network, stored: person.stored });
  });
  await rounds(2);
  const suspects = [listener, idle];
  const posts = { victim: victim.post, decoy: decoy.post, suspects: suspects.map(({ post }) => post) };
  const said = [];

  async function suffer(attack, during) {
    attack({ ...posts, victimSlot: victim.stored.vault.slot, roundMs: ROUND_MS });
    await during();
    for (const { post } of [victim, ...suspects]) post.tamper = post.intercept = undefined;
  }

  async function chat(length = 3) {
    said.push(`${said.length}`);
    await Promise.all([
      say(victim, listener, `victim ${said.at(-1)}`),
      say(listener, victim, `listener ${said.at(-1)}`),
      say(decoy, listener, 'decoy'),
    ]);
    await rounds(length);
  }

  async function expectUnharmed(name) {
    expect(traceOf(listener), name).toEqual(traceOf(idle));
    for (const [from, to] of [
      [victim, listener],
      [listener, victim],
    ]) {
      const got = await heard(to, from);
      const written = said.map((number) => `${from.name.toLowerCase()} ${number}`);
      expect(got, name).toEqual(written.slice(0, got.length));
      const delivered = (await states(from, to)).filter((state) => state === 'delivered');
      expect(delivered.length, `${name}: delivered`).toBeLessThanOrEqual(got.length);
    }
    expect(idle.arrivals, name).toEqual([]);
  }

  async function expectRecovery() {
    const done = async () =>
      (await allAre('delivered', victim, listener)) && allAre('delivered', listener, victim);
    await made.until('recovery', done);
    await expectUnharmed('afterwards');
  }
  return { ...made, victim, decoy, listener, idle, suspects, suffer, chat, expectUnharmed, expectRecovery };
}

test('attacks on tuples, rows and answers silence the victim, forge nothing, and show nothing of who listens', async () => {
  const { victim, listener, suffer, chat, expectUnharmed, expectRecovery } = await stage();
  for (const [name, attack] of SILENCING_ATTACKS) {
    await suffer(attack, chat);
    const number = (await states(victim, listener)).length;
    expect((await heard(listener, victim)).length, name).toBeLessThan(number);
    await expectUnharmed(name);
  }
  await expectRecovery();
});

test('attacks on labels, hints and confirmations show nothing, and double nothing', async () => {
  const { suffer, chat, expectUnharmed, expectRecovery } = await stage();
  for (const [name, attack] of DELAYING_ATTACKS) {
    await suffer(attack, chat);
    await expectUnharmed(name);
  }
  await expectRecovery();
});

test('attacks on cards and knocks show nobody false, and nothing of who looks or is knocked at', async () => {
  const { victim, decoy, listener, idle, suspects, suffer, rounds, until, expectUnharmed } = await stage();
  for (const person of [decoy, listener, idle]) await person.engine.messages.setHandle(person.name);
  /** A new connection reads the directory at once. */
  async function find(seeker, handle, alike = []) {
    await rounds(1);
    for (const { post } of [seeker, ...alike]) post.cut();
    const found = seeker.engine.messages.findHandle(handle);
    await rounds(2);
    return found;
  }
  for (const [name, attack] of CARD_ATTACKS) {
    await suffer(attack, async () => {
      await victim.engine.messages.setHandle('victim');
      expect(await find(listener, 'victim', [idle]), name).toBeUndefined();
    });
    await expectUnharmed(name);
  }
  await victim.engine.messages.setHandle('victim');
  expect(await find(listener, 'victim', [idle])).toMatchObject({ name: 'Victim' });

  expect(await find(victim, 'listener')).toMatchObject({ name: 'Listener' });
  const knocks = () => suspects.map(({ engine }) => engine.view.messaging.knocks.map(({ note }) => note));
  await victim.engine.messages.knock('listener', 'Knock knock');
  for (const [name, attack] of KNOCK_ATTACKS) {
    await suffer(attack, () => rounds(2));
    const doors = [...listener.stored.records.keys()].filter((key) => key.startsWith('door/'));
    expect(
      doors.filter((key) => listener.stored.records.get(key).pass),
      name,
    ).toEqual([]);
    await expectUnharmed(name);
  }
  await until('the knock', () => knocks()[0].length);
  expect(knocks()).toEqual([['Knock knock'], []]);
  await expectUnharmed('the knock');
});

test('absurd plans, bad frames and floods are met alike by both clients, and lose nothing', async () => {
  const { listener, suspects, suffer, chat, rounds, time, expectUnharmed, expectRecovery } = await stage();
  const events = [];
  breaking(Messenger, 'handle', (handle, [event], messenger) => {
    if (messenger.parts.pairs.channels.length === 2) events.push(event);
    handle(event);
  });
  await suffer(FLOOD, () => chat(2));
  expect(events.length).toBeLessThan(FLOOD_FRAMES / 5);
  await expectUnharmed('floods');

  for (const [name, attack] of ABSURD_PLANS) {
    await suffer(attack, () => rounds(1));
    expect(listener.engine.view.connection, name).toMatchObject({
      status: 'halted',
      halt: { reason: 'plan' },
    });
    await expectUnharmed(name);
    for (const { engine } of suspects) engine.setOnline(true);
  }
  for (const [name, attack] of BAD_FRAMES) {
    await time.until('connection', () => listener.online);
    await suffer(attack, () => time.until(`an end to a server that ${name}`, () => !listener.online));
    expect(listener.engine.view.connection.detail, name).toMatch(/the server sent a bad frame: ./);
    await expectUnharmed(name);
  }
  await expectRecovery();
});

describe('these checks catch a client that', () => {
  test('reconnects when its messages are not acknowledged', async () => {
    const { listener, victim, suffer, chat, expectUnharmed } = await stage();
    await suffer(SILENCING_ATTACKS.get("withholds the victim's tuples"), chat);
    await expectUnharmed();
    if (!(await allAre('delivered', listener, victim))) listener.post.cut();
    await chat(1);
    await expect(expectUnharmed('the trace')).rejects.toThrow(/the trace: expected/);
  });

  test("takes the server's word that a message is delivered", async () => {
    const { suffer, chat, expectUnharmed } = await stage();
    breaking(Scheduler, 'secured', (original, [sources, cycle]) => {
      const secured = original(sources, cycle);
      for (const source of sources.filter(({ peer, id }) => peer && secured(id, peer.acked))) {
        source.peer.acked++;
        source.settle();
      }
      return secured;
    });
    await suffer(SILENCING_ATTACKS.get('says that it has stored what it dropped'), chat);
    await chat(0);
    await expect(expectUnharmed('lies')).rejects.toThrow(/lies: delivered/);
  });
});

describe('a hostile contact', () => {
  /** `send` puts messages into Mal's outbox for Ada, as no honest client would write them. */
  async function friends() {
    const made = await scene(['Ada', 'Mal', 'Bo'], { profile });
    const [ada, mal, bo] = made.people;
    function enqueue(entries) {
      mal.vanish();
      recordOf(mal, 'pair/').outbox.push(...entries);
      mal.reload();
    }
    async function send(...heads) {
      const bytes = heads.map((head) => (head.type ? contents.encode(head) : head));
      enqueue(bytes.map((head) => newEntry(head, NONE, made.time.nowMs)));
      await made.until('delivery', () => recordOf(mal, 'pair/').outbox.length === 0);
    }
    async function expectLife(friend) {
      await Promise.all([say(ada, friend, 'ping'), say(friend, ada, 'pong')]);
      const done = async () =>
        (await heard(ada, friend)).includes('pong') && allAre('delivered', ada, friend);
      await made.until(`a word with ${friend.name}`, done, 16);
    }
    return { ...made, ada, mal, bo, enqueue, send, expectLife };
  }

  test('gets nothing shown but tidy messages of their own', async () => {
    const { ada, mal, bo, send, time, expectLife } = await friends();
    const room = await ada.engine.messages.createRoom('Ours', [ada.idOf(bo)]);
    const written = (id) => ({ id: new Uint8Array(8).fill(id), timeMs: 2 ** 48 - 1 });
    const key = {
      type: 'key',
      salt: recordOf(ada, 'room/').salt,
      epoch: 2 ** 32 - 1,
      secret: randomBytes(32),
    };
    await send(
      NONE,
      Uint8Array.of(200, 1, 2),
      Uint8Array.of(1, 2),
      pack([contents.encode({ type: 'text', ...written(1), text: 'a' }), Uint8Array.of(0xff)]),
      { type: 'text', ...written(1), text: 'a second with the same id' },
      { type: 'file', ...written(2), name: '../\u202egpj.exe\n', mediaType: 'text/html; <script>' },
      { ...key, seat: 0, day: 0 },
      { ...key, seat: 200, day: dayOf(time.nowMs) },
      { ...key, seat: 1, day: 2 ** 32 - 1 },
      { type: 'roster', name: 'Mine', members: [] },
      ...['removed', 'ended', 'left', 'renew'].map((type) => ({
        type,
        room: Buffer.from(room, 'base64url'),
      })),
    );
    const shown = await thread(ada, mal);
    expect(shown).toMatchObject([
      { text: 'a\ufffd', author: { name: 'Mal' } },
      { file: { name: expect.not.stringMatching(/[/\n\u202e]/), type: 'application/octet-stream' } },
    ]);
    expect(Math.max(...shown.map(({ timeMs }) => timeMs))).toBeLessThanOrEqual(time.nowMs);
    expect(ada.engine.view.messaging.conversations.filter((one) => one.room)).toMatchObject([
      { name: 'Ours', room: { status: 'open', members: [{ name: 'Bo' }] } },
    ]);
    ada.reload();
    await expectLife(mal);
  });

  test('derails only their own session with broken envelopes and pieces, and it starts again', async () => {
    const { ada, mal, bo, rounds, expectLife } = await friends();
    const { labels, seat } = recordOf(mal, 'pair/');
    const envelope = { opening: false, epoch: 0, earlier: 0, slot: 1, acks: [], seq: 0, piece: NONE };
    const plains = [
      new Uint8Array(400).fill(0xff),
      ...[
        { slot: 2 ** 32 - 1, seq: 2 ** 32 - 1, piece: randomBytes(9) },
        { piece: new Uint8Array(60) },
        { epoch: 2 ** 31, opening: true, piece: randomBytes(5) },
      ].map((change) => writeEnvelope({ ...envelope, ...change })),
    ];
    mal.post.intercept = (frame) => {
      if (frame.type !== 'deposit' || plains.length === 0) return [frame];
      const keys = tupleKeys({ chain: labels, seat }, frame.round * ROUND_MS);
      return [{ ...frame, tuple: wrap(keys, writeHint({ kind: 'opening', value: 0 }), plains.shift()) }];
    };
    await expectLife(bo);
    await rounds(3);
    expect([await thread(ada, mal), recordOf(ada, `pair/${ada.idOf(mal)}`).epoch > 2 ** 31]).toEqual([
      [],
      true,
    ]);
    await expectLife(mal);
  });

  test("can't bury the user's other conversations under requests for new group keys", async () => {
    const { ada, mal, bo, send, until } = await friends();
    const id = await ada.engine.messages.createRoom('Ours', [ada.idOf(mal), ada.idOf(bo)]);
    await until('the group', () => conversation(mal, id)?.room.status === 'open');
    bo.vanish();
    await send(...Array(40).fill({ type: 'renew', room: Buffer.from(id, 'base64url') }));
    expect(recordOf(ada, `pair/${ada.idOf(bo)}`).outbox.length).toBeLessThan(4);
  });
});

test("a stranger's malformed greetings and replies make no knock and no contact", async () => {
  const { people, rounds, time } = await scene(['Ada', 'Mal'], { strangers: true, profile });
  const [ada, mal] = people;
  await ada.engine.messages.setHandle('ada');
  const [adas, mals] = await Promise.all(people.map(({ engine }) => engine.contacts.createInvite()));
  const handle = { publicKey: x25519.getPublicKey(recordOf(ada, 'handle').keys[0].secretKey) };
  const invite = { inviteSecret: readLink(adas.code).secret };
  const piecesOf = (parcel) =>
    Array.from({ length: Math.ceil(parcel.length / 470) || 1 }, (_, seq) =>
      parcel.subarray(470 * seq, 470 * (seq + 1)),
    ).map((piece, seq, all) => pack([u8(seq), u8(all.length), u16(piece.length), piece]));
  const link = linkBytes(mals.code);
  const visits = [
    [handle, piecesOf(NONE)],
    [handle, piecesOf(pack([randomBytes(64), u16(40), randomBytes(40)]))],
    [handle, piecesOf(pack([randomBytes(64), u16(link.length), link]))],
    [invite, piecesOf(NONE)],
    [invite, piecesOf(pack([u8(2), u16(200), randomBytes(300)]))],
    [invite, [pack([u8(0), u8(255), u16(1)]), pack([u8(0), u8(1), u16(0xffff)])]],
  ];
  const posts = visits.flatMap(([lock, pieces]) => {
    const pass = newPass(dayOf(time.nowMs));
    return pieces.map((plain) => ({ lock, pass, plain }));
  });
  posts.push(...[0, 2 ** 32 - 1].map((day) => ({ lock: handle, pass: pack([u32(day), randomBytes(28)]) })));
  let firstRound = 0;
  mal.post.intercept = (frame) => {
    if (frame.type !== 'deposit' && frame.type !== 'knock') return [frame];
    firstRound ||= frame.round;
    const { lock, pass, plain } = posts[frame.round - firstRound] ?? {};
    if (lock && frame.type === 'knock') return [{ ...frame, knock: sealKnock(lock, pass, 1) }];
    if (!plain) return [frame];
    const keys = tupleKeys({ chain: chainOf(pass), seat: 0 }, frame.round * ROUND_MS);
    return [{ ...frame, tuple: wrap(keys, writeHint({ kind: 'short', value: plain[0] }), plain) }];
  };
  await rounds(posts.length + 6);
  const doors = [...ada.stored.records].flatMap(([key, door]) => (key.startsWith('door/') ? [door] : []));
  expect(doors.filter(({ pass }) => !pass)).toHaveLength(5);
  expect(doors).toHaveLength(6);
  expect(ada.engine.view).toMatchObject({ contacts: [], invites: [{}], messaging: { knocks: [] } });
});
