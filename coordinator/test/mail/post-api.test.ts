/** Mail between a server's own users and out through its relay, by the real client over HTTP. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { DAY_MS } from '@sotto/shared/contacts/chain';
import { encodeSubmission, MAIL_PATHS, MAX_RECIPIENTS } from '@sotto/shared/mail/api';
import { MAX_MAIL_BYTES, MAX_MIME_DEPTH } from '@sotto/shared/mail/mime/limits';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkSubmission } from '../../src/mail/post/submission.ts';
import { UPLOAD_PACE } from '../../src/mail/post/uploads.ts';
import type { Journal } from '../../src/storage/journal.ts';
import { smtpSink } from '../smtp-sink.ts';
import {
  clearMail,
  clientOf,
  DOMAIN,
  filler,
  letter,
  nested,
  newAccount,
  newUser,
  open,
  postServer,
} from './post-rig.ts';

const refused = (work: Promise<unknown>, problem: string) => expect(work).rejects.toMatchObject({ problem });
const outcomes = async (sending: Promise<{ outcome: string }[]>) =>
  (await sending).map(({ outcome }) => outcome);

test('with no settings, users write to each other, no SMTP port is open, and nothing leaves', async () => {
  const server = await postServer();
  const [ada, bob] = [await newUser(server, 'ada'), await newUser(server, 'bob')];
  expect(server.smtpPort).toBeUndefined();
  expect(await ada.client.account()).toMatchObject({
    address: 'ada@sotto.internal',
    fingerprint: ada.key.fingerprint,
    sendsOutside: false,
    receivesOutside: false,
  });
  expect(await ada.client.keyOf('Bob+x@SOTTO.internal')).toBe(bob.key.publicKey);
  expect(await ada.client.keyOf('bob@example.net')).toBeUndefined();

  const message = await letter(ada, bob, 'See you at nine');
  const to = [bob.address, 'BOB@sotto.internal', 'nobody@sotto.internal', 'eve@example.net'];
  const expected = ['delivered', 'delivered', 'unknown-recipient', 'no-relay'];
  expect(await outcomes(ada.client.send(to, message))).toEqual(expected);
  expect(await outcomes(ada.client.send(to, message))).toEqual(expected);
  const [entry, ...others] = await bob.client.list();
  expect(others).toEqual([]);
  expect(entry).toMatchObject({ source: 'local', encryptedOnArrival: false, bytes: message.length });
  expect(await bob.client.fetch(entry.id)).toEqual(message);

  await refused(ada.client.fetch(entry.id), 'not-found');
  await ada.client.remove([entry.id]);
  expect((await open(bob, entry.id)).mail.text).toContain('See you at nine');

  const kept = await ada.client.keep(clearMail('My own copy'));
  expect(kept).toMatchObject({ source: 'sent', encryptedOnArrival: true });
  expect(await ada.client.list()).toEqual([kept]);

  await bob.client.remove([entry.id]);
  expect(await bob.client.list()).toEqual([]);
  expect((await bob.client.account()).usedBytes).toBe(0);
  const pieces = server.services.database.prepare('SELECT count(*) FROM mail_pieces').pluck();
  await expect.poll(() => pieces.get()).toBe(1);
});

test('an address belongs to one account for good, and its mail goes when the account does', async () => {
  let turn = Promise.resolve();
  const asked: string[] = [];
  const journal: Journal = {
    register: (kind, apply) => async (change) => {
      asked.push(kind);
      await turn;
      return apply(change);
    },
  };
  const server = await postServer(
    {
      ...DOMAIN,
      mailRelay: 'smtp://localhost',
      mailSender: 'codes@example.org',
    },
    journal,
  );
  const ada = await newUser(server, 'ada');
  const { client } = await newAccount(server);
  const keyFor = async (name: string) => generateMailKey({ name, address: `${name}@example.org` });
  const renewed = await keyFor('ada');
  await refused(client.list(), 'no-address');
  await refused(clientOf(server, randomBytes(32)).account(), 'not-allowed');
  await refused(client.claim('Ada', renewed.publicKey), 'bad-name');
  for (const name of ['ada', 'admin', 'postmaster', 'codes'])
    await refused(client.claim(name, (await keyFor(name)).publicKey), 'name-taken');
  for (const key of ['no key', renewed.publicKey, (await keyFor('eve')).privateKey])
    await refused(client.claim('eve', key), 'bad-key');
  await refused(ada.client.claim('eve', (await keyFor('eve')).publicKey), 'has-address');
  expect((await ada.client.claim('ada', renewed.publicKey)).fingerprint).toBe(renewed.fingerprint);

  await ada.client.keep(clearMail('Kept'));
  const { accounts, database } = server.services;
  await accounts.remove(ada.accountKey);
  expect(await client.keyOf(ada.address)).toBeUndefined();
  const rows = database.prepare(
    'SELECT 1 FROM mail_users UNION ALL SELECT 1 FROM mail_items UNION ALL SELECT 1 FROM mail_pieces',
  );
  await expect.poll(() => rows.all()).toEqual([]);
  await refused(client.claim('ada', renewed.publicKey), 'name-taken');
  const back = await newAccount(server, ada.secret);
  expect(await back.client.claim('ada', renewed.publicKey)).toMatchObject({
    address: ada.address,
    usedBytes: 0,
  });

  // A node that is catching up sees a removal, but what it then asks for comes after the account's return.
  const kept = await back.client.keep(clearMail('Kept since'));
  let caughtUp = () => {};
  turn = new Promise((done) => {
    caughtUp = done;
  });
  await accounts.remove(ada.accountKey);
  await expect.poll(() => asked.at(-1)).toBe('mail.drop');
  await newAccount(server, ada.secret);
  caughtUp();
  expect(await back.client.list()).toEqual([kept]);
});

test('mail goes out under its sender’s own address, within the quotas, and each failure is reported', async () => {
  const sink = await smtpSink();
  onTestFinished(sink.close);
  const server = await postServer({
    ...DOMAIN,
    mailRelay: sink.url,
    mailSendsPerDay: 4,
    mailRelayedPerDay: 3,
  });
  const [ada, bob] = [await newUser(server, 'ada'), await newUser(server, 'bob')];
  const from = (address: string, text: string) => clearMail(text, `From: ${address}`);
  await refused(ada.client.send(['x@example.net'], from(bob.address, 'Forged')), 'wrong-sender');

  const to = ['x@example.net', 'nobody@example.net', 'busy@example.net', bob.address];
  const message = from(ada.address, 'One');
  expect(await outcomes(ada.client.send(to, message))).toEqual([
    'relayed',
    'refused',
    'try-later',
    'delivered',
  ]);
  expect(sink.mails).toEqual([{ from: ada.address, to: ['x@example.net'], message }]);
  expect(await bob.client.list()).toMatchObject([{ source: 'local', encryptedOnArrival: true }]);

  // What was put off has been given back, which leaves one for Ada, and one outside for everyone.
  await refused(ada.client.send([bob.address, ada.address], from(ada.address, 'Two')), 'send-quota');
  await refused(bob.client.send(['x@example.net', 'y@example.net'], from(bob.address, 'Two')), 'send-quota');
  expect(await outcomes(ada.client.send(['x@example.net'], message))).toEqual(['relayed']);
  expect(sink.mails).toHaveLength(1);

  server.clock.aheadMs = DAY_MS;
  await sink.close();
  expect(await outcomes(ada.client.send(['x@example.net'], from(ada.address, 'Three')))).toEqual([
    'try-later',
  ]);
  expect(server.logged.join()).toContain('relay');
  expect(server.logged.join() + (await server.services.metrics.metrics())).not.toMatch(
    /\b(ada|bob)\b|example\./,
  );
});

test('what is past a limit, or malformed, is refused by the server too', async () => {
  const server = await postServer({ mailQuotaMib: 1, mailStoreMib: 1 });
  const [ada, bob] = [await newUser(server, 'ada'), await newUser(server, 'bob')];
  const head = `From: ${ada.address}`;
  const post = async (body: Uint8Array, ticket = ada.client.ticket()) => {
    const headers = { authorization: `Bearer ${ticket}`, 'content-type': 'application/octet-stream' };
    const response = await fetch(server.url + MAIL_PATHS.send, { method: 'POST', headers, body });
    return (await response.json()).problem ?? response.status;
  };
  const submit = (recipients: string[], message: Uint8Array = clearMail('Hi', head)) =>
    post(encodeSubmission({ recipients, message }));
  expect(await submit(Array(MAX_RECIPIENTS + 1).fill(bob.address))).toBe('too-many-recipients');
  expect(await submit([`${bob.address}>\r\nRCPT TO:<x@example.net`])).toBe('bad-recipient');
  expect(await submit([])).toBe('bad-recipient');
  expect(await submit([bob.address], nested(MAX_MIME_DEPTH + 2, head))).toBe('too-complex');
  expect(await submit([bob.address], new Uint8Array(MAX_MAIL_BYTES + 1))).toBe('too-large');
  expect(await post(Uint8Array.of(2, 0))).toBe('version');
  expect(await post(Uint8Array.of(1, 1, 9))).toBe('bad-mail');
  expect(await post(Uint8Array.of(1, 0), 'none')).toBe(401);

  const large = (to: string) => outcomes(ada.client.send([to], clearMail(filler(500_000), head)));
  expect(await large(bob.address)).toEqual(['delivered']);
  expect(await large(bob.address)).toEqual(['mailbox-full']);
  await refused(bob.client.keep(clearMail(filler(500_000))), 'mailbox-full');
  expect(await large(ada.address)).toEqual(['try-later']);
  expect(server.logged.join()).toContain('--mail-store-mib');
});

test('an upload may outlast other requests while it keeps its pace, and takes no room before it comes', async () => {
  const server = await postServer();
  const ada = await newUser(server, 'ada');
  const timers = vi.spyOn(globalThis, 'setInterval');
  onTestFinished(() => timers.mockRestore());
  const looks = () => timers.mock.calls.filter(([, ms]) => ms === UPLOAD_PACE.ms).map(([look]) => look);
  const body = encodeSubmission({ recipients: [], message: clearMail(filler(1.1 * UPLOAD_PACE.bytes)) });
  const begin = (path: string, type: string, length: number, first: Uint8Array) => {
    const authorization = `Bearer ${ada.client.ticket()}`;
    const headers = { authorization, 'content-type': type, 'content-length': length };
    const upload = request(server.url + path, { method: 'POST', headers, agent: false });
    upload.write(first);
    const status = once(upload, 'response').then(
      ([response]) => response.resume().statusCode,
      () => 'cut',
    );
    return { upload, status };
  };
  const arrived = once(server.app.server, 'request');
  const steady = begin(MAIL_PATHS.keep, 'application/octet-stream', body.length, body.subarray(0, -1));
  const [incoming] = await arrived;
  await expect.poll(() => incoming.socket.bytesRead > body.length, { timeout: 60_000 }).toBe(true);
  const stalled = [1, 2, 3].map(() =>
    begin(MAIL_PATHS.keep, 'application/octet-stream', MAX_MAIL_BYTES, Uint8Array.of(1)),
  );
  await expect.poll(looks, { timeout: 60_000 }).toHaveLength(4);
  expect(await begin(MAIL_PATHS.keep, 'application/json', MAX_MAIL_BYTES, Uint8Array.of(1)).status).toBe(415);

  const other = once(server.app.server, 'request');
  const ordinary = begin(MAIL_PATHS.key, 'application/json', 2, Buffer.from('{'));
  await other;
  Object.assign(server.app.server, { requestTimeout: 1, headersTimeout: 1 });
  expect(await ordinary.status).toBe(408);
  for (const look of looks()) look();
  expect(await Promise.all(stalled.map(({ status }) => status))).toEqual(['cut', 'cut', 'cut']);
  steady.upload.end(body.subarray(-1));
  expect(await steady.status).toBe(200);
  expect(server.logged).toEqual([]);
});

test.each([
  ['From: ada@example.org', undefined],
  ['from:\r\n "Lovelace, \\"Ada\\"" <Ada@Example.org> ', undefined],
  ['From: =?UTF-8?B?w4RkYQ==?= <ada@example.org>', undefined],
  ['To: bob@example.org', 'wrong-sender'],
  ['From: ada@example.org\r\nFrom: bob@example.org', 'wrong-sender'],
  ['From: bob@example.org, ada@example.org', 'wrong-sender'],
  ['From: bob@example.org <ada@example.org>', 'wrong-sender'],
  ['From: <bob@example.org> <ada@example.org>', 'wrong-sender'],
  ['From: "<ada@example.org>" <bob@example.org>', 'wrong-sender'],
  ['From: ada@example.org\r\nFrom : bob@example.org', 'bad-mail'],
  ['From: ada@example.org\r\nSubject: a\nFrom: bob@example.org', 'bad-mail'],
  ['From: ada@example.org\r\nSender: bob@example.org', 'bad-mail'],
  ['From: ada@example.org\r\nResent-From: bob@example.org', 'bad-mail'],
  ['From: ada@example.org\r\nBCC: bob@example.org', 'bad-mail'],
  ['From: ada@example.org\r\n\r\nHi\r.\rMAIL FROM:<bob@example.org>', 'bad-mail'],
])('a submission that starts %j gives %s', (head, problem) => {
  expect(checkSubmission(clearMail('Hi', head), 'ada@example.org')).toBe(problem);
});
