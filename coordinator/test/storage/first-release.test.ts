/**
 * A backup of the first release's database must restore, upgrade and serve for good. In it Ada has used every feature,
 * and Bo is disabled. Its keys were made for this test alone. Never make it anew: add a migration.
 */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { SigningKey } from '@sotto/shared/keys';
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { restore } from '../../src/operations/backup.ts';
import { hashOf } from '../../src/storage/codes.ts';
import { MIGRATIONS, openDatabase } from '../../src/storage/database.ts';
import { Client } from '../connections/client.ts';
import { clientOf, open } from '../mail/post-rig.ts';
import { PostClient } from '../messages/post-client.ts';
import { scratch, testServer } from '../support.ts';
import fixture from './first-release.json' with { type: 'json' };

const [ADA, BO] = [1, 2].map((byte) => new Uint8Array(32).fill(byte));

async function restored() {
  const [file, data] = [join(scratch(), 'backup'), scratch()];
  writeFileSync(file, gunzipSync(readFileSync(new URL('first-release.backup.gz', import.meta.url))));
  await restore(file, data);
  return data;
}

function query(data, migrations, sql) {
  const database = openDatabase(data, migrations);
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

test('the migrations that made it are unchanged, and later ones keep its rows', async () => {
  const [data, released] = [await restored(), MIGRATIONS.slice(0, fixture.schema)];
  const schema = 'SELECT name, sql FROM sqlite_schema ORDER BY name';
  expect(query(data, released, schema)).toEqual(query(scratch(), released, schema));
  const counts = Object.keys(fixture.rows).map((table) => `(SELECT count(*) FROM ${table}) AS ${table}`);
  expect(query(data, MIGRATIONS, `SELECT ${counts}`)).toEqual([fixture.rows]);
});

test('it becomes the same server, with its people, their mail and their standing', async () => {
  const server = await testServer({ data: await restored(), registration: 'closed', udp: false });
  const { accounts, viewers, serverKey } = server.services;
  const ada = new SigningKey(ADA);
  expect(Buffer.from(serverKey.publicKey).toString('hex')).toBe(fixture.serverKey);
  expect((await PostClient.join(server, ada)).welcome.slot).toBe(1);
  await expect(Client.join(server, new SigningKey(BO))).rejects.toThrow(`${CLOSE.disabled}`);
  expect(accounts.codes.isLive(hashOf('ABCDE-FGHJK-MNPQR-01234'), Date.now())).toBe(true);
  expect(viewers.decisionOn(ada.publicKey)).toBe(true);
  expect(server.directory.listedFor(ada.publicKey)).toMatchObject([{ identifier: 'ada@example.org' }]);

  const client = clientOf(server, ADA);
  const [{ id }] = await client.list();
  const { mail } = await open({ client, key: { privateKey: fixture.mailKey } }, id);
  expect(mail.text).toContain('Still here');
});
