/** Several nodes' tables, on virtual time and with pieces handed from one to the other. */
import { randomBytes } from 'node:crypto';
import { PHASE, PROFILES, phaseOf, roundOf } from '@sotto/shared/plan';
import fc from 'fast-check';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { ABSENCE, SharedRows } from '../../src/cluster/shared-rows.ts';

const profile = { ...PROFILES.talk, roundTicks: 8, mailboxBytes: 96 };
const OPTIONS = { profile, minRows: 4, maxRows: 64 };
const ABSENCE_TICKS = Math.ceil(ABSENCE.ms / profile.tickMs) + 1;

beforeEach(() => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
});

function newClient() {
  const name = randomBytes(4).toString('hex');
  const mailbox = (tick) => Buffer.from(`${name} ${tick}`.padEnd(profile.mailboxBytes));
  const token = Buffer.from(name);
  let tokenRound = 0;
  const takeToken = (round) => {
    const fresh = round > tokenRound;
    tokenRound = round;
    return fresh ? token : undefined;
  };
  return { mailbox, token, takeMailbox: mailbox, takeToken };
}

class Node {
  seated = [];
  waiting = [];
  /** What it has published, while that is being held up. */
  held: Uint8Array[] | undefined;
  linked = true;

  constructor(network) {
    this.name = randomBytes(8).toString('hex');
    this.deliver = (piece) => {
      for (const other of network.nodes)
        if (other !== this && other.linked) other.rows.receive(this.name, piece);
    };
    this.rows = new SharedRows(OPTIONS, {
      leases: { rows: 64, limit: 64, want: () => undefined },
      linked: () => this.linked,
      publish: (piece) => this.linked && (this.held ? this.held.push(piece) : this.deliver(piece)),
      mistimed: () => undefined,
    });
  }

  setCrowd(size) {
    while (this.seated.length + this.waiting.length < size) this.waiting.push(newClient());
    while (this.seated.length + this.waiting.length > size)
      this.rows.release(this.waiting.pop() ?? this.seated.shift());
  }

  /** What the switchboard does. */
  async close(tick) {
    const { rows } = this;
    const startedMs = Date.now();
    await rows.exchange(tick, this.waiting.length);
    this.waitedMs = Date.now() - startedMs;
    rows.enter(roundOf(profile, tick));
    this.table = Buffer.from(rows.mailboxes(tick));
    if (phaseOf(profile, tick) === PHASE.dial) {
      this.dial = Buffer.from(rows.tokens(roundOf(profile, tick)));
      rows.review(roundOf(profile, tick), this.waiting.length);
    }
    while (this.waiting.length > 0 && rows.vacant) {
      this.seated.push(this.waiting.shift());
      rows.seat(this.seated.at(-1));
    }
  }

  /** As a listener finds it. */
  rowOf(client) {
    return this.dial.indexOf(client.token) / 8;
  }

  read(row) {
    return this.table.subarray(row * profile.mailboxBytes, (row + 1) * profile.mailboxBytes);
  }
}

class Network {
  nodes = [];
  tick = 800;

  add(clients) {
    const node = new Node(this);
    node.setCrowd(clients);
    this.nodes.push(node);
    return node;
  }

  async pass(ticks = 1, check = () => undefined) {
    for (let left = ticks; left > 0; left--) {
      this.tick++;
      const closed = this.nodes.map((node) => node.close(this.tick));
      await Promise.resolve();
      if (vi.getTimerCount() > 0) await vi.advanceTimersByTimeAsync(profile.tickMs);
      await Promise.all(closed);
      check();
    }
  }
}

test('as crowds come and go, a row found on any node goes on giving its mailbox for as long as a query lasts', async () => {
  const change = fc.tuple(fc.nat(2), fc.nat(20), fc.integer({ min: 1, max: 100 }));
  const property = fc.asyncProperty(fc.array(change, { minLength: 4, maxLength: 8 }), async (changes) => {
    const network = new Network();
    const nodes = [network.add(1), network.add(1), network.add(1)];
    await network.pass(8);
    let found = [];
    const check = () => {
      const clients = nodes.flatMap(({ seated }) => seated);
      if (phaseOf(profile, network.tick) === PHASE.dial) {
        const now = nodes.flatMap((node) => clients.map((client) => [node, client, node.rowOf(client)]));
        found = [now.filter(([, , row]) => row >= 0), ...found].slice(0, profile.channels + 1);
      }
      const strayed = found
        .flat()
        .filter(
          ([node, client, row]) =>
            clients.includes(client) && !node.read(row).equals(client.mailbox(network.tick)),
        );
      expect(strayed.length).toBe(0);
    };
    for (const [index, size, ticks] of changes) {
      nodes[index].setCrowd(size + 1);
      await network.pass(ticks, check);
    }
    await network.pass(120, check);
    const everyone = nodes.flatMap(({ seated, waiting }) => [...seated, ...waiting]);
    expect(found[0].length, 'every node shows every client').toBe(3 * everyone.length);
    for (const node of nodes) node.setCrowd(0);
    await network.pass(250);
    for (const { rows } of nodes) expect(rows.capacity).toEqual({ rows: 4, queryRows: 4 });
  });
  await fc.assert(property, { seed: 7, numRuns: 6 });
});

async function pair() {
  const network = new Network();
  const [here, there] = [network.add(1), network.add(1)];
  await network.pass(16);
  const [far] = there.seated;
  return { network, here, there, far, row: here.rowOf(far) };
}

test('a late row is fresh random bytes, may stand in for the next, and holds nobody up for long', async () => {
  const { network, here, there, far, row } = await pair();
  expect([here.read(row), here.waitedMs]).toEqual([far.mailbox(network.tick), 0]);

  there.held = [];
  await network.pass();
  const cover = [here.read(row)];
  expect(here.waitedMs).toBeGreaterThan(0);
  expect(here.waitedMs).toBeLessThanOrEqual(profile.tickMs / 4 + 1);
  for (const piece of there.held.splice(0)) there.deliver(piece);
  await network.pass();
  expect(here.read(row)).toEqual(far.mailbox(network.tick - 1));

  await network.pass(2, () => cover.push(here.read(row)));
  expect(here.waitedMs, 'for a node that has gone quiet').toBe(0);
  there.held = undefined;
  far.takeMailbox = () => undefined;
  await network.pass(2, () => cover.push(here.read(row)));
  expect(new Set(cover.map((bytes) => bytes.toString('hex'))).size).toBe(5);
  for (const bytes of cover) expect(new Set(bytes).size).toBeGreaterThan(50);
});

test("a dead node's rows are freed, but rows outlast an outage of NATS", async () => {
  const { network, here, there, far, row } = await pair();
  here.linked = there.linked = false;
  await network.pass(3 * ABSENCE_TICKS);
  expect(here.rows.elsewhere).toEqual({ nodes: 1, clients: 1 });
  here.linked = there.linked = true;
  await network.pass(2);
  expect(here.read(row)).toEqual(far.mailbox(network.tick));

  network.nodes.pop();
  await network.pass(ABSENCE_TICKS);
  expect(here.rows.elsewhere).toEqual({ nodes: 0, clients: 0 });
});

test('a node that joins a busy cluster has room for everyone at once', async () => {
  const network = new Network();
  const busy = network.add(30);
  await network.pass(80);
  const fresh = network.add(0);
  await network.pass(3);
  fresh.setCrowd(1);
  await network.pass(8);
  for (const client of busy.seated)
    expect(fresh.read(fresh.rowOf(client))).toEqual(client.mailbox(network.tick));
  expect([busy.seated.length, fresh.seated.length]).toEqual([30, 1]);
});

test('a malformed piece is refused', async () => {
  const { here } = await pair();
  expect(() => here.rows.receive('x', new Uint8Array(5))).toThrow('expected at least');
  expect(() => here.rows.receive('x', new Uint8Array(12).fill(9))).toThrow('unknown kind 9');
  expect(() => here.rows.receive('x', new Uint8Array(20))).toThrow('8 bytes in entries of 100');
});
