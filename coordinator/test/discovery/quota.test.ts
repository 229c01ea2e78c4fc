/** Who may look contacts up, and how many. */
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { expect, test } from 'vitest';
import { hashOf } from '../../src/storage/codes.ts';
import { eventually, testNats } from '../cluster/support.ts';
import { batchOf, clientOf, directoryOf, found, newAccount, numbers, seeker } from './rig.ts';

const settings = { discoveryQuota: 100, discoveryRefill: 16 };
const left = async ({ finder }) => (await finder.status()).quota.left;

test('only invited and verified accounts have a quota', async () => {
  const server = await directoryOf(numbers(1), { registration: 'code' });
  const { accounts } = server.services;
  const stranger = clientOf(server, await newAccount(server));
  expect(await stranger.finder.status()).toMatchObject({ standing: 'none', quota: { left: 0 } });
  await expect(stranger.check(numbers(1))).rejects.toThrow('Confirm your own phone number');
  await expect((await stranger.open()).ask({ type: 'fetch' })).rejects.toThrow(
    'Confirm your own phone number',
  );

  await accounts.remove(stranger.key);
  await expect(stranger.finder.status()).rejects.toThrow('doesn’t accept this identity');
  await accounts.codes.create({ hashes: [hashOf('code')], uses: 1, expiresMs: Date.now() + DAY_MS });
  expect(await accounts.redeem(stranger.key, 'code', Date.now())).toBe('registered');
  expect((await stranger.finder.status()).standing).toBe('invited');
  expect(found(await stranger.check(numbers(2)))).toEqual(numbers(1));
});

test('a quota runs out with a clear word, lasts through a restart, and refills slowly', async () => {
  const first = await directoryOf(numbers(120), settings);
  const before = await seeker(first);
  const part = await before.check(numbers(110));
  expect([found(part), part.unchecked, part.quota.left]).toEqual([numbers(96), numbers(14, 96), 4]);
  expect(part.shortfall).toMatch(/14 entries are still unchecked.*16 more each day.*18 hours/);
  await first.app.close();

  const server = await directoryOf([], { ...settings, data: first.services.config.dataDir });
  const client = clientOf(server, before, before.store);
  await expect(client.check(numbers(1, 96))).rejects.toThrow('used up your lookups');
  const bare = await client.open();
  await expect(bare.ask(batchOf(bare.terms, 16))).rejects.toThrow('used up your lookups');

  server.services.now = () => Date.now() + DAY_MS;
  expect(await client.check(numbers(110))).toMatchObject({ spent: 16, unchecked: [], quota: { left: 4 } });
  server.services.now = () => Date.now() + 100 * DAY_MS;
  expect(await left(client)).toBe(100);
});

test('proving the same address on a new account brings no new lookups', async () => {
  const server = await directoryOf([], settings);
  const { directory, services } = server;
  const first = await seeker(server, 'one@example.org');
  await first.check(numbers(64));
  const second = await seeker(server, 'one@example.org');
  expect([await left(first), await left(second)]).toEqual([0, 36]);

  const count = (table) => services.database.prepare(`SELECT count(*) FROM discovery_${table}`).pluck().get();
  const erase = async ({ key }) => {
    const quotas = count('quotas');
    await services.accounts.remove(key);
    await eventually(() => count('quotas')).toBe(quotas - 1);
    await directory.keepUp(0);
  };
  await erase(second);
  const third = await seeker(server, 'one@example.org');
  expect(await left(third)).toBe(36);
  await erase(third);
  expect(count('proofs')).toBe(1);
  services.now = () => Date.now() + 5 * DAY_MS;
  await directory.keepUp(0);
  expect(count('proofs')).toBe(0);
});

test('a cluster has one directory, one key and one quota, even for requests at the same moment', async () => {
  const nats = await testNats();
  const node = (listed) => directoryOf(listed, { ...settings, nats: [nats.url] });
  const [a, b] = [await node(numbers(20)), await node(numbers(20, 20))];
  await expect(directoryOf([], { ...settings, discoveryQuota: 200, nats: [nats.url] })).rejects.toThrow(
    'runs with --discovery-quota 100',
  );
  const atA = await seeker(a);
  const atB = clientOf(b, atA, atA.store);
  await eventually(() => b.directory.standingOf(atA.key)).toBe('verified');
  expect(found(await atA.check(numbers(4, 38)))).toEqual(numbers(2, 38));
  await b.directory.withdraw(numbers(1, 38));
  const updated = await atB.check(numbers(4, 38));
  expect([updated.spent, updated.route, found(updated)]).toEqual([0, 'update', numbers(1, 39)]);

  // Each node finds 84 left, so only the journal can refuse the second.
  const rate = a.services.config.discovery;
  const spend = ({ directory }) => directory.quotas.spend(atA.key, 48, rate, Date.now());
  expect((await Promise.all([a, b].map(spend))).sort()).toEqual([false, true]);
  const sockets = [await atA.open(), await atB.open()];
  const batch = batchOf(sockets[0].terms, 32);
  const outcomes = await Promise.all(
    sockets.map(({ ask }) =>
      ask(batch).then(
        ({ type }) => type,
        ({ message }) => message,
      ),
    ),
  );
  expect(outcomes.sort()).toEqual([expect.stringContaining('used up your lookups'), 'evaluated']);
  for (const client of [atA, atB]) await eventually(() => left(client)).toBe(4);

  const { epoch } = a.directory.epochs.current;
  await Promise.all([a.directory.rotate(), b.directory.rotate()]);
  const other = await seeker(b);
  expect(b.directory.epochs.current.epoch).toBeGreaterThan(epoch);
  await eventually(() => a.directory.standingOf(other.key)).toBe('verified');
  expect(a.directory.epochs.current.edition.digest).toBe(b.directory.epochs.current.edition.digest);
  expect(found(await clientOf(a, other).check(numbers(4, 37)))).toEqual([
    ...numbers(1, 37),
    ...numbers(1, 39),
  ]);
});
