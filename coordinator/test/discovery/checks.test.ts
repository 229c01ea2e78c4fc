/** Checks of address books against a real server: what they find, what they cost, and by which route. */

import { DAY_MS } from '@sotto/shared/contacts/chain';
import { CuckooFilter } from '@sotto/shared/discovery/filter';
import { blockShape } from '@sotto/shared/discovery/plan';
import { MAX_PRF_REQUEST_BYTES, PRF_SUITE_NAMES } from '@sotto/shared/discovery/prf';
import { MAX_CONTACTS } from '@sotto/shared/discovery/view';
import { LISTING_BYTES } from '@sotto/shared/messages/plan';
import { readSizes } from '@sotto/shared/reads/layout';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_ENTRIES, MAX_IDENTIFIERS_PER_ACCOUNT } from '../../src/discovery/directory.ts';
import { RecordTable } from '../../src/reads/record-table.ts';
import { eventually } from '../cluster/support.ts';
import { clientOf, directoryOf, found, newAccount, numbers, seeker } from './rig.ts';

test.each(PRF_SUITE_NAMES)('%s finds exactly those who are listed', async (discoverySuite) => {
  const listed = [...numbers(5), 'zoë@example.org', `${'a'.repeat(243)}@example.org`];
  const client = await seeker(await directoryOf(listed, { discoverySuite }));
  const result = await client.check([...numbers(9, 3), ...listed.slice(4), 'zoe@example.org']);
  expect(found(result)).toEqual([...numbers(2, 3), ...listed.slice(5)]);
  expect(result).toMatchObject({ spent: 16, unchecked: [], route: 'download' });
  expect(await client.finder.status()).toMatchObject({ suite: discoverySuite, standing: 'verified' });
});

test('later checks pay only for new entries, and fetch only the changes', async () => {
  const server = await directoryOf(numbers(100));
  const [client, ada] = [await seeker(server), await newAccount(server)];
  const book = [...numbers(39, 90), 'ada@example.org'];
  const progress = [];
  expect(await client.check(book, (step) => progress.push(step))).toMatchObject({
    spent: 64,
    quota: { left: 16_320 },
  });
  expect(progress.slice(0, 2)).toEqual([0, 64].map((done) => ({ step: 'asking', done, total: 64 })));
  expect(progress.at(-1)).toMatchObject({ step: 'comparing', done: progress.at(-1).total });
  expect(Buffer.from(client.store.kept.get('values')).includes('ada@')).toBe(false);

  await server.directory.register(ada.key, 'ada@example.org');
  expect(await server.directory.withdraw([...numbers(9, 90), ...numbers(1, 90), 'ada@example.org'])).toBe(9);
  const again = clientOf(server, client, client.store);
  const second = await again.check(book);
  expect(second).toMatchObject({ spent: 0, route: 'update', bytes: { filter: 16 + 10 * 8 } });
  expect(found(second)).toEqual([...numbers(1, 99), 'ada@example.org']);

  expect(await server.directory.remove(ada.key)).toBe(1);
  const third = await again.check([...book, ...numbers(1)]);
  expect([third.spent, third.route, found(third)]).toEqual([
    16,
    'update',
    [...numbers(1, 99), ...numbers(1)],
  ]);

  await server.directory.import(numbers(200, 1000).map((identifier) => ({ identifier })));
  expect(await again.check(book)).toMatchObject({ spent: 0, route: 'download' });
  await again.finder.forget();
  expect(await again.check(book)).toMatchObject({ spent: 64, route: 'download' });
});

test('a large filter is read privately for a few contacts, and fetched for many', async () => {
  const server = await directoryOf(numbers(40));
  // Values that stand for others' identifiers, which saves computing them.
  const { edition } = server.directory.epochs.current;
  const others = crypto.getRandomValues(new Uint32Array(16_384));
  for (let i = 0; i < 240_000; i++)
    edition.add(new Uint8Array(Uint32Array.of(i + 1, others[i % 16_384] + 2_654_435_761 * i).buffer));
  const client = await seeker(server);
  const few = await client.check(numbers(10, 35));
  expect([few.route, found(few)]).toEqual(['private read', numbers(5, 35)]);
  const none = await (await seeker(server)).check(numbers(1, 99));
  expect([none.bytes, found(none)]).toEqual([few.bytes, []]);

  await server.directory.withdraw(numbers(1, 35));
  await eventually(async () => found(await client.check(numbers(10, 35)))).toEqual(numbers(4, 36));
  const many = await client.check(numbers(17, 35));
  expect([many.route, found(many)]).toEqual(['download', numbers(4, 36)]);
  expect(many.bytes.filter).toBeGreaterThan(few.bytes.filter);
  expect((await client.check(numbers(1))).route).toBe('update');
});

async function fastPirSeeker() {
  const server = await directoryOf(numbers(40), { pir: 'fastpir' });
  const { edition } = server.directory.epochs.current;
  for (let i = 0; i < 3000; i++) edition.add(crypto.getRandomValues(new Uint8Array(8)));
  // A private read pays only from two million entries on.
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(CuckooFilter.prototype, 'encodedBytes', 'get').mockReturnValue(2 ** 24);
  return seeker(server);
}

test("a private read under FastPIR reaches the table, though it is past other requests' limit", async () => {
  const client = await fastPirSeeker();
  // The worker takes over ten seconds, so only the next test waits for it.
  const { queryBytes, answerBytes } = readSizes(blockShape('fastpir', 2048));
  const publish = vi.spyOn(RecordTable.prototype, 'publish');
  const answer = vi.spyOn(RecordTable.prototype, 'answer').mockResolvedValue(new Uint8Array(answerBytes));
  expect((await client.check(numbers(1, 99))).route).toBe('private read');
  expect(publish.mock.calls.map(([shape]) => shape)).toContainEqual(blockShape('fastpir', 2048));
  expect(answer.mock.calls.map(([query]) => query.length)).toEqual([queryBytes]);
  expect(queryBytes).toBeGreaterThan(MAX_PRF_REQUEST_BYTES);
});

test('a private read under FastPIR finds exactly those who are listed', { tags: ['long'] }, async () => {
  const result = await (await fastPirSeeker()).check(numbers(10, 35));
  expect([result.route, found(result)]).toEqual(['private read', numbers(5, 35)]);
});

test('a disabled account has no card until it is let in again, also if the server was down', async () => {
  const server = await directoryOf([]);
  const { directory, services } = server;
  const [ada, bo] = [await newAccount(server), await newAccount(server)];
  const list = ({ key }) => directory.entries.list(key, new Uint8Array(LISTING_BYTES));
  const cardsAt = ({ directory }) => directory.epochs.current.edition.cards.size;
  for (const [index, account] of [ada, bo].entries()) {
    await directory.register(account.key, numbers(1, index)[0]);
    await list(account);
  }
  await services.accounts.disable(ada.key);
  await eventually(() => cardsAt(server)).toBe(1);
  await list(ada);
  expect(cardsAt(server)).toBe(1);
  await services.accounts.enable(ada.key);
  await list(ada);
  expect(cardsAt(server)).toBe(2);

  services.database.prepare('INSERT INTO bans (public_key) VALUES (?)').run(bo.key);
  await server.app.close();
  const next = await directoryOf([], { data: services.config.dataDir });
  await eventually(() => cardsAt(next)).toBe(1);
});

test('a change of key voids old values, and loses nothing that changes meanwhile or across a restart', async () => {
  const server = await directoryOf(numbers(600));
  const { directory, services } = server;
  const client = await seeker(server);
  const book = [...numbers(3), ...numbers(3, 598)];
  const before = await client.check(book);

  // It stops after the first 512.
  await directory.epochs.begin('voprf', new Uint8Array(32).fill(1), Date.now());
  const rows = directory.epochs.unfilled(directory.epochs.next, 512);
  const values = await directory.worker.evaluate(
    directory.epochs.next,
    rows.map(({ identifier }) => identifier),
  );
  await directory.withdraw(numbers(1, 1));
  expect(await directory.epochs.fill(directory.epochs.next, rows, values)).toBe(true);
  await directory.withdraw([...numbers(1), ...numbers(1, 598)]);
  await directory.import([{ identifier: numbers(1, 600)[0] }]);
  const expected = [...numbers(1, 2), ...numbers(2, 599)];
  expect(await client.check(book)).toMatchObject({
    spent: 0,
    matches: expected.map((identifier) => ({ identifier })),
  });
  await server.app.close();

  const next = await directoryOf([], { data: services.config.dataDir });
  const again = clientOf(next, client, client.store);
  expect(await again.check(book)).toMatchObject({ spent: 0, route: 'update', quota: { left: 16_368 } });
  const stale = await again.open();
  await next.directory.keepUp(90);
  expect(next.directory.epochs.next).toBeUndefined();
  await expect(stale.ask({ type: 'fetch' })).rejects.toThrow('list changed in the middle');
  const after = await again.check(book);
  expect([after.spent, after.route, found(after)]).toEqual([16, 'download', expected]);
  expect(after.matches[0].cardSecret).not.toEqual(before.matches[2].cardSecret);
  expect(next.directory.epochs.current.edition.filter.count).toBe(598);
});

test('the key changes by itself when it is old, or when the operator picks another suite', async () => {
  const server = await directoryOf(numbers(2));
  const { directory, services } = server;
  const epochAfter = async (days, rotateDays) => {
    services.now = () => Date.now() + days * DAY_MS;
    await directory.keepUp(rotateDays);
    return directory.epochs.current.epoch;
  };
  const first = directory.epochs.current.epoch;
  expect([await epochAfter(89, 90), await epochAfter(91, 0)]).toEqual([first, first]);
  expect(await epochAfter(91, 90)).toBeGreaterThan(first);
  await server.app.close();

  const next = await directoryOf([], { data: services.config.dataDir, discoverySuite: 'lowmc' });
  await eventually(() => next.directory.epochs.current.suite).toBe('lowmc');
  expect(next.directory.epochs.current.edition.filter.count).toBe(2);
});

test('an identifier belongs to whoever last proved it, and no import undoes that or an opt-out', async () => {
  const server = await directoryOf(['a@example.org']);
  const { directory, services } = server;
  const [ada, bo, client] = [await newAccount(server), await newAccount(server), await seeker(server)];
  const [a, b] = ['a@example.org', 'b@example.org'];
  const imported = (identifier, account) =>
    directory.import([{ identifier, account }]).then(([outcome]) => outcome);
  expect([await imported(a), await imported(a, new Uint8Array(32)), await imported(b, bo.key)]).toEqual([
    'unchanged',
    'no account',
    'added',
  ]);
  expect([await directory.register(ada.key, a), await directory.register(ada.key, a)]).toEqual([
    'added',
    'unchanged',
  ]);
  expect([await imported(a, bo.key), await directory.withdraw([a])]).toEqual(['taken', 0]);
  await directory.register(bo.key, a);
  expect([directory.listedFor(ada.key), directory.standingOf(ada.key)]).toEqual([[], 'none']);
  expect(directory.listedFor(bo.key)).toEqual([
    { identifier: a, source: 'verified' },
    { identifier: b, source: 'imported' },
  ]);
  expect([await directory.remove(ada.key, b), await directory.remove(bo.key, b)]).toEqual([0, 1]);
  expect([await imported(b), found(await client.check([a, b]))]).toEqual(['opted out', [a]]);

  for (const number of numbers(MAX_IDENTIFIERS_PER_ACCOUNT - 1)) await directory.register(bo.key, number);
  expect(await directory.register(bo.key, b)).toBe('too many');
  await services.accounts.remove(bo.key);
  await eventually(() => directory.listedFor(bo.key)).toEqual([]);
  expect(found(await client.check([a, ...numbers(3)]))).toEqual([]);
  await expect(directory.register(ada.key, 'x'.repeat(256))).rejects.toThrow('from 1 to 255 bytes');
});

test('a full filter takes nobody new until someone leaves, and its entries can still be proved', async () => {
  const [first, second, third, fourth] = numbers(4);
  const server = await directoryOf([first]);
  const { directory } = server;
  const [ada, client] = [await newAccount(server), await seeker(server)];
  const imported = (...identifiers) => directory.import(identifiers.map((identifier) => ({ identifier })));
  // The others are only counted, since they would take gigabytes. That count must not make the filter grow.
  const { edition } = directory.epochs.current;
  const { filter } = edition;
  const crowd = vi.spyOn(edition, 'filter', 'get');
  const counted = {
    buckets: filter.buckets,
    get count() {
      return MAX_ENTRIES - 2 + filter.count;
    },
  };
  crowd.mockReturnValue(counted);
  expect(await imported(second, third, first)).toEqual(['added', 'full', 'unchanged']);
  expect([await directory.register(ada.key, third), await directory.register(ada.key, second)]).toEqual([
    'full',
    'added',
  ]);
  await directory.withdraw([first]);
  expect(await imported(fourth, third)).toEqual(['added', 'full']);
  crowd.mockRestore();
  expect(found(await client.check(numbers(4)))).toEqual([second, fourth]);
});

test('books past the limits are refused, and a check can be stopped or outlive its worker', async () => {
  const server = await directoryOf(numbers(1));
  const client = await seeker(server);
  await expect(client.check([])).rejects.toThrow('no phone number or mail address');
  await expect(client.check(numbers(MAX_CONTACTS + 1))).rejects.toThrow('up to 32,768');
  await expect(client.check(['é'.repeat(128)])).rejects.toThrow('1 to 255 bytes');

  const stopped = client.check(numbers(3), ({ done }) => done > 0 && client.finder.cancel());
  await expect(stopped).rejects.toThrow('was stopped');
  process.kill(server.directory.worker.pid, 'SIGKILL');
  await eventually(() => server.directory.worker.pid).toBeUndefined();
  expect(await client.check(numbers(3))).toMatchObject({
    spent: 0,
    matches: [{ identifier: numbers(1)[0] }],
  });
});
