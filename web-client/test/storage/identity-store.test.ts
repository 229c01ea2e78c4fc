/** The identity in IndexedDB. */
import 'fake-indexeddb/auto';
import { newVault } from '@sotto/shared/vault';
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
  [2, { version: 99 }, /newer version/],
  [3, { version: 1 }, /newer version/],
  [2, null, /damaged/],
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

const everything = async () => (await IdentityStore.open(0)).records({ attachments: true });

/** The disk fills up when this record is written. */
function fillDiskAt(fatal) {
  const { put } = IDBObjectStore.prototype;
  vi.spyOn(IDBObjectStore.prototype, 'put').mockImplementation(function (value, key) {
    if (key === fatal) throw new DOMException('full', 'QuotaExceededError');
    return put.call(this, value, key);
  });
}

test('an identity from before messages keeps its vault and reservation, and gains a place for them', async () => {
  const vault = { ...newVault(0), name: 'Ada' };
  const first = await openDB('sotto-0', 1, { upgrade: (fresh) => fresh.createObjectStore('identity') });
  await first.put('identity', vault, 'vault');
  await first.put('identity', 1234, 'reservation');
  first.close();

  expect(await load()).toEqual({ vault, reservedUntilMs: 1234 });
  await (await IdentityStore.open(0)).write(new Map([['head', 1]]));
  expect(await everything()).toEqual(new Map([['head', 1]]));
});

test('records are copied at once and written in order, and attachments are read only when asked for', async () => {
  const store = await IdentityStore.open(0);
  const [chat, picture] = [{ unread: 1 }, Uint8Array.of(1, 2)];
  const writes = [
    store.write(new Map(Object.entries({ chat, 'file/a': picture, files: 2, gone: 3, head: 4 }))),
    store.write(new Map(Object.entries({ gone: undefined, head: 5 }))),
  ];
  chat.unread = 9;
  await Promise.all(writes);
  expect(Object.fromEntries(await store.records({ attachments: false }))).toEqual({
    chat: { unread: 1 },
    files: 2,
    head: 5,
  });
  expect(await store.read('file/a')).toEqual(picture);
  expect((await everything()).get('file/a')).toEqual(picture);
});

test('a write that fails half way changes nothing', async () => {
  const store = await IdentityStore.open(0);
  await store.write(new Map([['a', 1]]));
  fillDiskAt('b');
  await expect(store.write(new Map(Object.entries({ a: 2, b: 2 })))).rejects.toThrow('Free some disk space');
  expect(await everything()).toEqual(new Map([['a', 1]]));
});

test('an import replaces everything or nothing, and the old identity can’t write over it', async () => {
  const store = await IdentityStore.open(0);
  const old = await store.load(0);
  await store.write(new Map([['old', 1]]));
  const vault = { ...newVault(0), name: 'Ada' };

  fillDiskAt('big');
  await expect(store.replace(vault, 77, new Map([['big', 2]]))).rejects.toThrow('Free some disk space');
  expect(await load()).toEqual(old);
  await store.write(new Map([['later', 1]]));
  expect([...(await everything()).keys()]).toEqual(['later', 'old']);

  const replacing = store.replace(vault, 77, new Map([['new', 2]]));
  await expect(store.save(old.vault)).rejects.toThrow('Another identity');
  await replacing;
  await expect(store.write(new Map([['old', 1]]))).rejects.toThrow('Another identity');
  expect(await load()).toEqual({ vault, reservedUntilMs: 77 });
  expect(await everything()).toEqual(new Map([['new', 2]]));
});
