/** Backing up a running server, and what a restore refuses. */

import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { backUp, restore } from '../../src/operations/backup.ts';
import { MIGRATIONS, openDatabase } from '../../src/storage/database.ts';
import { loadServerKey } from '../../src/storage/server-key.ts';
import { run } from '../command.ts';
import { Client } from '../connections/client.ts';
import { scratch, testServer } from '../support.ts';

test('the backup of a running server becomes the same server elsewhere', async () => {
  const [data, file, elsewhere] = [scratch(), join(scratch(), 'backup'), join(scratch(), 'new')];
  const server = await testServer({ data });
  const [ada, bo] = [await Client.join(server), await Client.join(server)];
  await server.services.accounts.disable(bo.account.publicKey);
  mkdirSync(join(data, 'echo'));
  writeFileSync(join(data, 'echo/vault'), 'its identity');

  expect(await run('backup', file, '--data', data).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 accounts'),
  });
  await expect(restore(file, data)).rejects.toThrow('a server is using');
  expect(await run('restore', file, '--data', elsewhere).ended).toMatchObject({ code: 0 });
  for (const path of [file, join(elsewhere, 'sotto.db')]) expect(statSync(path).mode & 0o077).toBe(0);
  expect(readFileSync(join(elsewhere, 'echo/vault'), 'utf8')).toBe('its identity');

  const restored = await testServer({ data: elsewhere, registration: 'closed' });
  expect((await Client.join(restored, ada.account)).hello.serverKey).toEqual(ada.hello.serverKey);
  await expect(Client.join(restored, bo.account)).rejects.toThrow(`${CLOSE.disabled}`);
});

async function backedUp(migrations = MIGRATIONS) {
  const [data, file] = [scratch(), join(scratch(), 'backup')];
  const database = openDatabase(data, migrations);
  loadServerKey(database);
  const privateKey = database.prepare('SELECT private_key FROM server').pluck().get();
  database.close();
  await backUp(data, file);
  return { data, file, privateKey };
}

test('nothing is replaced, and no empty server is backed up by mistake', async () => {
  const { data, file } = await backedUp();
  await expect(backUp(data, file)).rejects.toThrow('exists already');
  await expect(restore(file, data)).rejects.toThrow('sotto.db exists already');
  await expect(backUp(join(data, 'typo'), `${file}2`)).rejects.toThrow('no server has kept its data in');
  await expect(backUp(data, join(data, 'typo/file'))).rejects.toThrow(/can't back up to .*ENOENT/);
  expect(existsSync(join(data, 'typo'))).toBe(false);
});

test("an older server's data is backed up as it is, and upgraded only on starting", async () => {
  const { data, file } = await backedUp(MIGRATIONS.slice(0, 1));
  const elsewhere = scratch();
  await restore(file, elsewhere);
  for (const dir of [data, elsewhere]) openDatabase(dir, MIGRATIONS.slice(0, 1)).close();
  openDatabase(elsewhere).close();
});

function flipped(bytes, at) {
  bytes[at] ^= 1;
  return bytes;
}

function fromTheFuture(bytes) {
  bytes.writeUInt32BE(999, 60);
  bytes.set(createHash('sha256').update(bytes.subarray(0, -48)).digest(), bytes.length - 32);
  return bytes;
}

test.each([
  ['empty', /not made by/, () => ''],
  ['cut short', /end is missing/, (bytes) => bytes.subarray(0, -1)],
  ['a bare database', /plain copy/, (bytes) => bytes.subarray(0, -48)],
  [
    "wrong in one bit of the server's key",
    /checksum/,
    (bytes, key) => flipped(bytes, bytes.indexOf(key) + 40),
  ],
  ['from a newer version', /newer Sotto/, fromTheFuture],
  ['of a newer format', /backup format 2/, (bytes) => bytes.fill('2', bytes.length - 35, bytes.length - 34)],
])('a backup that is %s restores nothing', async (_what, message, spoil) => {
  const { file, privateKey } = await backedUp();
  writeFileSync(file, spoil(readFileSync(file), privateKey));
  const elsewhere = scratch();
  await expect(restore(file, elsewhere)).rejects.toThrow(message);
  expect(readdirSync(elsewhere)).toEqual([]);
});
