import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SMTPServerOptions } from 'smtp-server';
import { expect, onTestFinished, test } from 'vitest';
import { readConfig, type Settings } from '../src/config.ts';
import { TURN_BYTES } from '../src/mail/turns.ts';
import { MAX_RELAYING, Relay, type RelayConfig } from '../src/relay.ts';
import { testCertificate } from './certificate.ts';
import { smtpSink } from './smtp-sink.ts';
import { scratch } from './support.ts';

const NOTICE = { to: 'ada@example.org', subject: 'Your code', text: '123456' };

function credsFile(text: string) {
  const path = join(scratch(), 'creds');
  writeFileSync(path, text);
  return path;
}

async function rig(
  options: SMTPServerOptions = {},
  settings: Settings = {},
  changes: Partial<RelayConfig> = {},
) {
  const sink = await smtpSink(options);
  onTestFinished(sink.close);
  const config = readConfig({ mailRelay: sink.url, mailSender: 'sotto@example.net', ...settings }).relay;
  const logged: unknown[] = [];
  const log = { warn: (...line: unknown[]) => void logged.push(line) };
  return { sink, logged, relay: new Relay({ ...(config as RelayConfig), ...changes }, log) };
}

test('a notice comes from the sender, and its subject and address can add no header or recipient', async () => {
  const { relay, sink } = await rig();
  expect(await relay.notify({ ...NOTICE, subject: 'Hello\r\nBcc: eve@example.org' })).toBe('relayed');
  for (const to of ['ada@example.org>\r\nRCPT TO:<eve@example.org', 'ada@example.org, eve@example.org'])
    expect(await relay.notify({ ...NOTICE, to })).toBe('refused');
  expect(sink.mails).toMatchObject([{ from: 'sotto@example.net', to: ['ada@example.org'] }]);
  expect(String(sink.mails[0]?.message)).toContain('123456');
  expect(String(sink.mails[0]?.message)).not.toMatch(/^Bcc/m);
});

test('a message passes byte for byte, with an outcome for each recipient', async () => {
  const { relay, sink } = await rig();
  const message = Buffer.alloc(4 * TURN_BYTES, 'x');
  message.write('From: a@example.net\r\n\r\n.\r\nGr\xfc\xdfe\r\n', 'latin1');
  // Its pieces end at each place around a line that is a lone dot.
  for (const n of [1, 2, 3]) message.write('\r\n.\r\n', n * TURN_BYTES - n);
  message.write('\r\n', message.length - 2);
  const to = ['nobody@Example.org', 'Ada@example.org', 'busy@example.org'];
  expect(await relay.forward('a@example.net', to, message)).toEqual(['refused', 'relayed', 'try-later']);
  expect(sink.mails[0]?.message.equals(message)).toBe(true);
  expect(await relay.forward('a@example.net', ['busy@example.org', 'nobody@example.org'], message)).toEqual([
    'try-later',
    'refused',
  ]);
});

test('it logs in with the file’s credentials, and a failure is logged without addresses', async () => {
  const options: SMTPServerOptions = {
    authOptional: false,
    allowInsecureAuth: true,
    onAuth: ({ username, password }, _session, done) =>
      password === 'p: w' ? done(null, { user: username }) : done(new Error('no')),
  };
  const right = await rig(options, { mailRelayCreds: credsFile('sotto\r\np: w\n') });
  expect(await right.relay.notify(NOTICE)).toBe('relayed');
  const wrong = await rig(options, { mailRelayCreds: credsFile('sotto\nother') });
  expect(await wrong.relay.notify(NOTICE)).toBe('try-later');
  expect(JSON.stringify(wrong.logged)).toContain('EAUTH');
  expect(JSON.stringify(wrong.logged)).not.toContain('@');
});

test.each([
  ['offers no TLS', { disabledCommands: ['STARTTLS'] }],
  ['has a certificate that nobody vouches for', { hideSTARTTLS: false }],
])('where TLS is required, a relay that %s gets nothing', async (_what, options) => {
  const { relay, sink } = await rig(options, {}, { tls: 'starttls' });
  expect(await relay.notify(NOTICE)).toBe('try-later');
  expect(sink.mails).toEqual([]);
});

test.each([
  ['starttls', '127.0.0.1', 'relayed'],
  ['implicit', '127.0.0.1', 'relayed'],
  ['starttls', 'relay.example.net', 'try-later'],
] as const)('by %s TLS, with a trusted certificate for %s, a mail is %s', async (tls, name, outcome) => {
  const { cert, trust } = await testCertificate(name);
  trust();
  const logins: boolean[] = [];
  const onAuth: SMTPServerOptions['onAuth'] = (_auth, { secure }, done) =>
    done(null, { user: logins.push(secure) });
  const options = { cert, key: cert, secure: tls === 'implicit', hideSTARTTLS: false, onAuth };
  const { relay } = await rig(options, {}, { tls, auth: { user: 'sotto', pass: 'secret' } });
  expect(await relay.notify(NOTICE)).toBe(outcome);
  expect(logins).toEqual(outcome === 'relayed' ? [true] : []);
});

test('only so many mails are on their way at once', async () => {
  const { relay } = await rig();
  const outcomes = await Promise.all(Array.from({ length: MAX_RELAYING + 1 }, () => relay.notify(NOTICE)));
  expect(outcomes).toEqual([...Array(MAX_RELAYING).fill('relayed'), 'try-later']);
});

test('the settings require TLS except on loopback, and name what is missing', () => {
  const relayOf = (mailRelay: string) => readConfig({ mailRelay, mailDomain: 'Example.org' }).relay;
  expect(relayOf('smtp://mail.example.org')).toMatchObject({ port: 587, tls: 'starttls' });
  expect(relayOf('smtps://mail.example.org')).toMatchObject({ port: 465, tls: 'implicit' });
  expect(relayOf('smtp://[::1]:25')).toMatchObject({
    host: '::1',
    tls: 'none',
    sender: 'no-reply@example.org',
  });
  expect(() => relayOf('smtp://me:secret@example.org')).toThrow(/^--mail-relay must .* no password in it$/);
  expect(() => readConfig({ mailRelay: 'smtp://localhost' })).toThrow('needs --mail-sender or --mail-domain');
  expect(() => readConfig({ mailPort: 25 })).toThrow('--mail-port needs --mail-domain');
  expect(() => readConfig({ mailImap: 'imap://localhost', mailImapCreds: credsFile('one') })).toThrow(
    'two lines',
  );
});
