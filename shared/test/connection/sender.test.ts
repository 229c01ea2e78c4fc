/** The sender against a scripted server, on virtual time. */
import { expect, test } from 'vitest';
import { callDialect } from '../../src/connection/call-dialect.ts';
import { Sender } from '../../src/connection/sender.ts';
import { SigningKey } from '../../src/keys.ts';
import { PROFILES } from '../../src/plan.ts';
import { clientFrames, serverFrames } from '../../src/wire/codec.ts';
import { CLOSE } from '../../src/wire/frames.ts';
import { proofMessage } from '../../src/wire/proofs.ts';

const EPOCH_TICK = 14_900_000_000;
const PLAN = { ...PROFILES.talk, rows: 4, queryRows: 4 };
const server = new SigningKey(new Uint8Array(32).fill(1));
const credentials = { accountSecret: new Uint8Array(32).fill(2), serverKey: server.publicKey };
const beat = (tick) => ({ tick, ageMs: 0, uploadTick: 0, slackMs: 0 });

class Rig {
  ms = 0;
  sent = [];
  connects = [];
  connected = false;
  status = undefined;
  sender = new Sender(callDialect, {
    connect: () => {
      this.connects.push(this.ms);
      this.connected = true;
    },
    disconnect: () => {
      this.connected = false;
    },
    send: (bytes) => this.sent.push(clientFrames.decode(bytes)),
    notify: (event) => {
      if (event.type === 'status') this.status = event.status;
    },
    random: () => 1,
  });

  constructor() {
    this.command({ type: 'start', credentials });
  }

  get now() {
    return { monotonicMs: this.ms, wallMs: EPOCH_TICK * 120 + this.ms };
  }

  command(command) {
    this.sender.command(command, this.now);
  }

  hear(frame) {
    this.sender.receive(serverFrames.encode(frame), this.now);
  }

  greet(change = {}) {
    const versions = { minVersion: 1, maxVersion: 1 };
    this.hello = {
      type: 'hello',
      ...versions,
      timeMs: this.now.wallMs,
      serverKey: server.publicKey,
      challenge: new Uint8Array(32),
      ...change,
    };
    this.hear(this.hello);
  }

  open(plan = PLAN, signer = server) {
    this.greet();
    const signature = signer.sign(proofMessage('server', this.hello, this.sent.at(-1)));
    this.hear({ type: 'welcome', signature, echo: false, plan });
    if (this.connected) this.hear({ type: 'beat', beat: beat(Math.floor(this.now.wallMs / 120)) });
    return this;
  }

  wait(ms) {
    const endMs = this.ms + ms;
    while (this.sender.deadlineMs <= endMs) {
      this.ms = this.sender.deadlineMs;
      this.sender.advance(this.now);
    }
    this.ms = endMs;
  }
}

test.each([
  ['version', (rig) => rig.greet({ minVersion: 2, maxVersion: 3 })],
  ['server-changed', (rig) => rig.greet({ serverKey: new Uint8Array(32) })],
  ['clock', (rig) => rig.greet({ timeMs: rig.now.wallMs + 300_001 })],
  ['clock', (rig) => rig.open().hear({ type: 'beat', beat: beat(EPOCH_TICK - 2501) })],
  ['clock', (rig) => rig.open().hear({ type: 'dial', round: 1, tokens: new Uint8Array(32) })],
  ['plan', (rig) => rig.open({ ...PLAN, tickMs: 20 })],
  ['plan', (rig) => rig.open().hear({ type: 'capacity', fromRound: 1, capacity: { rows: 9, queryRows: 8 } })],
  ['replaced', (rig) => rig.open().sender.closed(CLOSE.replaced, '', rig.now)],
])('halts for good: %s (%#)', (reason, provoke) => {
  const rig = new Rig();
  provoke(rig);
  rig.wait(60_000);
  expect(rig).toMatchObject({
    status: { status: 'halted', halt: { reason } },
    connects: [0],
    connected: false,
  });
});

test.each([
  [/did not prove/, (rig) => rig.open(PLAN, new SigningKey(new Uint8Array(32)))],
  [/out of turn/, (rig) => rig.hear({ type: 'waiting' })],
  [/after the welcome/, (rig) => rig.open().greet()],
  [
    /dial table has 8/,
    (rig) => rig.open().hear({ type: 'dial', round: EPOCH_TICK / 16, tokens: new Uint8Array(8) }),
  ],
  [
    /0 channels/,
    (rig) =>
      rig.open().hear({ type: 'answer', beat: beat(EPOCH_TICK), channels: [], common: new Uint8Array(4096) }),
  ],
  [/stopped answering/, (rig) => rig.open().wait(4000)],
  [/stopped answering/, (rig) => rig.wait(15_000)],
])('connects again: %s (%#)', (detail, provoke) => {
  const rig = new Rig();
  provoke(rig);
  expect(rig).toMatchObject({
    status: { status: 'retrying', detail: expect.stringMatching(detail) },
    connected: false,
  });
  rig.wait(500);
  expect(rig.open().status).toEqual({ status: 'online' });
});

test('back-off doubles up to 4 s, and starts over after a connection that lasted', () => {
  const rig = new Rig();
  const rest = () => {
    rig.sender.closed(1006, '', rig.now);
    const restMs = rig.sender.deadlineMs - rig.ms;
    rig.wait(restMs);
    return restMs;
  };
  expect(Array.from({ length: 5 }, rest)).toEqual([500, 1000, 2000, 4000, 4000]);
  rig.open().wait(3000);
  rig.hear({ type: 'beat', beat: beat(Math.floor(rig.now.wallMs / 120)) });
  rig.wait(3000);
  expect(rest()).toBe(500);
});

test('going offline lingers for eight more uploads', () => {
  const rig = new Rig().open();
  rig.wait(600);
  rig.sent = [];
  rig.command({ type: 'stop' });
  expect(rig.status).toEqual({ status: 'offline' });
  rig.wait(60_000);
  expect(rig.sent.filter(({ type }) => type === 'upload').map(({ tick }) => tick - EPOCH_TICK)).toEqual([
    6, 7, 8, 9, 10, 11, 12, 13,
  ]);
  expect(rig).toMatchObject({ connects: [0], connected: false });
});

test('coming back while it lingers keeps the connection', () => {
  const rig = new Rig().open();
  rig.command({ type: 'stop' });
  rig.command({ type: 'start', credentials });
  rig.wait(2000);
  expect(rig).toMatchObject({ status: { status: 'online' }, connects: [0], connected: true });
});
