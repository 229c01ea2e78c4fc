/** A server's relay and SMS webhook, both real and on loopback, and accounts that ask for codes. */
import { randomBytes } from 'node:crypto';
import { VERIFICATION_PATHS } from '@sotto/shared/discovery/verification';
import { SigningKey } from '@sotto/shared/keys';
import { issueTicket } from '@sotto/shared/wire/ticket';
import { expect, onTestFinished } from 'vitest';
import { smtpSink } from '../../smtp-sink.ts';
import { testServer } from '../../support.ts';
import { smsSink } from './sms-sink.ts';

export async function couriers() {
  const sink = await smtpSink();
  const webhook = await smsSink();
  onTestFinished(async () => {
    await webhook.close();
    await sink.close();
  });
  return {
    mails: sink.mails,
    webhook,
    settings: {
      mailRelay: sink.url,
      mailSender: 'sotto@example.net',
      smsWebhook: webhook.url,
    },
    lastCode: (identifier) =>
      identifier.includes('@')
        ? /code is (\d+)/.exec(sink.mails.at(-1).message)[1]
        : webhook.texts.at(-1).code,
  };
}

/** A server whose clock can be put forward. */
export async function node(settings) {
  const server = await testServer({ udp: false, threads: 1, logLevel: 'silent', ...settings });
  let aheadMs = 0;
  server.services.now = () => Date.now() + aheadMs;
  return Object.assign(server, {
    wait(minutes) {
      aheadMs += minutes * 60_000;
    },
  });
}

/** Each request resolves with its problem, or with the identifiers that are listed after it. */
export async function member(home, post) {
  const secret = randomBytes(32);
  const key = new SigningKey(secret).publicKey;
  home.services.accounts.enrol(key, Date.now());
  await expect.poll(() => home.services.accounts.find(key)).toBeDefined();
  const raw = (route, payload, { app, services } = home) =>
    app.inject({
      method: payload ? 'POST' : 'GET',
      url: VERIFICATION_PATHS[route],
      headers: {
        authorization: `Bearer ${issueTicket(secret, services.serverKey.publicKey, 'discovery', services.now())}`,
      },
      payload,
    });
  const ask = async (...request) => {
    const { problem, listed } = (await raw(...request)).json();
    return problem ?? listed.map(({ identifier }) => identifier);
  };
  const user = {
    key,
    raw,
    listed: () => ask('state'),
    send: (identifier, at) => ask('send', { identifier }, at),
    confirm: (identifier, code, at) => ask('confirm', { identifier, code, findable: true }, at),
    remove: (identifier) => ask('remove', { identifier }),
    async prove(identifier, findable = true) {
      await user.send(identifier);
      return ask('confirm', { identifier, code: post.lastCode(identifier), findable });
    },
  };
  return user;
}
