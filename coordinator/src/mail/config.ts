/** The part of the configuration that concerns mail and the relay. */

import { INTERNAL_DOMAIN } from '@sotto/shared/mail/address';
import { hostOf, isLoopback } from '../addresses.ts';
import { OperatorError } from '../errors.ts';
import type { MailServer, RelayConfig } from '../relay.ts';
import { type Label, needs, readSecret } from '../setting-checks.ts';
import type { CheckedSettings } from '../settings.ts';

const SMTP_PORT = 25;
const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  'smtp:': 587,
  'smtps:': 465,
  'imap:': 143,
  'imaps:': 993,
};

export interface MailConfig {
  readonly domain: string;
  /** Where SMTP is received. Absent unless the server has a domain of its own. */
  readonly smtp: { readonly host: string; readonly port: number } | undefined;
  /** Absent for the built-in store. */
  readonly imap: MailServer | undefined;
  /** The user who gets the mail of the domain's role names. */
  readonly postmaster: string | undefined;
  /** For each account, and for the whole built-in store. */
  readonly quotaBytes: number;
  readonly storeBytes: number;
  /** Recipients: any of one account's, and those outside of all accounts together. */
  readonly sendsPerDay: number;
  readonly filterRunsPerDay: number;
  readonly relayedPerDay: number;
}

function serverOf(
  given: CheckedSettings,
  label: Label,
  name: 'mailRelay' | 'mailImap',
): MailServer | undefined {
  const creds = `${name}Creds` as const;
  needs(given, label, creds, name);
  const [url, credsPath] = [given[name], given[creds]];
  if (url === undefined) return undefined;
  const { protocol, port } = new URL(url);
  const host = hostOf(new URL(url));
  const plain = isLoopback(host) ? 'none' : 'starttls';
  return {
    host,
    port: Number(port || DEFAULT_PORTS[protocol]),
    tls: protocol.endsWith('s:') ? 'implicit' : plain,
    auth: credsPath === undefined ? undefined : credentials(credsPath, label(creds)),
  };
}

function credentials(path: string, setting: string): MailServer['auth'] {
  const [user, pass, ...more] = readSecret(path, setting).split(/\r?\n/);
  if (user && pass && more.length === 0) return { user, pass };
  throw new OperatorError(`${setting} ${path} must have two lines: a user name, and then a password`);
}

export function relayConfig(given: CheckedSettings, label: Label): RelayConfig | undefined {
  needs(given, label, 'mailSender', 'mailRelay');
  const server = serverOf(given, label, 'mailRelay');
  if (!server) return undefined;
  const sender = given.mailSender ?? (given.mailDomain && `no-reply@${given.mailDomain.toLowerCase()}`);
  if (sender) return { ...server, sender };
  throw new OperatorError(`${label('mailRelay')} needs ${label('mailSender')} or ${label('mailDomain')}`);
}

export function mailConfig(given: CheckedSettings, host: string, label: Label): MailConfig {
  needs(given, label, 'mailPort', 'mailDomain');
  needs(given, label, 'mailHost', 'mailDomain');
  needs(given, label, 'mailImap', 'mailImapCreds');
  const { mailDomain, mailHost = host, mailPort = SMTP_PORT } = given;
  return {
    domain: mailDomain?.toLowerCase() ?? INTERNAL_DOMAIN,
    smtp: mailDomain === undefined ? undefined : { host: mailHost, port: mailPort },
    imap: serverOf(given, label, 'mailImap'),
    postmaster: given.mailPostmaster,
    quotaBytes: given.mailQuotaMib * 2 ** 20,
    storeBytes: given.mailStoreMib * 2 ** 20,
    sendsPerDay: given.mailSendsPerDay,
    filterRunsPerDay: given.mailFilterPerDay,
    relayedPerDay: given.mailRelayedPerDay,
  };
}
