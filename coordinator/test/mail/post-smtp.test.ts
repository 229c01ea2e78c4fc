/** Mail from outside, by a real SMTP client and by hand. */
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { connect as connectTls } from 'node:tls';
import { MAX_RECIPIENTS } from '@sotto/shared/mail/api';
import { MAX_MAIL_BYTES, MAX_MIME_DEPTH } from '@sotto/shared/mail/mime/limits';
import { generateMailKey } from '@sotto/shared/mail/pgp/keys';
import * as openpgp from 'openpgp';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_HELD_BYTES, MAX_HELD_BYTES_EACH, MemoryBudget } from '../../src/mail/post/budget.ts';
import { Gathering } from '../../src/mail/post/gathering.ts';
import { MAX_SEALER_JOBS, Sealer } from '../../src/mail/post/sealer.ts';
import { MAX_SMTP_SESSION_MS, SESSION_SWEEP_MS } from '../../src/mail/post/smtp.ts';
import {
  MAX_SMTP_CONNECTIONS,
  MAX_SMTP_CONNECTIONS_EACH,
  SMTP_RECIPIENTS_PER_MINUTE,
  SmtpGate,
} from '../../src/mail/post/smtp-gate.ts';
import { TURN_BYTES } from '../../src/mail/turns.ts';
import type { Journal } from '../../src/storage/journal.ts';
import { selfSigned } from '../../src/tls.ts';
import { smtpSink } from '../smtp-sink.ts';
import { scratch } from '../support.ts';
import {
  clearMail,
  DOMAIN,
  filler,
  letter,
  nested,
  newUser,
  open,
  type PostServer,
  postServer,
  smtp,
} from './post-rig.ts';

/** Says a line, and gives the whole reply. */
async function dialogue({ smtpPort }: PostServer) {
  const socket = connect(smtpPort as number, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  const lines = createInterface(socket)[Symbol.asyncIterator]();
  const say = async (line?: string) => {
    if (line !== undefined) socket.write(`${line}\r\n`);
    let reply = '';
    while (!/^\d{3} /m.test(reply)) reply += `${(await lines.next()).value ?? '000 closed'}\n`;
    return reply;
  };
  await say();
  return { say, socket, greeting: await say('EHLO example.net') };
}

test('clear mail is stored only encrypted, and its mark is the server’s to give', async () => {
  const server = await postServer({ ...DOMAIN, mailPostmaster: 'ada' });
  const ada = await newUser(server, 'ada');
  const clear = Buffer.from(
    'From: eve@example.net\r\nSubject: Quince\r\n\r\n.\r\nGr\xfc\xdfe, marmalade\r\n',
    'latin1',
  );
  const eve = {
    address: 'eve@example.net',
    key: await generateMailKey({ name: '', address: 'eve@example.net' }),
  };
  const encrypted = await letter(eve, ada, 'End to end');
  expect(await smtp(server, ['Ada+jam@Example.org', 'postmaster@example.org'], clear)).toMatch(/^250/);
  const [first] = await ada.client.list();
  const sealed = await ada.client.fetch(first.id);
  const mislabelled = Buffer.from(encrypted)
    .toString()
    .replace(/-----BEGIN PGP MESSAGE.*END PGP MESSAGE-----/s, 'marmalade');
  for (const message of [encrypted, sealed, Buffer.from(mislabelled)])
    expect(await smtp(server, [ada.address], message)).toMatch(/^250/);

  const entries = await ada.client.list();
  expect(entries.map(({ encryptedOnArrival }) => encryptedOnArrival)).toEqual([true, false, false, true]);
  expect(entries.map(({ source }) => source)).toEqual(Array(4).fill('outside'));
  expect(await ada.client.fetch(entries[1].id)).toEqual(encrypted);
  const { data } = await openpgp.decrypt({
    message: await openpgp.readMessage({
      armoredMessage: Buffer.from(sealed)
        .toString()
        .replace(/^.*(?=-----BEGIN)/s, ''),
    }),
    decryptionKeys: await openpgp.readPrivateKey({ armoredKey: ada.key.privateKey }),
    format: 'binary',
  });
  expect(Buffer.from(data)).toEqual(clear);

  const { dataDir } = server.services.config;
  const disk = readdirSync(dataDir).map((name) => readFileSync(join(dataDir, name), 'latin1'));
  expect(disk.join()).toContain('BEGIN PGP MESSAGE');
  expect(disk.join()).not.toMatch(/marmalade|Quince/);
});

test('it is no relay, whoever asks and however the address is written', async () => {
  const sink = await smtpSink();
  onTestFinished(sink.close);
  const server = await postServer({ ...DOMAIN, mailRelay: sink.url });
  const ada = await newUser(server, 'ada');
  const { say, greeting } = await dialogue(server);
  expect(greeting).toMatch(new RegExp(`STARTTLS.*SIZE ${MAX_MAIL_BYTES}`, 's'));
  expect(greeting).not.toMatch(/AUTH|XCLIENT/);
  expect(await say('AUTH PLAIN AGEAYg==')).toMatch(/^5/);
  expect(await say(`MAIL FROM:<${ada.address}>`)).toMatch(/^250/);
  for (const to of [
    'ada@example.net',
    'ada@example.org.example.net',
    'ada%example.net@example.org',
    '"ada@example.net"@example.org',
    'example.net!ada@example.org',
    'nobody@example.org',
  ])
    expect(await say(`RCPT TO:<${to}>`), to).toMatch(/^5/);
  expect(await say('DATA')).toMatch(/^503/);

  for (let n = 0; n < MAX_RECIPIENTS; n++)
    expect(await say(`RCPT TO:<ada+${n}@example.org>`)).toMatch(/^250/);
  expect(await say(`RCPT TO:<${ada.address}>`)).toMatch(/^452/);
  await say('DATA');
  expect(await say('To: x@example.net\r\n\r\nHi\r\n.')).toMatch(/^250/);
  expect(await ada.client.list()).toMatchObject([{ source: 'outside' }]);
  expect(sink.mails).toEqual([]);
});

test('mail that is too large, too deep or cut short is not stored', async () => {
  const server = await postServer(DOMAIN);
  const ada = await newUser(server, 'ada');
  expect(await smtp(server, [ada.address], nested(MAX_MIME_DEPTH + 2))).toMatch(/^554 .*nested more than/);
  const { say, socket } = await dialogue(server);
  expect(await say(`MAIL FROM:<> SIZE=${MAX_MAIL_BYTES + 1}`)).toMatch(/^552/);
  const start = async () => {
    for (const line of ['MAIL FROM:<>', `RCPT TO:<${ada.address}>`, 'DATA']) await say(line);
  };
  await start();
  expect(await say(`${'x'.repeat(MAX_MAIL_BYTES)}\r\n.`)).toMatch(/^552/);
  await start();
  await once(socket.end('Subject: Half\r\n\r\nof a mail\r\n'), 'close');
  expect(await smtp(server, [ada.address], nested(MAX_MIME_DEPTH - 1))).toMatch(/^250/);
  expect(await ada.client.list()).toHaveLength(1);
  expect(server.logged).toEqual([]);
});

test('a 250 waits for every copy, and the sender’s next try makes no second one', async () => {
  let piecesLeft = Number.POSITIVE_INFINITY;
  const journal: Journal = {
    register: (kind, apply) => async (change) => {
      if (kind === 'mail.piece' && piecesLeft-- <= 0) throw new Error('the disk is full');
      return apply(change);
    },
  };
  const server = await postServer({ ...DOMAIN, mailQuotaMib: 1 }, journal);
  const [ada, bob] = [await newUser(server, 'ada'), await newUser(server, 'bob')];
  const counts = async () => [(await ada.client.list()).length, (await bob.client.list()).length];
  const text = filler(300_000);
  const send = () => smtp(server, [ada.address, bob.address], clearMail(text));
  piecesLeft = 3;
  expect(await send()).toMatch(/^451/);
  expect(await counts()).toEqual([1, 0]);
  piecesLeft = Number.POSITIVE_INFINITY;
  expect(await send()).toMatch(/^250/);
  expect(await counts()).toEqual([1, 1]);
  const [{ id }] = await bob.client.list();
  expect((await open(bob, id)).mail.text.trim()).toBe(text.replaceAll('\r', '').trim());
  expect(await smtp(server, [ada.address], clearMail(filler(600_000)))).toMatch(/^452/);
  expect(await smtp(server, [ada.address], clearMail('Said to be long'), 900_000)).toMatch(/^452/);
});

test('STARTTLS shows the server’s own certificate, and does not lift the limit on a session’s length', async () => {
  const timers = vi.spyOn(globalThis, 'setInterval');
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => void vi.restoreAllMocks());
  const dir = scratch();
  const { cert } = await selfSigned(dir, ['127.0.0.1']);
  const pem = join(dir, 'lan.pem');
  const { say, socket } = await dialogue(await postServer({ ...DOMAIN, tlsCert: pem, tlsKey: pem }));
  expect(await say('STARTTLS')).toMatch(/^220/);
  const secure = connectTls({ socket, rejectUnauthorized: false });
  await once(secure, 'secureConnect');
  expect(secure.getPeerCertificate().fingerprint256).toBe(new X509Certificate(cert).fingerprint256);
  const [sweep] = timers.mock.calls.find(([, ms]) => ms === SESSION_SWEEP_MS);
  sweep();
  secure.write('NOOP\r\n');
  expect(`${await once(secure, 'data')}`).toMatch(/^250/);
  const closed = new Promise((done) => secure.on('error', () => undefined).once('close', done));
  clock.mockReturnValueOnce(Date.now() + MAX_SMTP_SESSION_MS);
  sweep();
  secure.resume();
  await closed;
});

test('only so many are connected at once', async () => {
  const { smtpPort } = await postServer(DOMAIN);
  const greeted = async () => {
    const socket = connect(smtpPort as number, '127.0.0.1');
    onTestFinished(() => void socket.destroy());
    return { socket, code: String((await once(socket, 'data'))[0]).slice(0, 3) };
  };
  const all = await Promise.all(Array.from({ length: MAX_SMTP_CONNECTIONS }, greeted));
  expect(new Set(all.map(({ code }) => code))).toEqual(new Set(['220']));
  expect((await greeted()).code).toBe('421');
  await once(all[0].socket.end(), 'close');
  await expect.poll(async () => (await greeted()).code, { timeout: 60_000 }).toBe('220');
});

test('a port that is taken is reported with the setting to change', async () => {
  const { smtpPort } = await postServer(DOMAIN);
  await expect(postServer({ ...DOMAIN, mailPort: smtpPort })).rejects.toThrow(/EADDRINUSE.*--mail-port/);
});

test('each network has its own share of connections and recipients', () => {
  const gate = new SmtpGate();
  const leaves = Array.from({ length: MAX_SMTP_CONNECTIONS_EACH }, (_, n) => gate.connect(`2001:db8::${n}`));
  expect(gate.connect('2001:db8::ff')).toBeUndefined();
  leaves[0]?.();
  expect(gate.connect('2001:db8::ff')).toBeDefined();
  for (let n = 0; n < SMTP_RECIPIENTS_PER_MINUTE; n++) expect(gate.takeRecipient('192.0.2.1', 0)).toBe(true);
  expect(gate.takeRecipient('192.0.2.1', 0)).toBe(false);
  expect(gate.takeRecipient('192.0.2.2', 0)).toBe(true);
  expect(gate.takeRecipient('192.0.2.1', 1000)).toBe(true);
});

test('mail in hand is bounded for each sender and in all', () => {
  const budget = new MemoryBudget();
  const holds = Array.from({ length: MAX_HELD_BYTES / MAX_HELD_BYTES_EACH }, (_, n) => budget.open(`${n}`));
  expect(holds[0].take(MAX_HELD_BYTES_EACH)).toBe(true);
  expect(budget.open('0').take(1)).toBe(false);
  for (const hold of holds.slice(1)) expect(hold.take(MAX_HELD_BYTES_EACH)).toBe(true);
  holds[0].release();
  holds[0].release();
  expect(budget.open('next').take(MAX_HELD_BYTES_EACH)).toBe(true);
  expect(budget.open('last').take(1)).toBe(false);
});

test('an arriving mail keeps none of its chunks, and gives all its room back when there is no more', async () => {
  const budget = new MemoryBudget();
  const mail = Buffer.from(filler(2.5 * TURN_BYTES));
  const gathering = new Gathering(budget.open('eve'));
  const chunk = Buffer.alloc(7);
  for (let at = 0; at < mail.length; at += 7) gathering.add(chunk.subarray(0, mail.copy(chunk, 0, at)));
  expect(mail.equals(await gathering.finish())).toBe(true);

  budget.open('eve').take(MAX_HELD_BYTES_EACH - 4 * TURN_BYTES);
  const second = new Gathering(budget.open('eve'));
  expect([second.add(mail), second.add(chunk), await second.finish()]).toEqual([false, false, undefined]);
  expect([budget.open('eve').take(TURN_BYTES), budget.open('eve').take(1)]).toEqual([true, false]);
});

test('a job that outlasts its time ends the thread, and only so many wait', async () => {
  const sealer = new Sealer(0);
  const run = () => sealer.run('checkKey', 'no key', 'ada@example.org').catch(({ message }) => message);
  const jobs = Array.from({ length: MAX_SEALER_JOBS + 1 }, run);
  expect(await jobs[MAX_SEALER_JOBS]).toContain('already wait');
  expect(await jobs[0]).toContain('took too long');
  sealer.close();
  expect(await jobs[MAX_SEALER_JOBS - 1]).toContain('stopping');
});
