import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_BOOK_BYTES } from '@sotto/shared/discovery/books/limits';
import { addressOf } from '@sotto/shared/messages/cards';
import { expect, test } from 'vitest';
import { run } from '../../command.ts';
import { scratch } from '../../support.ts';
import { member, node } from './support.ts';

function file(text) {
  const path = join(scratch(), 'list.csv');
  writeFileSync(path, text);
  return path;
}

test('`contacts read` prints a line for each entry, and the unusable ones apart', async () => {
  const book = file(
    'Name,Phone,Mail\n"Ann\tA\n\x1b[2J",07400 123456,Ann@Example.org\n,07400 123457,\nBen,123,\nCy,+54 11 4321-5678,',
  );
  const huge = file('');
  truncateSync(huge, MAX_BOOK_BYTES + 1);
  const [read, tooLarge, nowhere] = await Promise.all([
    run('contacts', 'read', book, '--region', 'gb').ended,
    run('contacts', 'read', huge).ended,
    run('contacts', 'read', book, '--region', 'XX').ended,
  ]);
  expect(read).toEqual({
    code: 0,
    stdout:
      'Ann A [2J\t+447400123456\nAnn A [2J\tann@example.org\n+447400123457\t+447400123457\nCy\t+541143215678\n',
    stderr: expect.stringMatching(/^line 5: Ben: "123" is unusable: too short.*\n$/),
  });
  expect(tooLarge).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('limit of 50 MB') });
  expect(nowhere).toMatchObject({ code: 2, stderr: expect.stringContaining('two letters') });
});

test('`directory import` ties rows to accounts, beside a running server or without one', async () => {
  const data = scratch();
  const server = await node({ data });
  const [ann, ben, cleo] = [await member(server), await member(server), await member(server)];
  const { database, serverKey } = server.services;
  const { id } = addressOf('ben_k', serverKey.publicKey);
  database.prepare('INSERT INTO slots VALUES (7, ?, 0)').run(ben.key);
  database.prepare('INSERT INTO cards VALUES (7, ?, ?)').run(id, id);
  await server.directory.register(cleo.key, 'cleo@example.org');
  const annKey = Buffer.from(ann.key).toString('hex').slice(0, 12);
  const list = file(
    [
      'Name;Mobile;Mail;Account;Handle',
      `Ann;07400 123456;ann@example.org;${annKey};`,
      'Ben;07400 123457;;;Ben_K',
      'Dev;07400 123458;;;',
      'Eve;07400 123459;;;nobody',
      `Ann;07400 123457;cleo@example.org;${annKey};`,
    ].join('\n'),
  );
  const directory = (...words) => run('directory', ...words, '--region', 'GB', '--data', data).ended;

  expect((await directory('import', list, '--dry-run')).stdout).toContain('Would import 5 identifiers');
  expect(await ann.listed()).toEqual([]);
  const first = await directory('import', list);
  expect(first.stdout).toMatch(
    /^Imported 4 identifiers: 0 already there, 3 left out.\nWithout an account: 1\./,
  );
  expect(first.stderr.trim().split('\n')).toEqual([
    'line 5: +447400123459 is left out: nobody has the handle @nobody',
    'line 6: +447400123457 is left out: line 3 gives it to another account',
    'line 6: cleo@example.org is left out: another account has proved it',
  ]);
  expect([await ann.listed(), await ben.listed()]).toEqual([
    ['+447400123456', 'ann@example.org'],
    ['+447400123457'],
  ]);

  await ann.remove('ann@example.org');
  await server.app.close();
  const again = await directory('import', list);
  expect(again.stdout).toContain('Imported 0 identifiers: 3 already there');
  expect(again.stderr).toContain('ann@example.org is left out: its owner has opted out');
  expect((await run('directory', 'rotate', '--data', data).ended).stdout).toContain('new key');
  expect((await directory('withdraw', list)).stdout).toBe('Withdrew 3 identifiers.\n');
});
