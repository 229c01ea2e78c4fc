/** The call handshake over mailboxes that lose, replay and forge. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Conference } from '../../src/calls/conference.ts';
import { SpeakerKey } from '../../src/calls/speaker-key.ts';
import { dayOf } from '../../src/contacts/chain.ts';
import { PROFILES } from '../../src/plan.ts';

const START_MS = Date.UTC(2026, 0, 15, 23, 59, 59, 40);
const PROFILE = { ...PROFILES.talk, mailboxBytes: 96 };
const SPEECH = {
  kind: 'speech',
  leaving: false,
  muted: false,
  held: [1, 0, 0, 0],
  sequence: 9,
  packets: [Uint8Array.of(1, 2)],
};

/** One side of a call between two. */
function keysFor(role, fill = 1) {
  const conference = new Conference(0, '');
  const chain = { day: dayOf(START_MS), key: new Uint8Array(32).fill(fill) };
  const { keys } = conference.admit({ id: 'other', role, chain }, 0, 0);
  return {
    seal: (timeMs, content) => conference.seal(PROFILE, timeMs / 120, content),
    open: (timeMs, mailbox) => keys.open(timeMs, mailbox),
  };
}

class Call {
  a = keysFor('inviter');
  b = keysFor('replier');
  timeMs = START_MS;

  seal(keys, content = SPEECH) {
    this.timeMs += 120;
    return keys.seal(this.timeMs, content);
  }

  /** Returns what each side heard. */
  tick([reachesA, reachesB] = [true, true]) {
    const fromA = this.seal(this.a);
    const fromB = this.b.seal(this.timeMs, SPEECH);
    return [reachesA && this.a.open(this.timeMs, fromB), reachesB && this.b.open(this.timeMs, fromA)];
  }

  connect() {
    for (let i = 0; i < 3; i++) this.tick();
    expect(this.tick()).toEqual([SPEECH, SPEECH]);
    return this;
  }
}

test('after any losses, also across midnight, speech flows by the fourth whole tick', () => {
  const property = fc.property(
    fc.array(fc.tuple(fc.boolean(), fc.boolean()), { maxLength: 12 }),
    (losses) => {
      const call = new Call();
      for (const delivered of losses) call.tick(delivered);
      call.connect();
    },
  );
  fc.assert(property, { seed: 3, numRuns: 40 });
});

test('a frame opens once, in its own tick, and not after a newer one', () => {
  const call = new Call().connect();
  const [older, newer] = [call.seal(call.a), call.seal(call.a)];
  expect(call.b.open(call.timeMs + 120, newer)).toBeUndefined();
  expect(call.b.open(call.timeMs, newer)).toEqual(SPEECH);
  expect(call.b.open(call.timeMs, newer)).toBeUndefined();
  expect(call.b.open(call.timeMs - 120, older)).toBeUndefined();
});

test('a change to any byte is noticed, and does not use up the tick', () => {
  const call = new Call().connect();
  const mailbox = call.seal(call.a);
  for (const [at, byte] of mailbox.entries())
    expect(call.b.open(call.timeMs, mailbox.with(at, byte ^ 1))).toBeUndefined();
  expect(call.b.open(call.timeMs, mailbox)).toEqual(SPEECH);
});

test("neither a stranger's greeting nor one's own opens", () => {
  const call = new Call();
  for (const speaker of [keysFor('inviter', 2), call.b]) {
    const mailbox = call.seal(speaker);
    expect(call.b.open(call.timeMs, mailbox)).toBeUndefined();
  }
});

test("an earlier call's speech and farewell don't touch the next", () => {
  const call = new Call().connect();
  const [connected, unconnected] = [call.a, keysFor('inviter')];
  [call.a, call.b] = [keysFor('inviter'), keysFor('replier')];
  for (const earlier of [connected, unconnected]) {
    const mailbox = call.seal(earlier, { ...SPEECH, leaving: true });
    expect(call.b.open(call.timeMs, mailbox)).toBeUndefined();
  }
  call.connect();
});

test('a side that starts over in mid-handshake still connects', () => {
  const call = new Call();
  call.tick();
  call.a = keysFor('inviter');
  call.connect();
});

test("a speaker's key moves on, so one that is handed over later opens nothing earlier", () => {
  const speaker = new SpeakerKey(1, new Uint8Array(32).fill(7));
  const early = speaker.advance(START_MS).slice();
  const listener = new SpeakerKey(1, early.slice(), START_MS);
  const late = speaker.advance(START_MS + 4000).slice();
  expect(listener.at(START_MS + 4000)).toEqual(late);
  expect(listener.at(START_MS)).toEqual(early);
  expect(new SpeakerKey(1, late, START_MS + 4000).at(START_MS)).not.toEqual(early);
});
