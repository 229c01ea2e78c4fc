import { takeOver } from '@sotto/shared/messages/head';
import { onTestFinished, vi } from 'vitest';
import { Device } from '../../simulation/device.ts';
import { World } from '../../simulation/world.ts';

export const ROUND_MS = 3840;

/**
 * A world with messages, in which the named people are online. The first knows all the others, unless `strangers`.
 * `accounts` more have been there and left, which takes the backlog past the size that is sent whole.
 */
export async function scene(names, { strangers = false, accounts = 0, batchFromRows, ...options } = {}) {
  const world = await World.create({ ...options, messages: { roundMs: ROUND_MS, batchFromRows } });
  onTestFinished(() => world.close());
  const { time } = world;
  for (let i = 0; i < accounts; i++) (await world.person(`Passer ${i}`)).vanish();
  const people = [];
  for (const name of names) people.push(await world.person(name, options.person));
  if (!strangers) for (const other of people.slice(1)) await people[0].befriend(other);

  const rounds = (count) => time.pass(count * ROUND_MS);
  /** Returns how many rounds it took. */
  async function until(what, done, most = 60) {
    for (let round = 0; round <= most; round += 0.25) {
      if (await done()) return round;
      await rounds(0.25);
    }
    throw new Error(`no ${what} within ${most} rounds`);
  }
  await until('replies', () =>
    people.every(({ engine }) => engine.view.contacts.every(({ reply }) => !reply)),
  );

  /** Imports an export of `person` on a new device. */
  async function move(person, retire = true) {
    const { vault, reservedUntilMs } = await person.engine.snapshot(retire);
    const stored = Object.assign(new Device(vault), { records: structuredClone(person.stored.records) });
    return () => {
      stored.reservedUntilMs = Math.max(reservedUntilMs, time.nowMs);
      takeOver(stored.records, time.nowMs);
      return world.person(person.name, { stored });
    };
  }

  /** Everyone is away, and the server is down, for that long. */
  function skip(ms) {
    for (const person of people) person.vanish();
    world.stopServer();
    time.leap(ms);
    world.startServer();
  }

  return { world, time, people, rounds, until, move, skip };
}

const idOf = (person, party) => (typeof party === 'string' ? party : person.idOf(party));

export const say = (person, party, text) => person.engine.messages.sendText(idOf(person, party), text);

export const thread = async (person, party) =>
  (await person.engine.messages.messages(idOf(person, party), 10_000)).filter(
    ({ kind }) => kind !== 'notice',
  );

export const heard = async (person, party) =>
  (await thread(person, party)).filter(({ state }) => state === 'received').map(({ text }) => text);

export const states = async (person, party) =>
  (await thread(person, party)).filter(({ author }) => !author).map(({ state }) => state);

export const allAre = async (state, person, party) =>
  (await states(person, party)).every((one) => one === state);

export const conversation = (person, party) =>
  person.engine.view.messaging.conversations.find(({ id }) => id === idOf(person, party));

/** All that the server can tell of a client on both sockets without breaking a cipher, down to the millisecond. */
export const traceOf = ({ link, post }) =>
  [link, post].map(({ seen }) =>
    seen.map(({ atMs, event, frame = {}, bytes }) => {
      const clear = Object.entries(frame).filter(([, value]) => !(value instanceof Uint8Array));
      return { atMs, event, bytes, ...Object.fromEntries(clear) };
    }),
  );

export const framesOf = ({ post }, type) =>
  post.seen.flatMap(({ frame }) => (frame?.type === type ? [frame] : []));

/** The stored record whose key starts with `prefix`. */
export const recordOf = ({ stored }, prefix) =>
  [...stored.records].find(([key]) => key.startsWith(prefix))[1];

/** Makes a careless client of the real one, for this test: `change` runs in place of a method, and is handed it. */
export function breaking(type, method, change) {
  const original = type.prototype[method];
  const spy = vi.spyOn(type.prototype, method).mockImplementation(function (...args) {
    return change(original.bind(this), args, this);
  });
  onTestFinished(() => spy.mockRestore());
}
