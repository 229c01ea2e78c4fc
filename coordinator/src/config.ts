/** The server's configuration: checked once, with errors that name the setting, and then trusted everywhere. */

import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { checkPlan, PlanError, PROFILES, type Profile } from '@sotto/shared/plan';
import type { z } from 'zod';
import { isLoopback } from './addresses.ts';
import type { DiscoveryConfig } from './discovery/config.ts';
import { type VerificationConfig, verificationConfig } from './discovery/verification/config.ts';
import { OperatorError } from './errors.ts';
import { type MailConfig, mailConfig, relayConfig } from './mail/config.ts';
import type { RelayConfig } from './relay.ts';
import { bothOrNeither, type Label, needs, readSecret } from './setting-checks.ts';
import {
  type CheckedSettings,
  DEFAULTS,
  keyOf,
  MAX_THREADS,
  type SettingName,
  type Settings,
  settingsSchema,
} from './settings.ts';
import { type VideoConfig, videoConfig } from './video/config.ts';

export { DEFAULTS, type Settings } from './settings.ts';

export type TlsSource =
  | { readonly kind: 'none' }
  | { readonly kind: 'self-signed' }
  | { readonly kind: 'files'; readonly certPath: string; readonly keyPath: string };

export interface UdpConfig {
  /** 0 is any free one. */
  readonly port: number;
  /** Where clients send datagrams, if not to the address at which their WebSocket arrives. */
  readonly publicAddress: string | undefined;
  readonly turn: { readonly url: string; readonly secret: string } | undefined;
}

export interface NatsConfig {
  readonly servers: readonly string[];
  readonly credsPath: string | undefined;
  readonly caPath: string | undefined;
  /** It and `keyPath` are both given, or neither. */
  readonly certPath: string | undefined;
  readonly keyPath: string | undefined;
  readonly nodeName: string | undefined;
}

export interface Config {
  readonly port: number;
  readonly host: string;
  readonly dataDir: string;
  readonly lan: boolean;
  readonly tls: TlsSource;
  readonly udp: UdpConfig | undefined;
  readonly echo: boolean;
  readonly profile: Profile;
  readonly minRows: number;
  readonly maxRows: number;
  /** How many are let in, whatever the measured capacity. */
  readonly minUsers: number | undefined;
  readonly maxPerAddress: number;
  /** Whether work is lent to volunteers. */
  readonly helpers: boolean;
  /** The percentage of the lent work that the workers keep time to redo. */
  readonly helperReserve: number;
  /** Absent for a server without films. */
  readonly video: VideoConfig | undefined;
  readonly messageRoundMs: number;
  readonly workers: number;
  /** In each worker. */
  readonly threads: number;
  /** For each worker. Without it, the pool chooses. */
  readonly workerMemoryMib: number | undefined;
  readonly mail: MailConfig;
  /** Absent if no mail can leave this server. */
  readonly relay: RelayConfig | undefined;
  readonly discovery: DiscoveryConfig;
  readonly verification: VerificationConfig;
  /** Absent for a server on its own. */
  readonly nats: NatsConfig | undefined;
  readonly registration: CheckedSettings['registration'];
  /** Addresses and networks. */
  readonly trustedProxies: readonly string[];
  /** Besides the server's own. */
  readonly allowedOrigins: readonly string[];
  readonly metrics: { readonly host: string; readonly port: number } | undefined;
  readonly drainMs: number;
  readonly logLevel: CheckedSettings['logLevel'];
}

/** What to call a setting that did not come from its flag, such as `SOTTO_PORT`. */
export type Labels = Partial<Record<SettingName, string>>;

const labelFrom =
  (labels: Labels): Label =>
  (name) =>
    labels[name] ?? `--${keyOf(name)}`;

/** Checks each setting by itself. */
export function checkSettings(input: Settings, labels: Labels = {}): CheckedSettings {
  const parsed = settingsSchema.safeParse(input, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw new OperatorError(parsed.error.issues.map((issue) => describe(issue, labelFrom(labels))).join('\n'));
}

export function readConfig(input: Settings, labels: Labels = {}): Config {
  const given = checkSettings(input, labels);
  const label = labelFrom(labels);
  const maxUsers = given.maxUsers ?? DEFAULTS.maxUsers[given.pir];
  const profile = profileOf(given, labels);
  try {
    checkPlan({ ...profile, rows: maxUsers, queryRows: maxUsers });
  } catch (error) {
    if (!(error instanceof PlanError)) throw error;
    const values = (['tickMs', 'roundTicks', 'mailboxBytes', 'channels'] as const).map(
      (name) => `${label(name)} ${profile[name]}`,
    );
    throw new OperatorError(
      `clients would refuse the plan ${values.join(' ')} ${label('maxUsers')} ${maxUsers}: ${error.message}`,
    );
  }

  const host = given.host ?? (given.lan ? '0.0.0.0' : '127.0.0.1');
  if (given.lan && isLoopback(host))
    throw new OperatorError(`${label('lan')} can't be reached on ${label('host')} ${host}`);
  needs(given, label, 'metricsHost', 'metricsPort');
  return {
    port: given.port,
    host,
    dataDir: resolve(given.data),
    lan: given.lan,
    tls: tlsSource(given, label),
    udp: udpConfig(given, label),
    echo: given.echo ?? (isLoopback(host) && given.trustedProxies.length === 0),
    profile,
    minRows: Math.min(given.minRows, maxUsers),
    maxRows: maxUsers,
    minUsers: given.minUsers,
    maxPerAddress: given.maxPerAddress,
    helpers: given.helpers,
    helperReserve: given.helperReserve,
    video: videoConfig(given, label),
    messageRoundMs: given.messageRoundMs,
    workers: given.workers,
    threads: given.threads ?? Math.min(Math.ceil(availableParallelism() / given.workers), MAX_THREADS),
    workerMemoryMib: given.workerMemoryMib,
    mail: mailConfig(given, host, label),
    relay: relayConfig(given, label),
    discovery: {
      suite: given.discoverySuite,
      quota: given.discoveryQuota,
      refillPerDay: given.discoveryRefill,
      rotateDays: given.discoveryRotateDays,
    },
    verification: verificationConfig(given, label),
    nats: natsConfig(given, label),
    registration: given.registration,
    trustedProxies: given.trustedProxies,
    allowedOrigins: given.allowedOrigins,
    metrics:
      given.metricsPort === undefined
        ? undefined
        : { host: given.metricsHost ?? '127.0.0.1', port: given.metricsPort },
    drainMs: given.drainSeconds * 1000,
    logLevel: given.logLevel,
  };
}

export function profileOf(given: CheckedSettings, labels: Labels = {}): Profile {
  if (given.pir === 'fastpir' && given.profile) {
    const label = labelFrom(labels);
    throw new OperatorError(
      `${label('profile')} can't be used with ${label('pir')} fastpir, which has a profile of its own`,
    );
  }
  const base = PROFILES[given.pir === 'fastpir' ? 'fastpir' : (given.profile ?? 'talk')];
  return {
    scheme: base.scheme,
    tickMs: given.tickMs ?? base.tickMs,
    roundTicks: given.roundTicks ?? base.roundTicks,
    mailboxBytes: given.mailboxBytes ?? base.mailboxBytes,
    channels: given.channels ?? base.channels,
  };
}

function tlsSource(given: CheckedSettings, label: Label): TlsSource {
  const { tlsCert, tlsKey, lan } = given;
  bothOrNeither(given, label, 'tlsCert', 'tlsKey');
  if (tlsCert && tlsKey) return { kind: 'files', certPath: resolve(tlsCert), keyPath: resolve(tlsKey) };
  return { kind: lan ? 'self-signed' : 'none' };
}

function udpConfig(given: CheckedSettings, label: Label): UdpConfig | undefined {
  const { turn, turnSecretFile, publicAddress } = given;
  bothOrNeither(given, label, 'turn', 'turnSecretFile');
  if (!given.udp && (turn || publicAddress || given.udpPort !== undefined)) {
    const off = label('udp') === '--udp' ? '--no-udp' : `${label('udp')} is false, and so`;
    throw new OperatorError(
      `${off} can't be given with ${label('udpPort')}, ${label('publicAddress')} or ${label('turn')}`,
    );
  }
  if (!given.udp) return undefined;
  const relay =
    turn && turnSecretFile
      ? { url: turn, secret: readSecret(turnSecretFile, label('turnSecretFile')) }
      : undefined;
  return { port: given.udpPort ?? given.port, publicAddress, turn: relay };
}

function natsConfig(given: CheckedSettings, label: Label): NatsConfig | undefined {
  if (given.nats.length === 0) {
    const stray = (['natsCreds', 'natsCa', 'natsCert', 'natsKey', 'nodeName'] as const).find(
      (name) => given[name],
    );
    if (stray) throw new OperatorError(`${label(stray)} needs ${label('nats')}`);
    return undefined;
  }
  bothOrNeither(given, label, 'natsCert', 'natsKey');
  const path = (name: 'natsCreds' | 'natsCa' | 'natsCert' | 'natsKey'): string | undefined => {
    const file = given[name];
    if (file) readSecret(file, label(name));
    return file && resolve(file);
  };
  return {
    servers: given.nats,
    credsPath: path('natsCreds'),
    caPath: path('natsCa'),
    certPath: path('natsCert'),
    keyPath: path('natsKey'),
    nodeName: given.nodeName,
  };
}

function describe(issue: z.core.$ZodIssue, label: Label): string {
  if (issue.path.length === 0) return issue.message;
  const input = typeof issue.input === 'object' ? JSON.stringify(issue.input) : `"${String(issue.input)}"`;
  const name = issue.path[0] as SettingName;
  // Such a URL may hold a password, and in a malformed one there is no telling where.
  if (['nats', 'mailRelay', 'mailImap', 'smsWebhook'].includes(name))
    return `${label(name)} ${issue.message}`;
  return `${label(name)} ${issue.message}, but is ${input.replace(/[^"/]*@/g, '…@')}`;
}
