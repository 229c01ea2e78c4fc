/** From an address book to a knock, with real engines on virtual time, and what the server sees of it. */

import { DISCOVERY_DEFAULTS } from '@sotto/coordinator/discovery/config';
import { Counter } from '@sotto/coordinator/discovery/counter';
import { Directory } from '@sotto/coordinator/messages/directory';
import { Finder } from '@sotto/shared/discovery/finder';
import { SigningKey } from '@sotto/shared/keys';
import { addressOfMatch, writeCard } from '@sotto/shared/messages/cards';
import { KNOCK_LIFETIME_MS } from '@sotto/shared/messages/handle';
import { Lookups, MAX_WAITING } from '@sotto/shared/messages/lookups';
import { loadPrf } from '@sotto/wasm';
import { expect, test } from 'vitest';
import { breaking, scene, traceOf } from '../messages/scene.ts';

const prf = await loadPrf();
const numbers = (count, from = 0) => Array.from({ length: count }, (_, i) => `+4420${1e7 + from + i}`);
const accountOf = ({ engine }) => new SigningKey(engine.credentials.accountSecret).publicKey;
const messaging = ({ engine }) => engine.view.messaging;

/** The first person looks, and each other can be found by one of the first numbers. None has a handle. */
async function town(names) {
  const stage = await scene(names, { strangers: true });
  const { world, people, rounds, until } = stage;
  const [seeker, ...others] = people;
  const { directory } = world;
  await directory.register(accountOf(seeker), 'seeker@example.org', false);
  for (const [index, person] of others.entries()) {
    await directory.register(accountOf(person), numbers(1, index)[0]);
    await person.engine.messages.setFindable(true);
  }
  await rounds(3);

  /** Every frame of the discovery socket, by its direction, length and type. */
  const seen = [];
  const counter = new Counter({
    register: directory,
    scheme: 'matrix',
    config: DISCOVERY_DEFAULTS,
    now: () => world.time.nowMs,
    holderOf: () => accountOf(seeker),
    evaluated: (count) => seen.push(`paid ${count}`),
  });
  const passing = (way, to) => (bytes) => {
    seen.push(`${way} ${bytes.length} ${bytes[4]}`);
    queueMicrotask(() => to(bytes));
  };
  function connect(listener) {
    const server = counter.accept({
      queuedBytes: 0,
      send: passing('down', listener.frame),
      close: listener.closed,
    });
    return { send: passing('up', server.frame), close: () => seen.push('close', server.closed()) };
  }
  const kept = new Map();
  const store = { read: async (name) => kept.get(name), write: async (name, bytes) => kept.set(name, bytes) };
  const host = { connect, setTimer: () => () => undefined };
  const finder = new Finder({ host, store, prf, pir: world.pir, ticket: async () => '' });

  async function settled(promise) {
    let done = false;
    promise.finally(() => (done = true)).catch(() => undefined);
    await until('the lookup', () => done, 10);
    return promise;
  }
  const secretOf = async (number) => (await finder.check([number])).matches[0].cardSecret;
  const card = async (secret) => settled(seeker.engine.messages.findMatch(secret));
  return { ...stage, directory, finder, seen, settled, secretOf, card };
}

/** All that the server sees of someone who checks 40 numbers twice, and reads the card of every match. */
async function visit(book, careless = () => undefined) {
  const { people, directory, finder, seen, rounds } = await town(['Ada', 'Bo', 'Cy']);
  await directory.import(numbers(40, 2).map((identifier) => ({ identifier })));
  const [ada] = people;
  const { matches } = await finder.check(book);
  await finder.check([...book, ...numbers(1, 500)]);
  await careless({ ada, finder, matches });
  const cards = Promise.all(matches.map(({ cardSecret }) => ada.engine.messages.findMatch(cardSecret)));
  await rounds(10);
  const names = (await cards).flatMap((card) => card?.name ?? []);
  return { matches: matches.length, names, discovery: seen, messages: traceOf(ada) };
}

test('the server sees the same for an address book with no matches as for one with many, cards included', async () => {
  const [none, many] = [await visit(numbers(40, 100)), await visit(numbers(40))];
  expect([none.matches, none.names, many.matches, many.names]).toEqual([0, [], 40, ['Bo', 'Cy']]);
  expect(none.discovery).toEqual(expect.arrayContaining(['paid 64', 'paid 16']));
  expect(many.discovery).toEqual(none.discovery);
  expect(many.messages).toEqual(none.messages);

  // This client confirms its matches, and connects anew to have their cards sooner.
  const leaky = await visit(numbers(40), async ({ ada, finder, matches }) => {
    await finder.check(matches.map(({ identifier }) => identifier));
    breaking(Lookups, 'find', (find, args) => {
      ada.post.cut();
      return find(...args);
    });
  });
  expect(leaky.discovery).not.toEqual(none.discovery);
  expect(leaky.messages).not.toEqual(none.messages);
});

test('one click knocks at someone who has no handle, also after the key has changed in their absence', async () => {
  const { people, directory, until, rounds, settled, secretOf, card } = await town(['Ada', 'Bo']);
  const [ada, bo] = people;
  const [number] = numbers(1);
  const old = await secretOf(number);
  bo.vanish();
  await directory.rotate();
  await rounds(1);
  await expect(settled(ada.engine.messages.knockAtMatch(old, 'Bob', ''))).rejects.toThrow(
    'Check your contacts again',
  );

  const secret = await secretOf(number);
  await settled(ada.engine.messages.knockAtMatch(secret, 'Bob from work', 'Hello'));
  expect(messaging(ada).knocking).toMatchObject([{ handle: 'Bob from work', name: 'Bo', match: true }]);
  bo.reload();
  await until('the knock', () => messaging(bo).knocks.length);
  expect(messaging(bo)).toMatchObject({ findable: true, knocks: [{ name: 'Ada', note: 'Hello' }] });
  await bo.engine.messages.answerKnock(messaging(bo).knocks[0].id, 'accept');
  await until('the contact', () => ada.engine.view.contacts.length);
  expect(ada.engine.view.contacts).toMatchObject([{ name: 'Bo', verified: false }]);
  expect(await card(secret)).toEqual({ name: 'Bo', knownAs: 'Bo' });
});

test("a card follows its owner's name and knock key, goes when they opt out, and can't be claimed", async () => {
  const { world, people, directory, rounds, skip, secretOf, card } = await town(['Ada', 'Bo']);
  const [ada, bo] = people;
  const secret = await secretOf(numbers(1)[0]);
  const knockKey = () =>
    world.database.prepare('SELECT hex(substr(listing, 33, 32)) FROM discovery_listings').pluck().get();
  const first = knockKey();
  await bo.engine.contacts.setOwnName('Bob');
  await rounds(3);
  expect([await card(secret), knockKey()]).toEqual([{ name: 'Bob' }, first]);
  skip(KNOCK_LIFETIME_MS);
  for (const person of people) person.reload();
  await rounds(4);
  expect(knockKey()).not.toBe(first);

  await bo.engine.messages.setFindable(false);
  await rounds(3);
  expect([await card(secret), knockKey(), directory.epochs.current.edition.cards.size]).toEqual([
    undefined,
    undefined,
    0,
  ]);
  const forged = writeCard(addressOfMatch(secret), new SigningKey(secret), secret, 'Bob');
  expect(new Directory(world.database).claim(0, forged)).toBe(false);

  const find = () => ada.engine.messages.findMatch(secret);
  for (let i = 0; i < MAX_WAITING.background; i++) find().catch(() => undefined);
  await expect(find()).rejects.toThrow('still looking up other people');
});
