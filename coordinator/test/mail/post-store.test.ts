/** The built-in store by itself, and in a cluster. */
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { MAIL_PAGE_ENTRIES, MAX_MAILS } from '@sotto/shared/mail/api';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import { expect, onTestFinished, test } from 'vitest';
import { ABANDONED_MS, DatabaseStore, PIECE_BYTES } from '../../src/mail/post/database-store.ts';
import { Accounts } from '../../src/storage/accounts.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { type Apply, MAX_CHANGE_BYTES } from '../../src/storage/journal.ts';
import { eventually, testNats } from '../cluster/support.ts';
import { scratch, testServer } from '../support.ts';
import { clearMail, clientOf, DOMAIN, filler, newAccount, newUser, open, smtp } from './post-rig.ts';

const OWNER = { accountKey: Buffer.alloc(32, 7), name: 'ada' };

/** A journal's change of version 1: the whole of a mail, "Hi", from outside and encrypted on arrival. */
const piece = (id: number, version = '01', bytes = '00000002') =>
  Buffer.from(
    `${version}${id.toString(16).padStart(24, '0')}${'07'.repeat(32)}0101${bytes}0000000003e8` +
      '000010000000000010000000000000004869',
    'hex',
  );

function rig() {
  const database = openDatabase(scratch());
  onTestFinished(() => void database.close());
  new Accounts(database).add(OWNER.accountKey, 0);
  const kinds = new Map<string, Apply<unknown>>();
  const clock = { nowMs: 1000 };
  const register = (kind, apply) => {
    kinds.set(kind, apply);
    return async (change) => apply(change);
  };
  const limits = { quotaBytes: 2 ** 30, storeBytes: 2 ** 30 };
  const store = new DatabaseStore({ database, journal: { register }, now: () => clock.nowMs, ...limits });
  const count = (table: string) => database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
  return { database, store, clock, count, apply: kinds.get('mail.piece') as Apply<unknown> };
}

test('a change of version 1 still applies, and one of another is not skipped', async () => {
  const { store, apply } = rig();
  apply(piece(1));
  const { entries } = await store.list(OWNER, '');
  expect(entries).toMatchObject([
    { source: 'outside', encryptedOnArrival: true, bytes: 2, receivedMs: 1000 },
  ]);
  expect(String(await buffer((await store.read(OWNER, entries[0].id)).pieces))).toBe('Hi');
  expect(() => apply(piece(2, '02'))).toThrow('version 2, from a newer Sotto');
});

test('the list comes in pages, in order, and a mailbox holds only so many', async () => {
  const { store, apply, database } = rig();
  for (let id = 0; id <= MAIL_PAGE_ENTRIES; id++) apply(piece(id));
  const first = await store.list(OWNER, '');
  const second = await store.list(OWNER, first.next);
  expect([first.entries.length, second.next]).toEqual([MAIL_PAGE_ENTRIES, null]);
  const ids = [...first.entries, ...second.entries].map(({ id }) => Number.parseInt(id, 16));
  expect(ids).toEqual([...Array(MAIL_PAGE_ENTRIES + 1).keys()]);
  database.prepare('UPDATE mail_usage SET mails = ?').run(MAX_MAILS - 1);
  expect([apply(piece(5000)), apply(piece(5001))]).toEqual(['added', 'mailbox-full']);
});

test('mail that comes too late for its account is not stored', () => {
  const { apply, database, count } = rig();
  database.exec('DELETE FROM accounts');
  expect([apply(piece(1)), count('mail_items')]).toEqual(['lost', 0]);
});

test('removed and abandoned mail is erased and gives its room back, and other mail stays', async () => {
  const { store, apply, clock, count } = rig();
  const marks = { source: 'local', encryptedOnArrival: false, receivedMs: 1000 } as const;
  const message = randomBytes(2 * PIECE_BYTES);
  const [kept, long] = [
    await store.add(OWNER, message, marks),
    await store.add(OWNER, randomBytes(20 * PIECE_BYTES + 1), marks),
  ];
  apply(piece(1, '01', '00000009'));
  const reading = await store.read(OWNER, long.id);
  await store.remove(OWNER, [long.id, long.id]);
  await store.sweep();
  await expect(buffer(reading.pieces)).rejects.toThrow('removed while');
  expect((await store.list(OWNER, '')).entries).toEqual([kept]);
  expect(await store.usage(OWNER)).toEqual({ bytes: message.length + 9, mails: 2 });
  clock.nowMs += ABANDONED_MS + 1;
  await store.sweep();
  expect([count('mail_items'), count('mail_pieces'), store.storedBytes]).toEqual([1, 2, message.length]);
  expect((await buffer((await store.read(OWNER, kept.id)).pieces)).equals(message)).toBe(true);
});

test('in a cluster, mail larger than a change arrives at one node and is read at another', async () => {
  const nats = await testNats();
  const node = () => testServer({ ...DOMAIN, nats: [nats.url], udp: false, threads: 1, mailSendsPerDay: 1 });
  const [a, b] = [await node(), await node()];
  const ada = await newUser(a, 'ada');
  const there = { ...ada, client: clientOf(b, ada.secret) };
  await eventually(() => there.client.keyOf(ada.address).catch(String)).toBe(ada.key.publicKey);

  const text = filler(2 * MAX_CHANGE_BYTES);
  expect(await smtp(a, [ada.address], clearMail(text))).toMatch(/^250/);
  await eventually(() => there.client.list()).toHaveLength(1);
  const [{ id }] = await there.client.list();
  expect((await open(there, id)).mail.text.trim() === text.replaceAll('\r', '').trim()).toBe(true);
  await there.client.remove([id]);
  await eventually(() => ada.client.list()).toEqual([]);

  const once = async (tries: Promise<unknown>[]) =>
    expect((await Promise.allSettled(tries)).map(({ status }) => status).sort()).toEqual([
      'fulfilled',
      'rejected',
    ]);
  await once(
    [ada, there].map(({ client }) => client.send([ada.address], clearMail('Hi', `From: ${ada.address}`))),
  );
  const { publicKey } = await generateMailKey({ name: '', address: 'bob@example.org' });
  const rivals = [await newAccount(a), await newAccount(b)];
  await once(rivals.map(({ client }) => client.claim('bob', publicKey)));
});
