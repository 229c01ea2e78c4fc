/** The bounds on what waits to be stored, and on what is read back at once. */
import { KNOCK_BYTES, KNOCK_ENTRY_BYTES, MAX_KNOCK_ENTRIES } from '@sotto/shared/messages/plan';
import { expect, onTestFinished, test } from 'vitest';
import { Knocks } from '../../src/messages/knocks.ts';
import { Accounts } from '../../src/storage/accounts.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { run } from '../command.ts';
import { scratch } from '../support.ts';

function emptyDatabase() {
  const database = openDatabase(scratch());
  onTestFinished(() => void database.close());
  return database;
}

test('only 4,096 new accounts wait for a journal that is stuck', () => {
  let waiting = 0;
  const journal = { register: () => () => new Promise(() => waiting++) };
  const accounts = new Accounts(emptyDatabase(), { journal, registration: 'open' });
  for (let index = 0; index < 5000; index++) accounts.enrol(Buffer.from(`${index}`.padEnd(32)), 0);
  expect(waiting).toBe(4096);
});

test('a client that connects is sent only the newest knocks', () => {
  const database = emptyDatabase();
  database.pragma('foreign_keys = OFF');
  const knocks = new Knocks(database);
  const bytes = new Uint8Array(KNOCK_BYTES);
  knocks.add(Array.from({ length: MAX_KNOCK_ENTRIES + 3 }, (_, slot) => ({ slot, timeMs: slot, bytes })));
  const sent = Buffer.from(knocks.since(0));
  expect([sent.length / KNOCK_ENTRY_BYTES, sent.readUInt32BE()]).toEqual([MAX_KNOCK_ENTRIES, 3]);
});

test('only 1,000 invitation codes are made at once', async () => {
  expect(await run('codes', 'create', '--count', '1001').ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('1000'),
  });
});
