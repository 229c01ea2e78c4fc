/** The identity in IndexedDB. */
import 'fake-indexeddb/auto';
import { openDB } from 'idb';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { IdentityStore } from '../../src/storage/identity-store.ts';

beforeEach(() => void vi.stubGlobal('indexedDB', new IDBFactory()));
afterEach(() => void vi.restoreAllMocks());

const load = async (slot = 0) => (await IdentityStore.open(slot)).load(Date.UTC(2026, 0, 15));

test('a first visit makes an identity that lasts, one to a slot', async () => {
  const first = await load();
  expect(first.reservedUntilMs).toBe(0);
  expect(await load()).toEqual(first);
  expect((await load(1)).vault.seed).not.toEqual(first.vault.seed);
});

test('what was saved is there on reopening', async () => {
  const vault = { ...(await load()).vault, name: 'Ada' };
  const store = await IdentityStore.open(0);
  await store.save(vault);
  await store.saveReservation(1234);
  expect(await load()).toEqual({ vault, reservedUntilMs: 1234 });
});

test('after erasing, the next visit is a first one', async () => {
  const store = await IdentityStore.open(0);
  const { vault } = await store.load(0);
  await store.erase();
  expect((await load()).vault.seed).not.toEqual(vault.seed);
});

test.each([
  [1, { version: 2 }, /newer version/],
  [2, { version: 1 }, /newer version/],
  [1, null, /damaged/],
])('layout %d with the vault %o is refused and untouched', async (layout, stored, message) => {
  const database = await openDB('sotto-0', layout, {
    upgrade: (fresh) => fresh.createObjectStore('identity'),
  });
  await database.put('identity', stored, 'vault');
  await expect(load()).rejects.toThrow(message);
  expect(await database.getAll('identity')).toEqual([stored]);
});

test('a full disk is named', async () => {
  const store = await IdentityStore.open(0);
  vi.spyOn(IDBObjectStore.prototype, 'put').mockImplementation(() => {
    throw new DOMException('full', 'QuotaExceededError');
  });
  await expect(store.saveReservation(1)).rejects.toThrow('Free some disk space');
});
