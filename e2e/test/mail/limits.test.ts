/** The limits on an address, the search, training, and the SMTP port's connections. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as secure } from 'node:tls';
import { Examples, MAX_TRAINING_FEATURES } from '@sotto/coordinator/mail/models/examples';
import { TaskQueue } from '@sotto/coordinator/mail/post/queue';
import { MAX_SMTP_SESSION_MS, SESSION_SWEEP_MS } from '@sotto/coordinator/mail/post/smtp';
import { MAX_SMTP_CONNECTIONS } from '@sotto/coordinator/mail/post/smtp-gate';
import { parseAddress } from '@sotto/shared/mail/address';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DOMAIN, postServer } from '../../../coordinator/test/mail/post-rig.ts';
import { indexWords, MAX_INDEXED_LENGTH } from '../../../web-client/src/mail/search.ts';

test('an address has 64 characters before its @, and 254 in all', () => {
  const ofLength = (length: number) => `a@${'b.'.repeat(120)}`.padEnd(length, 'c');
  const texts = [`${'a'.repeat(64)}@b.org`, `${'a'.repeat(65)}@b.org`, ofLength(254), ofLength(255)];
  expect(texts.map((text) => parseAddress(text) !== undefined)).toEqual([true, false, true, false]);
});

test('only the start of a long mail is searched', () => {
  expect(indexWords([`${'last'.padStart(MAX_INDEXED_LENGTH)} beyond`])).toBe('last');
});

test('training takes only so many features', () => {
  const examples = new Examples();
  const mailOf = (word: number, length: number) => ({
    hashes: Object.defineProperty(Uint32Array.of(word), 'length', { value: length }),
    counts: Uint8Array.of(1),
  });
  examples.add(mailOf(1, MAX_TRAINING_FEATURES), 0);
  expect(() => examples.add(mailOf(2, 1), 0)).toThrow('more mail than can be used');
});

test('the SMTP port greets only so many at once', async () => {
  const { smtpPort } = await postServer(DOMAIN);
  const sockets = [];
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
  });
  async function greeting() {
    const socket = connect(smtpPort, '127.0.0.1').on('error', () => undefined);
    sockets.push(socket);
    return `${await once(socket, 'data')}`.slice(0, 3);
  }
  const greetings = await Promise.all(Array.from({ length: MAX_SMTP_CONNECTIONS }, greeting));
  expect([...new Set(greetings), await greeting()]).toEqual(['220', '421']);
});

test('an SMTP session ends after 15 minutes, also once it has turned to TLS', async () => {
  const timers = vi.spyOn(globalThis, 'setInterval');
  onTestFinished(() => timers.mockRestore());
  const { smtpPort, clock } = await postServer(DOMAIN);
  const [sweep] = timers.mock.calls.find(([, ms]) => ms === SESSION_SWEEP_MS);
  const plain = connect(smtpPort, '127.0.0.1').on('error', () => undefined);
  await once(plain, 'data');
  plain.write('STARTTLS\r\n');
  await once(plain, 'data');
  const socket = secure({ socket: plain, rejectUnauthorized: false }).on('error', () => undefined);
  const closed = new Promise((resolve) => socket.on('close', resolve));
  sweep();
  socket.write('NOOP\r\n');
  expect(`${await once(socket, 'data')}`).toMatch(/^250/);
  clock.aheadMs = MAX_SMTP_SESSION_MS;
  sweep();
  await closed;
});

test('a queue of tasks for the IMAP server refuses one too many, until there is room', async () => {
  const queue = new TaskQueue('the IMAP server', 2);
  const run = () => queue.run(async () => 'done');
  const waiting = [run(), run()];
  await expect(run()).rejects.toThrow('2 tasks already wait');
  await Promise.all(waiting);
  expect(await run()).toBe('done');
});
