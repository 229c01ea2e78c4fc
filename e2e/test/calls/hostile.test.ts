import { PeerKeys } from '@sotto/shared/calls/peer-keys';
import { RoundGuard } from '@sotto/shared/round-guard';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  ANSWER_ATTACKS,
  PLAN_ATTACKS,
  ROW_ATTACKS,
  TIME_ATTACKS,
  TOKEN_ATTACKS,
} from '../../hostile/attacks.ts';
import { framesOf, scene, traceOf } from './scene.ts';

/** The listener is in a call with the victim. The idle client has the same network, and is treated the same. */
async function stage() {
  const made = await scene(['Victim', 'Decoy']);
  const { world, time, people, connect } = made;
  const [victim, decoy] = people;
  const network = { seed: 11, weather: { delayMs: 15, jitterMs: 10, loss: 0 } };
  const [listener, idle] = [world.arrive('Listener', network), world.arrive('Idle', network)];
  await time.pass(300);
  await listener.befriend(victim);
  await listener.befriend(decoy);
  await connect(listener, victim);
  // The decoy's rows are real greetings, which the listener has the key for.
  decoy.call(listener);
  await time.pass(6000);

  const everyone = [victim, decoy, listener, idle];
  const { roundTicks } = world.profile;
  async function suffer(attack, ms) {
    attack({ victim: victim.link, decoy: decoy.link, suspects: [listener.link, idle.link], roundTicks });
    await time.pass(500);
    const before = listener.heard.length;
    await time.pass(ms);
    for (const { link } of everyone) link.tamper = link.intercept = undefined;
    return listener.heard.length - before;
  }
  return { ...made, victim, listener, idle, suffer };
}

/** Sealing twice under one key and nonce leaves equal bytes wherever the two contents are equal. */
function repeats(person) {
  const byTick = new Map();
  const nonces = framesOf(person, 'upload').filter(({ tick, mailbox }) => {
    const earlier = byTick.get(tick);
    byTick.set(tick, mailbox);
    return earlier && mailbox.filter((byte, at) => byte === earlier[at]).length > 20;
  });
  const tokens = framesOf(person, 'token').map(({ token }) => token.join());
  return { nonces: nonces.length, tokens: tokens.length - new Set(tokens).size };
}

function expectUnharmed({ listener, idle }, name) {
  expect(traceOf(listener), name).toEqual(traceOf(idle));
  const times = listener.heard.map(({ spokenAtMs }) => spokenAtMs);
  expect(
    listener.heard.filter(({ speaker }, i) => speaker !== 'Victim' || times[i] <= times[i - 1]),
    name,
  ).toEqual([]);
  for (const person of [listener, idle]) expect(repeats(person), name).toEqual({ nonces: 0, tokens: 0 });
}

test('attacks on rows and answers silence the victim, forge nothing, and show nothing of who listens', async () => {
  const staged = await stage();
  for (const [name, attack] of [...ROW_ATTACKS, ...ANSWER_ATTACKS]) {
    expect(await staged.suffer(attack, 2000), name).toBe(0);
    await staged.time.pass(200);
    expect(await staged.talk(staged.victim, staged.listener, 600), name).toBe(1);
    expectUnharmed(staged, name);
  }
});

test('attacks on tokens show nothing, and the call outlasts them', async () => {
  const staged = await stage();
  for (const [name, attack] of TOKEN_ATTACKS) {
    expect(await staged.suffer(attack, 5000), name).toBeGreaterThan(200);
    expectUnharmed(staged, name);
  }
});

test.each([...TIME_ATTACKS])(
  'a server that %s learns nothing, and gets no faster uploads',
  async (name, attack) => {
    const staged = await stage();
    const before = framesOf(staged.listener, 'upload').length;
    await staged.suffer(attack, 9000);
    expectUnharmed(staged, name);
    const sent = traceOf(staged.listener)
      .filter(({ type }) => type === 'upload')
      .slice(before);
    expect(sent.length).toBeGreaterThan(30);
    expect(Math.min(...sent.slice(1).map(({ atMs }, i) => atMs - sent[i].atMs))).toBeGreaterThanOrEqual(60);
  },
);

test('every absurd plan stops both clients alike', async () => {
  const staged = await stage();
  const { listener, idle, time } = staged;
  for (const [name, attack] of PLAN_ATTACKS) {
    await staged.suffer(attack, 1000);
    expect(listener.engine.view.connection, name).toMatchObject({
      status: 'halted',
      halt: { reason: 'plan' },
    });
    expectUnharmed(staged, name);
    for (const { engine } of [listener, idle]) engine.setOnline(true);
    await time.pass(1000);
  }
});

/** It rings on, so that its mailboxes are under the pair's lasting key, and reloads as the server rewinds. */
async function ringThroughRewind() {
  const { people, time, world } = await scene(['Ana', 'Ben']);
  const [ana, ben] = people;
  ana.call(ben);
  await time.pass(8000);
  TIME_ATTACKS.get('rewinds rounds')({ suspects: [ana.link], roundTicks: world.profile.roundTicks });
  ana.reload();
  await time.until('connection', () => ana.online);
  ana.call(ben);
  await time.pass(5000);
  const ticks = framesOf(ana, 'upload').map(({ tick }) => tick);
  expect(ticks.length - new Set(ticks).size).toBeGreaterThan(30);
  return repeats(ana);
}

test('a rewind across a reload gets no nonce or token twice', async () => {
  expect(await ringThroughRewind()).toEqual({ nonces: 0, tokens: 0 });
});

describe('these checks catch a client that', () => {
  function breaking(type, method, change) {
    const original = type.prototype[method];
    const spy = vi.spyOn(type.prototype, method).mockImplementation(function (...args) {
      return change(original.apply(this, args), this);
    });
    onTestFinished(() => spy.mockRestore());
  }

  test('uses any round that it is given', async () => {
    breaking(RoundGuard, 'claim', () => true);
    const { nonces, tokens } = await ringThroughRewind();
    expect([nonces > 0, tokens > 0]).toEqual([true, true]);
  });

  test('plays its last frame again when one fails to open', async () => {
    const staged = await stage();
    breaking(PeerKeys, 'open', (content, keys) => Object.assign(keys, { last: content ?? keys.last }).last);
    await staged.time.pass(500);
    await staged.suffer(ROW_ATTACKS.get("corrupts the victim's rows"), 1000);
    expect(() => expectUnharmed(staged)).toThrow(/to deeply equal \[\]/);
  });

  test('reconnects when its call falls silent', async () => {
    const staged = await stage();
    const { listener, idle, time } = staged;
    time.every(1000, () => listener.engine.call.interrupted && listener.link.cut());
    await staged.suffer(ROW_ATTACKS.get("withholds the victim's rows"), 4000);
    expect(traceOf(listener)).not.toEqual(traceOf(idle));
  });
});
