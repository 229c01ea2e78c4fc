/**
 * The SMTP port. It takes mail for this server's own users and nobody else, has no login, and never passes anything
 * on. A 250 follows only once every recipient's copy is stored, so it never has to send a bounce.
 */
import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { parseAddress } from '@sotto/shared/mail/address';
import { MAX_RECIPIENTS } from '@sotto/shared/mail/api';
import { MAX_MAIL_BYTES, MailLimitError } from '@sotto/shared/mail/mime/limits';
import {
  SMTPServer,
  type SMTPServerAddress,
  type SMTPServerDataStream,
  type SMTPServerSession,
} from 'smtp-server';
import { networkOf } from '../../connections/origins.ts';
import { messageOf, OperatorError } from '../../errors.ts';
import type { Services } from '../../services.ts';
import { loadCertificate, selfSigned, watchCertificate } from '../../tls.ts';
import type { Hold, MemoryBudget } from './budget.ts';
import { Gathering } from './gathering.ts';
import type { Postman } from './postman.ts';
import { PostRefusal } from './refusal.ts';
import { MAX_SMTP_CONNECTIONS, SmtpGate } from './smtp-gate.ts';
import type { MailUser } from './users.ts';

/** However busy it is. Otherwise a trickle of bytes would hold a place for ever. */
export const MAX_SMTP_SESSION_MS = 15 * 60_000;
export const SESSION_SWEEP_MS = 7000;
const SILENCE_TIMEOUT_MS = 120_000;
const CLOSE_TIMEOUT_MS = 2000;

export interface SmtpOptions {
  readonly services: Pick<Services, 'config' | 'now'>;
  readonly postman: Postman;
  readonly budget: MemoryBudget;
  /** Whether mail can be stored now. */
  ready(): boolean;
  failed(error: unknown): void;
}

export interface SmtpPort {
  readonly port: number;
  close(): Promise<void>;
}

class Reply extends Error {
  readonly responseCode: number;

  constructor(responseCode: number, message: string) {
    super(message);
    this.responseCode = responseCode;
  }
}

const tryLater = (): Reply => new Reply(451, 'Mail cannot be stored just now. Try again later');
const mailboxFull = (): Reply => new Reply(452, 'The mailbox is full');

class Receiver {
  readonly #options: SmtpOptions;
  readonly #gate = new SmtpGate();
  readonly #leave = new WeakMap<SMTPServerSession, () => void>();
  readonly #reading = new WeakMap<SMTPServerSession, SMTPServerDataStream>();

  constructor(options: SmtpOptions) {
    this.#options = options;
  }

  connect(session: SMTPServerSession): Reply | undefined {
    if (!this.#options.ready()) return new Reply(421, 'The server is not ready. Try again later');
    const leave = this.#gate.connect(session.remoteAddress);
    if (!leave) return new Reply(421, 'Too many connections from your network');
    this.#leave.set(session, leave);
    return undefined;
  }

  close(session: SMTPServerSession): void {
    this.#leave.get(session)?.();
    this.#leave.delete(session);
    this.#reading.get(session)?.destroy();
  }

  async recipient(
    { address }: SMTPServerAddress,
    { envelope, remoteAddress }: SMTPServerSession,
  ): Promise<void> {
    const { postman, services } = this.#options;
    if (!this.#gate.takeRecipient(remoteAddress, services.now()))
      throw new Reply(450, 'Too much mail from your network. Try again later');
    if (envelope.rcptTo.length >= MAX_RECIPIENTS) throw new Reply(452, 'Too many recipients');
    const { SIZE } = (envelope.mailFrom as SMTPServerAddress).args || {};
    if (!(await postman.hasRoom(this.#userAt(address), Number(SIZE) || 0))) throw mailboxFull();
  }

  async data(stream: SMTPServerDataStream, session: SMTPServerSession): Promise<void> {
    const { postman, budget } = this.#options;
    const hold = budget.open(networkOf(session.remoteAddress) ?? session.id);
    this.#reading.set(session, stream);
    try {
      const { rcptTo } = session.envelope;
      const message = await readWithin(stream, hold);
      const recipients = rcptTo.map(({ address }) => this.#userAt(address));
      const outcomes = await postman.receive(recipients, message);
      if (outcomes.includes('try-later')) throw tryLater();
      if (outcomes.includes('mailbox-full')) throw mailboxFull();
    } finally {
      this.#reading.delete(session);
      hold.release();
    }
  }

  replyTo(error: unknown): Reply {
    if (error instanceof Reply) return error;
    if (error instanceof PostRefusal)
      return new Reply(error.problem === 'too-large' ? 552 : 554, error.message);
    this.#options.failed(error);
    return tryLater();
  }

  #userAt(text: string): MailUser {
    const { postman } = this.#options;
    // RFC 5321, 4.5.1: this one name needs no domain.
    const address = parseAddress(/^postmaster$/i.test(text) ? postman.addressOf({ name: text }) : text);
    if (!address || !postman.isLocal(address)) throw new Reply(550, 'This server relays no mail');
    const user = postman.userAt(address);
    if (!user) throw new Reply(550, 'No such user');
    return user;
  }
}

/** SMTP allows no reply before the end, so what can't be kept is read and dropped. */
async function readWithin(stream: SMTPServerDataStream, hold: Hold): Promise<Uint8Array> {
  const gathering = new Gathering(hold);
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      if (stream.sizeExceeded) gathering.drop();
      else gathering.add(chunk);
    }
  } catch {
    // The sender has gone, which is no fault of this server's.
    throw tryLater();
  }
  if (stream.sizeExceeded) throw new Reply(552, new MailLimitError('size').message);
  const message = await gathering.finish();
  if (!message) throw new Reply(452, 'The server is busy. Try again later');
  return message;
}

/** It looks for closed sockets, and doesn't listen for them: STARTTLS takes all of a socket's listeners away. */
function limitSessions(server: Server, now: () => number): () => void {
  const deadlines = new Map<Socket, number>();
  server.on('connection', (socket) => deadlines.set(socket, now() + MAX_SMTP_SESSION_MS));
  const sweeper = setInterval(() => {
    for (const [socket, deadlineMs] of deadlines) {
      if (now() >= deadlineMs) socket.destroy();
      if (socket.destroyed) deadlines.delete(socket);
    }
  }, SESSION_SWEEP_MS).unref();
  return () => clearInterval(sweeper);
}

export async function listenForMail(
  { host, port }: { readonly host: string; readonly port: number },
  options: SmtpOptions,
): Promise<SmtpPort> {
  const { config } = options.services;
  // Mail servers take any certificate rather than none, so a server behind a proxy still offers one.
  const certificate =
    (await loadCertificate(config)) ?? (await selfSigned(config.dataDir, [config.mail.domain]));
  const receiver = new Receiver(options);
  const answer = (work: Promise<void>, done: (error?: Error) => void): void =>
    void work.then(
      () => done(),
      (error: unknown) => done(receiver.replyTo(error)),
    );
  const server = new SMTPServer({
    ...certificate,
    name: config.mail.domain,
    minVersion: 'TLSv1.2',
    size: MAX_MAIL_BYTES,
    maxClients: MAX_SMTP_CONNECTIONS,
    disabledCommands: ['AUTH', 'XCLIENT', 'XFORWARD', 'WIZ', 'SHELL', 'KILL'],
    hideSMTPUTF8: true,
    disableReverseLookup: true,
    socketTimeout: SILENCE_TIMEOUT_MS,
    closeTimeout: CLOSE_TIMEOUT_MS,
    logger: false,
    onConnect: (session, done) => done(receiver.connect(session)),
    onRcptTo: (address, session, done) => answer(receiver.recipient(address, session), done),
    onData: (stream, session, done) => answer(receiver.data(stream, session), done),
    onClose: (session) => receiver.close(session),
  });
  // These are the senders' broken connections, and name their addresses.
  server.on('error', () => undefined);
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new OperatorError(
      `can't receive mail on port ${port} of ${host}: ${messageOf(error)}. Choose another with --mail-port or --mail-host`,
    );
  });
  const stopTiming = limitSessions(server.server, options.services.now);
  const stopWatching =
    config.tls.kind === 'files'
      ? watchCertificate(config, certificate, {
          renewed: (renewed) => server.updateSecureContext(renewed),
          // The web server's own watcher reports it.
          refused: () => undefined,
        })
      : undefined;
  return {
    port: (server.server.address() as AddressInfo).port,
    close() {
      stopTiming();
      stopWatching?.();
      return new Promise((closed) => server.close(closed));
    },
  };
}
