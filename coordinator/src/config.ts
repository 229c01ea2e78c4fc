/** The server's settings: checked once, with errors that name the flag, and then trusted everywhere. */
import { readFileSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { RELAY_URL } from '@sotto/shared/datagrams/signals';
import { PIR_SCHEMES } from '@sotto/shared/pir';
import { checkPlan, PLAN_LIMITS, PlanError, PROFILES, type Profile } from '@sotto/shared/plan';
import { z } from 'zod';
import { messageOf, OperatorError } from './errors.ts';

export const DEFAULTS = {
  port: 8080,
  data: 'sotto-data',
  maxUsers: { matrix: 2048, fastpir: 32 },
  maxPerAddress: 64,
  minRows: 64,
  helperReserve: 10,
  messageRoundMs: 3840,
} as const;
export const LOG_LEVELS = ['silent', 'error', 'warn', 'info', 'debug'] as const;

function whole([least, most]: readonly [number, number]): z.ZodType<number, string | number> {
  const error = `must be a whole number from ${least} to ${most}`;
  return z
    .union([z.number(), z.string().regex(/^\d+$/).transform(Number)], { error })
    .refine((value) => Number.isInteger(value) && value >= least && value <= most, { error });
}

function oneOf<const T extends string>(values: readonly T[]): z.ZodType<T, string> {
  return z.enum(values, { error: `must be one of ${values.join(', ')}` });
}

const text = z.string().min(1, { error: 'must not be empty' });

/** workers/src/team.h states the same limit. */
const MAX_THREADS = 256;

const settings = z.strictObject({
  port: whole([0, 65_535]).default(DEFAULTS.port),
  host: text.optional(),
  data: text.default(DEFAULTS.data),
  lan: z.boolean().default(false),
  tlsCert: text.optional(),
  tlsKey: text.optional(),
  udp: z.boolean().default(true),
  udpPort: whole([0, 65_535]).optional(),
  publicAddress: text
    .refine((value) => isIP(value) !== 0 && !value.includes('%'), { error: 'must be an IP address' })
    .optional(),
  turn: z
    .string()
    .regex(RELAY_URL, { error: 'must be like turn:host:3478 or turns:host:443?transport=tcp' })
    .optional(),
  turnSecretFile: text.optional(),
  echo: z.boolean().optional(),
  pir: oneOf(PIR_SCHEMES).default('matrix'),
  profile: oneOf(['talk', 'crowd']).optional(),
  tickMs: whole(PLAN_LIMITS.tickMs)
    .refine((ms) => ms % 20 === 0, { error: 'must be a multiple of 20' })
    .optional(),
  roundTicks: whole(PLAN_LIMITS.roundTicks).optional(),
  mailboxBytes: whole(PLAN_LIMITS.mailboxBytes).optional(),
  channels: whole(PLAN_LIMITS.channels).optional(),
  maxUsers: whole(PLAN_LIMITS.rows).optional(),
  maxPerAddress: whole(PLAN_LIMITS.rows).default(DEFAULTS.maxPerAddress),
  minRows: whole(PLAN_LIMITS.rows).default(DEFAULTS.minRows),
  helpers: z.boolean().default(true),
  helperReserve: whole([0, 100]).default(DEFAULTS.helperReserve),
  messageRoundMs: whole([240, 60_000]).default(DEFAULTS.messageRoundMs),
  workers: whole([1, 256]).default(1),
  threads: whole([1, MAX_THREADS]).optional(),
  workerMemoryMib: whole([64, 2 ** 24]).optional(),
  logLevel: oneOf(LOG_LEVELS).default('warn'),
});

export type Settings = z.input<typeof settings>;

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
  readonly maxPerAddress: number;
  /** Whether work is lent to volunteers. */
  readonly helpers: boolean;
  /** The percentage of the lent work that the workers keep time to redo. */
  readonly helperReserve: number;
  readonly messageRoundMs: number;
  readonly workers: number;
  /** In each worker. */
  readonly threads: number;
  /** For each worker. Without it, the pool chooses. */
  readonly workerMemoryMib: number | undefined;
  readonly logLevel: (typeof LOG_LEVELS)[number];
}

export function readConfig(input: Settings): Config {
  const parsed = settings.safeParse(input, { reportInput: true });
  if (!parsed.success) throw new OperatorError(parsed.error.issues.map(describe).join('\n'));
  const given = parsed.data;

  if (given.pir === 'fastpir' && given.profile) {
    throw new OperatorError("--profile can't be used with --pir fastpir, which has a profile of its own");
  }
  const base = PROFILES[given.pir === 'fastpir' ? 'fastpir' : (given.profile ?? 'talk')];
  const maxUsers = given.maxUsers ?? DEFAULTS.maxUsers[given.pir];
  const profile: Profile = {
    scheme: base.scheme,
    tickMs: given.tickMs ?? base.tickMs,
    roundTicks: given.roundTicks ?? base.roundTicks,
    mailboxBytes: given.mailboxBytes ?? base.mailboxBytes,
    channels: given.channels ?? base.channels,
  };
  try {
    checkPlan({ ...profile, rows: maxUsers, queryRows: maxUsers });
  } catch (error) {
    if (!(error instanceof PlanError)) throw error;
    const flags =
      `--tick-ms ${profile.tickMs} --round-ticks ${profile.roundTicks} --mailbox-bytes ${profile.mailboxBytes} ` +
      `--channels ${profile.channels} --max-users ${maxUsers}`;
    throw new OperatorError(`clients would refuse the plan ${flags}: ${error.message}`);
  }

  const host = given.host ?? (given.lan ? '0.0.0.0' : '127.0.0.1');
  if (given.lan && isLoopback(host)) throw new OperatorError(`--lan can't be reached on --host ${host}`);
  return {
    port: given.port,
    host,
    dataDir: resolve(given.data),
    lan: given.lan,
    tls: tlsSource(given),
    udp: udpConfig(given),
    echo: given.echo ?? isLoopback(host),
    profile,
    minRows: Math.min(given.minRows, maxUsers),
    maxRows: maxUsers,
    maxPerAddress: given.maxPerAddress,
    helpers: given.helpers,
    helperReserve: given.helperReserve,
    messageRoundMs: given.messageRoundMs,
    workers: given.workers,
    threads: given.threads ?? Math.min(Math.ceil(availableParallelism() / given.workers), MAX_THREADS),
    workerMemoryMib: given.workerMemoryMib,
    logLevel: given.logLevel,
  };
}

function tlsSource({ tlsCert, tlsKey, lan }: z.output<typeof settings>): TlsSource {
  if (tlsCert && tlsKey) return { kind: 'files', certPath: resolve(tlsCert), keyPath: resolve(tlsKey) };
  if (tlsCert || tlsKey) throw new OperatorError('--tls-cert and --tls-key must be given together');
  return { kind: lan ? 'self-signed' : 'none' };
}

function udpConfig(given: z.output<typeof settings>): UdpConfig | undefined {
  const { turn, turnSecretFile, publicAddress } = given;
  if (Boolean(turn) !== Boolean(turnSecretFile))
    throw new OperatorError('--turn and --turn-secret-file must be given together');
  if (!given.udp && (turn || publicAddress || given.udpPort !== undefined)) {
    throw new OperatorError("--no-udp can't be given with --udp-port, --public-address or --turn");
  }
  if (!given.udp) return undefined;
  const relay = turn && turnSecretFile ? { url: turn, secret: readSecret(turnSecretFile) } : undefined;
  return { port: given.udpPort ?? given.port, publicAddress, turn: relay };
}

/** It is in a file, since anyone on the machine can read a command line. */
function readSecret(path: string): string {
  try {
    const secret = readFileSync(path, 'utf8').trim();
    if (secret) return secret;
  } catch (error) {
    throw new OperatorError(`can't read --turn-secret-file: ${messageOf(error)}`);
  }
  throw new OperatorError(`--turn-secret-file ${path} is empty`);
}

function describe(issue: z.core.$ZodIssue): string {
  if (issue.path.length === 0) return issue.message;
  const flag = issue.path.join('.').replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return `--${flag} ${issue.message}, but is "${String(issue.input)}"`;
}

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host === 'localhost' : loopback.check(host, family === 6 ? 'ipv6' : 'ipv4');
}
