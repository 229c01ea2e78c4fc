/** The operator's outgoing SMTP relay. All mail that leaves this server goes through it, and by no other way. */
import { Readable } from 'node:stream';
import { parseAddress } from '@sotto/shared/mail/address';
import type { FastifyBaseLogger } from 'fastify';
import { createTransport, type NodemailerError, type SendMailOptions, type Transporter } from 'nodemailer';
import { inTurns } from './mail/turns.ts';

/** Mails that are on their way to the relay at once. Another gets `try-later`. */
export const MAX_RELAYING = 16;
const CONNECT_TIMEOUT_MS = 10_000;
const SILENCE_TIMEOUT_MS = 60_000;

/** A mail server that the operator has named. */
export interface MailServer {
  readonly host: string;
  readonly port: number;
  /** `none` is only ever on loopback. */
  readonly tls: 'implicit' | 'starttls' | 'none';
  readonly auth: { readonly user: string; readonly pass: string } | undefined;
}

export interface RelayConfig extends MailServer {
  /** The address from which the server's own notices come. */
  readonly sender: string;
}

/** `refused` is for good; `try-later` also covers a relay that is unreachable or refuses the operator's login. */
export type RelayOutcome = 'relayed' | 'refused' | 'try-later';

export interface Notice {
  readonly to: string;
  readonly subject: string;
  readonly text: string;
}

/** It holds no connection between mails, so it needs no closing. Its methods never reject. */
export class Relay {
  readonly #transport: Transporter;
  readonly #sender: string;
  readonly #log: Pick<FastifyBaseLogger, 'warn'>;
  #relaying = 0;

  constructor({ host, port, tls, auth, sender }: RelayConfig, log: Pick<FastifyBaseLogger, 'warn'>) {
    this.#sender = sender;
    this.#log = log;
    this.#transport = createTransport({
      host,
      port,
      auth,
      name: parseAddress(sender)?.domain,
      secure: tls === 'implicit',
      requireTLS: tls === 'starttls',
      ignoreTLS: tls === 'none',
      connectionTimeout: CONNECT_TIMEOUT_MS,
      greetingTimeout: CONNECT_TIMEOUT_MS,
      socketTimeout: SILENCE_TIMEOUT_MS,
      disableFileAccess: true,
      disableUrlAccess: true,
    });
  }

  /** Sends a plain text from the server itself, such as a verification code. `to` is a bare address. */
  async notify({ to, subject, text }: Notice): Promise<RelayOutcome> {
    const from = this.#sender;
    const headers = { 'Auto-Submitted': 'auto-generated' };
    const [outcome = 'refused'] = await this.#send(from, [to], { from, to, subject, text, headers });
    return outcome;
  }

  /** Passes a finished message on as it is, and says what became of it for each recipient. */
  forward(from: string, recipients: readonly string[], message: Uint8Array): Promise<RelayOutcome[]> {
    return this.#send(from, recipients, { raw: Readable.from(inTurns(message), { objectMode: false }) });
  }

  async #send(from: string, recipients: readonly string[], mail: SendMailOptions): Promise<RelayOutcome[]> {
    if (![from, ...recipients].every(parseAddress)) return recipients.map(() => 'refused');
    if (this.#relaying >= MAX_RELAYING) return recipients.map(() => 'try-later');
    this.#relaying++;
    try {
      const envelope = { from, to: [...recipients], use8BitMime: true };
      const sent = await this.#transport.sendMail({ ...mail, envelope });
      return outcomesOf(recipients, sent.rejectedErrors ?? [], 'relayed');
    } catch (caught) {
      const error = caught as NodemailerError;
      // Not its message, which may quote an address.
      const { code, command, responseCode } = error;
      if (!error.rejectedErrors)
        this.#log.warn({ code, command, responseCode }, 'the mail relay took no mail');
      return outcomesOf(recipients, error.rejectedErrors ?? [], outcomeOf(error));
    } finally {
      this.#relaying--;
    }
  }
}

function outcomeOf({ code, responseCode = 0 }: NodemailerError): RelayOutcome {
  return (code === 'EENVELOPE' || code === 'EMESSAGE') && responseCode >= 500 ? 'refused' : 'try-later';
}

function outcomesOf(
  recipients: readonly string[],
  rejections: readonly NodemailerError[],
  otherwise: RelayOutcome,
): RelayOutcome[] {
  return recipients.map((address) => {
    const rejection = rejections.find(({ recipient }) => recipient?.toLowerCase() === address.toLowerCase());
    return rejection ? outcomeOf(rejection) : otherwise;
  });
}
