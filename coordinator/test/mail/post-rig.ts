/** A server with nothing but mail, its users, and an SMTP client. All last as long as a test. */
import { randomBytes } from 'node:crypto';
import type { AddressInfo } from 'node:net';
import { SigningKey } from '@sotto/shared/keys';
import { MailClient } from '@sotto/shared/mail/client';
import { generateMailKey, type OwnMailKey } from '@sotto/shared/mail/pgp/keys';
import { type OpenedMail, readMail } from '@sotto/shared/mail/pgp/read';
import { writeMail } from '@sotto/shared/mail/pgp/write';
import { issueTicket } from '@sotto/shared/wire/ticket';
import Fastify from 'fastify';
import { createTransport, type NodemailerError } from 'nodemailer';
import { Registry } from 'prom-client';
import { expect, onTestFinished } from 'vitest';
import { readConfig, type Settings } from '../../src/config.ts';
import { startMail } from '../../src/mail/post/start.ts';
import type { Services } from '../../src/services.ts';
import { Accounts } from '../../src/storage/accounts.ts';
import { openDatabase } from '../../src/storage/database.ts';
import { type Journal, localJournal } from '../../src/storage/journal.ts';
import { loadServerKey } from '../../src/storage/server-key.ts';
import { scratch } from '../support.ts';

export const DOMAIN = { mailDomain: 'example.org', mailPort: 0 } as const;

export interface PostServer {
  readonly url: string;
  readonly smtpPort: number | undefined;
  readonly services: Services;
}

export async function postServer(settings: Settings = {}, journal: Journal = localJournal) {
  const config = readConfig({ data: scratch(), ...settings });
  const database = openDatabase(config.dataDir);
  const app = Fastify({ forceCloseConnections: true, http: { connectionsCheckingInterval: 20 } });
  const close = () => app.close().then(() => void database.close());
  onTestFinished(close);
  const logged: string[] = [];
  const record = (fields: { err?: Error }, text: string) =>
    logged.push(`${text} ${JSON.stringify(fields)} ${fields.err?.stack}`);
  const clock = { aheadMs: 0 };
  const services = {
    config,
    database,
    journal,
    cluster: { ready: true },
    serverKey: loadServerKey(database),
    accounts: new Accounts(database),
    metrics: new Registry(),
    log: { warn: record, error: record },
    now: () => Date.now() + clock.aheadMs,
  } as unknown as Services;
  const { smtpPort, welcomeWith } = await startMail(app, services);
  await app.listen({ host: '127.0.0.1', port: 0 });
  const url = `http://127.0.0.1:${(app.server.address() as AddressInfo).port}`;
  return { app, url, smtpPort, welcomeWith, services, logged, clock, close };
}

export function clientOf({ url, services }: PostServer, secret: Uint8Array) {
  const ticket = () => issueTicket(secret, services.serverKey.publicKey, 'mail', services.now());
  return Object.assign(new MailClient({ fetch: (path, request) => fetch(url + path, request), ticket }), {
    ticket,
  });
}

/** An account that has no address yet. */
export async function newAccount(server: PostServer, secret: Uint8Array = randomBytes(32)) {
  const { accounts } = server.services;
  const accountKey = new SigningKey(secret).publicKey;
  accounts.enrol(accountKey, Date.now());
  await expect.poll(() => accounts.find(accountKey), { timeout: 60_000, interval: 5 }).toBeDefined();
  return { secret, accountKey, client: clientOf(server, secret) };
}

export interface User extends Awaited<ReturnType<typeof newAccount>> {
  readonly address: string;
  readonly key: OwnMailKey;
}

export async function newUser(server: PostServer, name: string): Promise<User> {
  const account = await newAccount(server);
  const address = `${name}@${server.services.config.mail.domain}`;
  const key = await generateMailKey({ name, address });
  await account.client.claim(name, key.publicKey);
  return { ...account, address, key };
}

/** Signed, and encrypted to `to`. */
export function letter(from: Pick<User, 'address' | 'key'>, to: User, text: string): Promise<Uint8Array> {
  const people = {
    from: { name: '', address: from.address },
    to: [{ name: '', address: to.address }],
    cc: [],
  };
  return writeMail(
    { ...people, subject: 'Hello', text, attachments: [], references: [] },
    {
      privateKey: from.key.privateKey,
      recipientKeys: new Map([[to.address, to.key.publicKey]]),
      nowMs: Date.now(),
    },
  );
}

export async function open({ client, key }: User, id: string): Promise<OpenedMail> {
  return readMail(await client.fetch(id), { privateKeys: [key.privateKey], keysOf: () => [] });
}

export const clearMail = (body: string, head = 'From: eve@example.net'): Buffer =>
  Buffer.from(`${head}\r\nSubject: In the clear\r\n\r\n${body}\r\n`);

/** About so many bytes of text that does not repeat. */
export const filler = (bytes: number): string =>
  randomBytes(Math.ceil(bytes * 0.73))
    .toString('base64')
    .replace(/.{76}/g, '$&\r\n');

export function nested(depth: number, head = 'From: eve@example.net'): Buffer {
  const parts = Array.from(
    { length: depth },
    (_, n) => `Content-Type: multipart/mixed; boundary=b${n}x\r\n\r\n--b${n}x\r\n`,
  );
  return Buffer.from(`${head}\r\n${parts.join('')}\r\ndeep\r\n`);
}

/** Sends as another domain's mail server would, over STARTTLS, and gives the last reply. */
export async function smtp(
  { smtpPort }: PostServer,
  to: readonly string[],
  message: Uint8Array,
  size?: number,
): Promise<string> {
  const tls = { rejectUnauthorized: false };
  const transport = createTransport({ host: '127.0.0.1', port: smtpPort, requireTLS: true, tls });
  const envelope = { from: 'eve@example.net', to: [...to], size };
  return transport.sendMail({ envelope, raw: Buffer.from(message) }).then(
    ({ response }) => String(response),
    (error: NodemailerError) => error.response ?? error.message,
  );
}
