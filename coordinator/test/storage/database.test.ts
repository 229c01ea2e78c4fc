/** Migrations, and what the server keeps across a restart. */
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Accounts } from '../../src/storage/accounts.ts';
import { MIGRATIONS, openDatabase } from '../../src/storage/database.ts';
import { Client } from '../connections/client.ts';
import { scratch, testServer } from '../support.ts';

const NEXT = [...MIGRATIONS, 'ALTER TABLE accounts ADD COLUMN extra INTEGER DEFAULT 5'];

function using(dir, migrations, use) {
  const database = openDatabase(dir, migrations);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

const KEY = Buffer.alloc(32, 1);
const addAccount = (database) => new Accounts(database).find(KEY) ?? new Accounts(database).add(KEY, 0);
const accounts = (database) => database.prepare('SELECT * FROM accounts').all();
const ACCOUNT = { id: 1, public_key: Buffer.alloc(32, 1), created_day: 0, code_id: null };

test('an upgrade keeps the data, and runs once', () => {
  const dir = scratch();
  using(dir, MIGRATIONS, addAccount);
  for (let i = 0; i < 2; i++) expect(using(dir, NEXT, accounts)).toEqual([{ ...ACCOUNT, extra: 5 }]);
});

test('a failing step undoes the whole upgrade', () => {
  const dir = scratch();
  using(dir, MIGRATIONS, addAccount);
  expect(() => openDatabase(dir, [...NEXT, 'DROP TABLE missing'])).toThrow('no such table');
  expect(using(dir, MIGRATIONS, accounts)).toEqual([ACCOUNT]);
});

test.each([
  [/from a newer Sotto/, (dir) => using(dir, NEXT, addAccount)],
  [/not a database/, (dir) => writeFileSync(join(dir, 'sotto.db'), 'some other file'.repeat(99))],
])('a file that is %s is refused and untouched', (message, make) => {
  const dir = scratch();
  make(dir);
  const before = readFileSync(join(dir, 'sotto.db'));
  expect(() => openDatabase(dir)).toThrow(message);
  expect(readFileSync(join(dir, 'sotto.db')).equals(before)).toBe(true);
});

test('what is deleted does not stay in the file', () => {
  const dir = scratch();
  const key = Buffer.alloc(32, 'a key that goes ');
  using(dir, MIGRATIONS, (database) => new Accounts(database).add(key, 0));
  expect(readFileSync(join(dir, 'sotto.db')).includes(key)).toBe(true);
  using(dir, MIGRATIONS, (database) => database.exec('DELETE FROM accounts'));
  expect(readFileSync(join(dir, 'sotto.db')).includes(key)).toBe(false);
});

test("only their owner can read the files, which hold the server's key", () => {
  const dir = scratch();
  const modes = using(dir, MIGRATIONS, (database) => {
    addAccount(database);
    return readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777);
  });
  expect(modes).toEqual([0o600, 0o600, 0o600]);
});

test("the server's key and its accounts survive a restart", async () => {
  const data = scratch();
  const first = await testServer({ data });
  const [ada, bo] = [await Client.join(first), await Client.join(first)];
  await first.app.close();
  const again = await Client.join(await testServer({ data }), bo.account);
  expect(again.hello.serverKey).toEqual(ada.hello.serverKey);
  const keys = using(data, MIGRATIONS, accounts).map((row) => Uint8Array.from(row.public_key));
  expect(keys).toEqual([ada.account.publicKey, bo.account.publicKey]);
});
