/** Settings, and the errors that name their flags. */
import { PROFILES } from '@sotto/shared/plan';
import { expect, test } from 'vitest';
import { readConfig } from '../src/config.ts';
import { OperatorError } from '../src/errors.ts';

test.each([
  [{}, { host: '127.0.0.1', port: 8080, echo: true, tls: { kind: 'none' }, profile: PROFILES.talk }],
  [{ host: '::1' }, { echo: true }],
  [{ lan: true }, { host: '0.0.0.0', echo: false, tls: { kind: 'self-signed' } }],
  [
    { lan: true, echo: true, tlsCert: 'a', tlsKey: 'b' },
    { echo: true, tls: { kind: 'files' } },
  ],
  [{ profile: 'crowd', channels: '2' }, { profile: { ...PROFILES.crowd, channels: 2 } }],
  [{ pir: 'fastpir' }, { profile: PROFILES.fastpir, minRows: 32, maxRows: 32 }],
  [
    { pir: 'fastpir', tickMs: '480', maxUsers: '99' },
    { profile: { ...PROFILES.fastpir, tickMs: 480 }, maxRows: 99 },
  ],
  [{ workerMemoryMib: '512' }, { workerMemoryMib: 512 }],
  [{}, { nats: undefined, metrics: undefined, registration: 'open' }],
  [{ nats: 'nats://a:4222, tls://b' }, { nats: { servers: ['nats://a:4222', 'tls://b'] } }],
  [{ trustedProxies: ['::1', '10.0.0.0/8'] }, { trustedProxies: ['::1', '10.0.0.0/8'], echo: false }],
  [{ allowedOrigins: 'HTTPS://Example.org:443/' }, { allowedOrigins: ['https://example.org'] }],
  [{ host: '::', metricsPort: 9464 }, { metrics: { host: '127.0.0.1', port: 9464 } }],
  [{ maxUsers: '10' }, { minRows: 10, maxRows: 10 }],
])('reads %o', (settings, config) => {
  expect(readConfig(settings)).toMatchObject(config);
});

test.each([
  [{ port: '80x' }, '--port must be a whole number from 0 to 65535, but is "80x"'],
  [{ port: '65536' }, /--port .* "65536"/],
  [{ port: '' }, '--port'],
  [{ data: '' }, '--data must not be empty'],
  [{ profile: 'fast' }, '--profile must be one of talk, crowd'],
  [{ workerMemoryMib: '1' }, '--worker-memory-mib must be a whole number from 64'],
  [{ pir: 'fast' }, '--pir must be one of matrix, fastpir'],
  [{ pir: 'fastpir', profile: 'crowd' }, /--profile .* --pir fastpir/],
  [{ workers: '0', logLevel: 'loud' }, /--workers .*\n--log-level/],
  [{ mailboxBytes: '1e3' }, '--mailbox-bytes'],
  [{ tickMs: '130' }, '--tick-ms must be a multiple of 20, but is "130"'],
  [{ tickMs: '2400', roundTicks: '256' }, /--tick-ms.*--round-ticks.*a round takes/],
  [{ maxUsers: '1000000' }, /--max-users.*kbit/],
  [{ trustedProxies: '::1,proxy' }, /--trusted-proxies must be IP.*"proxy"/],
  [{ trustedProxies: '0.0.0.0/0' }, '--trusted-proxies'],
  [{ allowedOrigins: '*' }, '--allowed-origins must be origins'],
  [{ allowedOrigins: 'https://example.org/app' }, '--allowed-origins must be origins'],
  [{ nats: 'nats://me:secret/secret,secret@host' }, /^--nats must be (?![\s\S]*secret)/],
  [{ nodeName: 'a' }, '--node-name needs --nats'],
  [{ nats: 'nats://a', natsCreds: 'missing' }, "can't read --nats-creds"],
  [{ metricsHost: '::1' }, '--metrics-host needs --metrics-port'],
  [{ tlsKey: 'key.pem' }, '--tls-cert and --tls-key'],
  [{ lan: true, host: 'localhost' }, /--lan.*--host/],
])('refuses %o', (settings, message) => {
  expect(() => readConfig(settings)).toThrow(OperatorError);
  expect(() => readConfig(settings)).toThrow(message);
});
