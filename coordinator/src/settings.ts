/** Every setting of the server, once. The flags, their help, the file's keys and the variables all come from here. */
import { isIP } from 'node:net';
import { RELAY_URL } from '@sotto/shared/datagrams/signals';
import { ORIGIN_PATTERN } from '@sotto/shared/deployment';
import { LEAST_BATCH } from '@sotto/shared/discovery/plan';
import { PRF_SUITE_NAMES } from '@sotto/shared/discovery/prf';
import { isDomain, isMailName, parseAddress } from '@sotto/shared/mail/address';
import { DEFAULT_ROUND_MS, ROUND_MS_LIMITS } from '@sotto/shared/messages/plan';
import { PIR_SCHEMES } from '@sotto/shared/pir';
import { PLAN_LIMITS } from '@sotto/shared/plan';
import ipaddr from 'ipaddr.js';
import { z } from 'zod';
import { DISCOVERY_DEFAULTS } from './discovery/config.ts';

export const DEFAULTS = {
  port: 8080,
  data: 'sotto-data',
  maxUsers: { matrix: 8192, fastpir: 32 },
  maxPerAddress: 64,
  minRows: 64,
  helperReserve: 10,
  messageRoundMs: DEFAULT_ROUND_MS,
} as const;
export const LOG_LEVELS = ['silent', 'error', 'warn', 'info', 'debug'] as const;
export const REGISTRATION_MODES = ['open', 'code', 'closed'] as const;

/** workers/src/team.h states the same limit. */
export const MAX_THREADS = 256;

export function whole([least, most]: readonly [number, number]): z.ZodType<number, string | number> {
  const error = `must be a whole number from ${least} to ${most}`;
  return z
    .union([z.number(), z.string().regex(/^\d+$/).transform(Number)], { error })
    .refine((value) => Number.isInteger(value) && value >= least && value <= most, { error });
}

function oneOf<const T extends string>(values: readonly T[]): z.ZodType<T, string> {
  return z.enum(values, { error: `must be one of ${values.join(', ')}` });
}

/** A file may give an array. Anywhere, it may be one text with commas. */
function listOf(item: z.ZodType<string, string>): z.ZodType<string[], string | string[]> {
  const split = z.string().transform((all) => all.split(/[\s,]+/).filter(Boolean));
  return z.union([z.array(z.string()), split], { error: 'must be a list of texts' }).pipe(z.array(item));
}

const text = z.string({ error: 'must be text' }).min(1, { error: 'must not be empty' });
const toggle = z.union([z.boolean(), z.stringbool()], { error: 'must be true or false' });
const port = whole([0, 65_535]);
const address = text.refine((value) => isIP(value) !== 0 && !value.includes('%'), {
  error: 'must be an IP address',
});
const network = text.refine(
  (value) => {
    const [host = '', bits] = value.split('/');
    return isIP(host) !== 0 && (bits === undefined || (Number(bits) > 0 && ipaddr.isValidCIDR(value)));
  },
  { error: 'must be IP addresses, or networks like 10.0.0.0/8' },
);
const origin = text
  .refine((value) => /^https?:\/\/[^/?#@*]+\/?$/i.test(value) && URL.canParse(value), {
    error: 'must be origins like https://example.org or http://localhost:8000',
  })
  .transform((value) => new URL(value).origin);
const natsUrl = text.refine((value) => /^(nats|tls):\/\/[^/]+\/?$/.test(value) && URL.canParse(value), {
  error: 'must be URLs like nats://host:4222 or tls://host:4222, with any password percent-encoded',
});

export interface Setting<Schema extends z.ZodType = z.ZodType> {
  /** What the help calls its value. Without one, it is a switch. A `file` or `folder` is a path. */
  readonly value: string | undefined;
  readonly schema: Schema;
  readonly help: string;
}

function setting<Schema extends z.ZodType>(
  value: string | undefined,
  schema: Schema,
  help: string,
): Setting<Schema> {
  return { value, schema, help };
}

const listening = {
  port: setting('number', port.default(DEFAULTS.port), 'port to listen on, or 0 for any free one'),
  host: setting(
    'address',
    text.optional(),
    'address to listen on (default: 127.0.0.1, or 0.0.0.0 with --lan)',
  ),
  lan: setting(
    undefined,
    toggle.default(false),
    'serve the local network, with a self-signed certificate and a QR code',
  ),
  tlsCert: setting('file', text.optional(), 'certificate chain, in PEM; read again when it changes'),
  tlsKey: setting('file', text.optional(), "the certificate's private key, in PEM"),
  trustedProxies: setting(
    'addresses',
    listOf(network).default([]),
    'proxies whose X-Forwarded-For is believed',
  ),
  allowedOrigins: setting(
    'origins',
    listOf(origin).default([]),
    'other sites whose pages may use this server',
  ),
  udp: setting(undefined, toggle.default(true), 'carry voice by the WebSocket alone'),
  udpPort: setting('number', port.optional(), 'UDP port for voice (default: the same as --port)'),
  publicAddress: setting('ip', address.optional(), 'where clients reach that port, behind NAT or a proxy'),
  turn: setting(
    'url',
    text
      .regex(RELAY_URL, { error: 'must be like turn:host:3478 or turns:host:443?transport=tcp' })
      .optional(),
    'your own TURN server, for clients whose UDP is blocked',
  ),
  turnSecretFile: setting('file', text.optional(), 'the secret that it shares with Sotto'),
};

const people = {
  data: setting('folder', text.default(DEFAULTS.data), "where the server's key and accounts are kept"),
  registration: setting(
    'mode',
    oneOf(REGISTRATION_MODES).default('open'),
    'who may make an account: open, code or closed',
  ),
  maxUsers: setting(
    'number',
    whole(PLAN_LIMITS.rows).optional(),
    `most people online at once (default: ${DEFAULTS.maxUsers.matrix}, or ${DEFAULTS.maxUsers.fastpir} with fastpir)`,
  ),
  minUsers: setting(
    'number',
    whole([1, PLAN_LIMITS.rows[1]]).optional(),
    'let this many in however slow the machine seems (default: 64, or 8 with fastpir)',
  ),
  maxPerAddress: setting(
    'number',
    whole(PLAN_LIMITS.rows).default(DEFAULTS.maxPerAddress),
    'most connections from one address, except loopback',
  ),
  echo: setting(undefined, toggle.optional(), 'run the echo contact (default: only on loopback)'),
};

const plan = {
  pir: setting(
    'scheme',
    oneOf(PIR_SCHEMES).default('matrix'),
    'matrix, or fastpir: peer-reviewed, but for few users',
  ),
  profile: setting(
    'name',
    oneOf(['talk', 'crowd']).optional(),
    'talk or crowd, for matrix PIR (default: talk)',
  ),
  tickMs: setting(
    'number',
    whole(PLAN_LIMITS.tickMs)
      .refine((ms) => ms % 20 === 0, { error: 'must be a multiple of 20' })
      .optional(),
    "override the profile's tick",
  ),
  roundTicks: setting('number', whole(PLAN_LIMITS.roundTicks).optional(), "override the profile's round"),
  mailboxBytes: setting(
    'number',
    whole(PLAN_LIMITS.mailboxBytes).optional(),
    "override the profile's mailbox size",
  ),
  channels: setting(
    'number',
    whole(PLAN_LIMITS.channels).optional(),
    "override the profile's standing queries per client",
  ),
  minRows: setting(
    'number',
    whole(PLAN_LIMITS.rows).default(DEFAULTS.minRows),
    'smallest table, and the step by which it grows',
  ),
  messageRoundMs: setting(
    'number',
    whole(ROUND_MS_LIMITS).default(DEFAULTS.messageRoundMs),
    'length of a message round',
  ),
};

const films = {
  library: setting('folder', text.optional(), 'the library of films, from `sotto video`'),
  objectServers: setting(
    'origins',
    listOf(
      origin.refine((value) => ORIGIN_PATTERN.test(value), { error: 'must have plain host names' }),
    ).default([]),
    'the two object servers, which the page may contact',
  ),
  oneOperator: setting(undefined, toggle.default(false), 'tell viewers that one party runs both of those'),
  localObjectServers: setting(undefined, toggle.default(false), 'run both here instead, which hides nothing'),
  videoDemo: setting(
    undefined,
    toggle.default(false),
    'the same unless they are named, with samples unless --library',
  ),
  viewers: setting(
    'who',
    oneOf(['all', 'entitled']).default('all'),
    'which accounts may read keys: all or entitled',
  ),
  keyReadsPerDay: setting(
    'number',
    whole([1, 2 ** 20]).default(30),
    'how many films an account may start in a day',
  ),
};

const work = {
  workers: setting('number', whole([1, 256]).default(1), 'native worker processes'),
  threads: setting(
    'number',
    whole([1, MAX_THREADS]).optional(),
    'threads in each worker (default: the cores, shared among the workers)',
  ),
  workerMemoryMib: setting(
    'number',
    whole([64, 2 ** 24]).optional(),
    "each worker's memory limit (default: half the machine's or container's, shared among the workers)",
  ),
  helpers: setting(undefined, toggle.default(true), 'lend no work to volunteers'),
  helperReserve: setting(
    'percent',
    whole([0, 100]).default(DEFAULTS.helperReserve),
    'share of lent work that there is time to redo',
  ),
};

const mailServer = (scheme: string): z.ZodType<string, string> =>
  text.refine((value) => new RegExp(`^${scheme}s?://[^/?#@]+/?$`).test(value) && URL.canParse(value), {
    error: `must be like ${scheme}s://host or ${scheme}://host:port, with no password in it`,
  });

const mail = {
  mailDomain: setting(
    'domain',
    text.refine(isDomain, { error: 'must be a domain in ASCII, like example.org' }).optional(),
    "receive this domain's mail by SMTP (default: only mail between this server's users)",
  ),
  mailPort: setting('number', port.optional(), 'port for that (default: 25)'),
  mailHost: setting('address', text.optional(), 'address for that port (default: the same as --host)'),
  mailPostmaster: setting(
    'name',
    text.refine(isMailName, { error: "must be a user's name, without the @ and the domain" }).optional(),
    'the user who gets mail for postmaster, abuse, admin and the like',
  ),
  mailRelay: setting('url', mailServer('smtp').optional(), 'the SMTP server through which mail is sent out'),
  mailRelayCreds: setting('file', text.optional(), 'its user name and password, on a line each'),
  mailSender: setting(
    'address',
    text.refine(parseAddress, { error: 'must be a bare address, like sotto@example.org' }).optional(),
    "sender of the server's own mail (default: no-reply at --mail-domain)",
  ),
  mailImap: setting('url', mailServer('imap').optional(), 'keep mail on this IMAP server, not in --data'),
  mailImapCreds: setting('file', text.optional(), 'its user name and password, on a line each'),
  mailQuotaMib: setting('number', whole([1, 2 ** 20]).default(256), 'stored mail for each account'),
  mailStoreMib: setting(
    'number',
    whole([1, 2 ** 24]).default(4096),
    'mail in --data, of all accounts together',
  ),
  mailRelayedPerDay: setting(
    'number',
    whole([0, 2 ** 30]).default(2000),
    'recipients outside that all accounts together may write to in a day',
  ),
  mailFilterPerDay: setting(
    'number',
    whole([0, 2 ** 20]).default(1000),
    'mails that one account may have filtered in a day',
  ),
  mailSendsPerDay: setting(
    'number',
    whole([0, 2 ** 20]).default(200),
    'recipients that one account may write to in a day',
  ),
};

const discovery = {
  discoverySuite: setting(
    'name',
    oneOf(PRF_SUITE_NAMES).default(DISCOVERY_DEFAULTS.suite),
    `the oblivious PRF: ${PRF_SUITE_NAMES.join(', ')}`,
  ),
  discoveryQuota: setting(
    'number',
    whole([LEAST_BATCH, 2 ** 20]).default(DISCOVERY_DEFAULTS.quota),
    'lookups that an account can save up',
  ),
  discoveryRefill: setting(
    'number',
    whole([1, 2 ** 20]).default(DISCOVERY_DEFAULTS.refillPerDay),
    'lookups that it gets back each day',
  ),
  discoveryRotateDays: setting(
    'number',
    whole([0, 3650]).default(DISCOVERY_DEFAULTS.rotateDays),
    "days between changes of the PRF's key; 0 for none",
  ),
};

const verification = {
  smsWebhook: setting(
    'url',
    text
      .refine((value) => /^https?:\/\/[^/@]+(\/|$)/.test(value) && URL.canParse(value), {
        error: 'must be like https://host/path, with no password in it',
      })
      .optional(),
    'where codes for phone numbers are posted; those for mail go by --mail-relay',
  ),
  smsWebhookTokenFile: setting('file', text.optional(), 'its bearer token'),
  verifyPrefixes: setting(
    'prefixes',
    listOf(text.regex(/^\+[1-9]\d*$/, { error: 'must be the starts of numbers, like +44 or +4915' })).default(
      [],
    ),
    'send codes only to numbers that start so (default: to all)',
  ),
  verifyDomains: setting(
    'domains',
    listOf(text.refine(isDomain, { error: 'must be domains in ASCII, like example.org' })).default([]),
    'send codes only to addresses at these (default: to all)',
  ),
  verifyCodesPerDay: setting(
    'number',
    whole([0, 100_000]).default(1000),
    'most codes in a day by mail, and as many by SMS; 0 sends none',
  ),
};

const cluster = {
  nats: setting('urls', listOf(natsUrl).default([]), 'NATS servers that join this node to a cluster'),
  natsCreds: setting('file', text.optional(), 'credentials for NATS'),
  natsCa: setting('file', text.optional(), "the authority behind NATS's certificate, in PEM"),
  natsCert: setting('file', text.optional(), "this node's certificate for NATS, in PEM"),
  natsKey: setting('file', text.optional(), "that certificate's private key, in PEM"),
  nodeName: setting(
    'name',
    text.regex(/^[\w-]{1,64}$/, { error: 'must be up to 64 letters, digits, - and _' }).optional(),
    "this node's name in the cluster",
  ),
};

const running = {
  logLevel: setting('level', oneOf(LOG_LEVELS).default('warn'), LOG_LEVELS.join(', ')),
  metricsPort: setting('number', port.optional(), 'serve Prometheus metrics on this port (default: none)'),
  metricsHost: setting('address', text.optional(), 'address for that port (default: 127.0.0.1)'),
  drainSeconds: setting(
    'number',
    whole([0, 3600]).default(0),
    'on a signal, how long to refuse newcomers before stopping',
  ),
};

/** By their headings in the help. The help of a switch that is on by default describes its `--no-` form. */
export const SETTING_GROUPS: Readonly<Record<string, Readonly<Record<string, Setting>>>> = {
  Network: listening,
  People: people,
  Films: films,
  'The plan': plan,
  Work: work,
  Mail: mail,
  'Contact discovery': discovery,
  Verification: verification,
  Cluster: cluster,
  Running: running,
};

export const SETTINGS = {
  ...listening,
  ...people,
  ...films,
  ...plan,
  ...work,
  ...mail,
  ...discovery,
  ...verification,
  ...cluster,
  ...running,
};

export type SettingName = keyof typeof SETTINGS;
type Schemas = { [Name in SettingName]: (typeof SETTINGS)[Name]['schema'] };

export const settingsSchema = z.strictObject(
  Object.fromEntries(Object.entries(SETTINGS).map(([name, { schema }]) => [name, schema])) as Schemas,
);

export type Settings = z.input<typeof settingsSchema>;
export type CheckedSettings = z.output<typeof settingsSchema>;

/** A setting's key in the file, and its flag without the dashes. */
export const keyOf = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
export const variableOf = (name: string): string => `SOTTO_${keyOf(name).replaceAll('-', '_').toUpperCase()}`;
