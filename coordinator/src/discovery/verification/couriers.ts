/** The ways by which a code reaches its user: the operator's mail relay, and the operator's SMS webhook. */
import { domainToASCII } from 'node:url';
import type { IdentifierKind } from '@sotto/shared/discovery/books/identifier';
import { CODE_MINUTES } from '@sotto/shared/discovery/verification';
import type { FastifyBaseLogger } from 'fastify';
import type { Config } from '../../config.ts';
import { Relay } from '../../relay.ts';
import type { SmsWebhook } from './config.ts';

/** Requests to the webhook at once. */
export const MAX_TEXTING = 16;
export const WEBHOOK_TIMEOUT_MS = 10_000;

/** `undeliverable` is the identifier's fault. After `unsure` the code may yet arrive. */
export type Delivery = 'sent' | 'undeliverable' | 'not-sent' | 'unsure';

export interface Courier {
  accepts(identifier: string): boolean;
  /** It never rejects, and logs neither the identifier nor the code. */
  deliver(identifier: string, code: string): Promise<Delivery>;
}

type Log = Pick<FastifyBaseLogger, 'warn'>;

/** It fits one SMS, and holds nothing that whoever asked for it could choose. */
const noticeOf = (code: string): string =>
  `Your Sotto code is ${code}. It works for ${CODE_MINUTES} minutes. Give it to nobody. If you did not ask for it, ignore this.`;

function byMail(relay: Relay, domains: readonly string[]): Courier {
  const domainOf = (address: string): string => domainToASCII(address.slice(address.indexOf('@') + 1));
  return {
    accepts: (address) => domains.length === 0 || domains.includes(domainOf(address)),
    async deliver(address, code) {
      const to = address.slice(0, address.indexOf('@') + 1) + domainOf(address);
      const text = `${noticeOf(code).replaceAll('. ', '.\n')}\n`;
      const outcome = await relay.notify({ to, subject: 'Your Sotto code', text });
      return ({ relayed: 'sent', refused: 'undeliverable', 'try-later': 'not-sent' } as const)[outcome];
    },
  };
}

function byText({ url, token }: SmsWebhook, prefixes: readonly string[], log: Log): Courier {
  let texting = 0;
  return {
    accepts: (number) => prefixes.length === 0 || prefixes.some((prefix) => number.startsWith(prefix)),
    async deliver(to, code) {
      if (texting >= MAX_TEXTING) return 'not-sent';
      texting++;
      try {
        const { ok, status, body } = await fetch(url, {
          method: 'POST',
          headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
          body: JSON.stringify({ version: 1, to, code, text: noticeOf(code) }),
          redirect: 'manual',
          signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
        });
        await body?.cancel();
        if (ok) return 'sent';
        if (status === 422) return 'undeliverable';
        log.warn({ status }, 'the SMS webhook took no message');
        return 'not-sent';
      } catch (error) {
        const { name, cause } = error as Error & { cause?: { code?: string } };
        log.warn({ code: cause?.code ?? name }, 'the SMS webhook did not answer');
        return ['ECONNREFUSED', 'ENOTFOUND'].includes(cause?.code ?? '') ? 'not-sent' : 'unsure';
      } finally {
        texting--;
      }
    },
  };
}

export function couriersOf(
  { relay, verification }: Config,
  log: Log,
): Partial<Record<IdentifierKind, Courier>> {
  const { sms, prefixes, domains, codesPerDay } = verification;
  if (codesPerDay === 0) return {};
  return {
    ...(sms && { phone: byText(sms, prefixes, log) }),
    ...(relay && { mail: byMail(new Relay(relay, log), domains) }),
  };
}
