/** A real SMTP server on loopback that stands for the operator's relay, and keeps what it is given. */
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';

export interface Relayed {
  readonly from: string;
  readonly to: readonly string[];
  readonly message: Buffer;
}

export interface SmtpSink {
  /** For `--mail-relay`. */
  readonly url: string;
  readonly port: number;
  readonly mails: Relayed[];
  close(): Promise<void>;
}

const REFUSALS: Readonly<Record<string, number>> = { nobody: 550, busy: 451 };

/** It refuses `nobody@…` for good, and `busy@…` for now. */
export async function smtpSink(options: SMTPServerOptions = {}): Promise<SmtpSink> {
  const mails: Relayed[] = [];
  const server = new SMTPServer({
    authOptional: true,
    disableReverseLookup: true,
    closeTimeout: 100,
    hideSTARTTLS: true,
    onRcptTo({ address }, _session, done) {
      const responseCode = REFUSALS[address.split('@')[0] ?? ''];
      done(responseCode ? Object.assign(new Error(`not for ${address}`), { responseCode }) : null);
    },
    onData(stream, { envelope }, done) {
      const from = envelope.mailFrom ? envelope.mailFrom.address : '';
      const to = envelope.rcptTo.map(({ address }) => address);
      buffer(stream).then((message) => {
        mails.push({ from, to, message });
        done();
      }, done);
    },
    ...options,
  });
  server.on('error', () => undefined);
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  const { port } = server.server.address() as AddressInfo;
  return {
    url: `smtp://127.0.0.1:${port}`,
    port,
    mails,
    close: () => new Promise((done) => server.close(done)),
  };
}
