import { expect, onTestFinished } from 'vitest';
import { World } from '../../simulation/world.ts';

/** A world in which the named people are online and all know each other. */
export async function scene(names, options = {}) {
  const world = await World.create(options);
  onTestFinished(() => world.close());
  const people = [];
  for (const name of names) {
    const person = await world.person(name, options.person);
    for (const other of people) await other.befriend(person);
    people.push(person);
  }
  await world.time.pass(500);
  const { time } = world;

  const reach = (phase, ...who) =>
    time.until(
      `${phase} for ${who.map(({ name }) => name)}`,
      () => who.every((one) => one.phase === phase),
      90_000,
    );

  async function connect(caller, callee) {
    caller.call(callee);
    await reach('incoming', callee);
    callee.answer();
    await reach('talking', caller, callee);
  }

  /** The share of what each said in the next `ms` that the other heard. Nobody may hear anyone else. */
  async function talk(one, other, ms) {
    const startMs = time.nowMs;
    await time.pass(ms + 1000);
    const share = (listener, speaker) => {
      const heard = listener.heard.filter(
        ({ spokenAtMs }) => spokenAtMs > startMs && spokenAtMs <= startMs + ms,
      );
      expect(heard.filter((packet) => packet.speaker !== speaker.name)).toEqual([]);
      expect(new Set(heard.map(({ spokenAtMs }) => spokenAtMs)).size).toBe(heard.length);
      return heard.length / (ms / (options.packetMs ?? 20));
    };
    return Math.min(share(one, other), share(other, one));
  }

  return { world, time, people, reach, connect, talk };
}

/** All that the server can tell of a client without breaking a cipher, down to the millisecond. */
export function traceOf({ link }) {
  return link.seen.map(({ atMs, event, frame = {}, bytes }) => {
    const clear = Object.entries(frame).filter(([, value]) => !(value instanceof Uint8Array));
    return { atMs, event, bytes, ...Object.fromEntries(clear) };
  });
}

export const framesOf = ({ link }, type) =>
  link.seen.flatMap(({ frame }) => (frame?.type === type ? [frame] : []));
