/** What the log and the metrics hold, and what they must not. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { ECHO_PATH, SOCKET_PATH } from '@sotto/shared/wire/frames';
import Fastify from 'fastify';
import { expect, test, vi } from 'vitest';
import { readConfig } from '../../src/config.ts';
import { loggerOptions } from '../../src/operations/logging.ts';
import { run, runServer } from '../command.ts';
import { Client, newAccount } from '../connections/client.ts';
import { scratch } from '../support.ts';
import { knock, post, redeem } from './requests.ts';

const ADDRESS = '192.0.2.77';
const TYPED = 'CanaryText';

/** The start of a key, in each way that it could be printed. */
const spellings = (key) => [
  ...['hex', 'base64', 'base64url'].map((encoding) => Buffer.from(key).toString(encoding).slice(0, 8)),
  key.slice(0, 6).join(),
  JSON.stringify(key.slice(0, 4)).slice(0, -1),
];

test('neither the fullest log nor the metrics hold a key, an address, a code or anything typed', async () => {
  const data = scratch();
  const flags =
    '--echo --log-level debug --metrics-port 0 --registration code --trusted-proxies 127.0.0.1 --max-per-address 1';
  const server = await runServer('--data', data, ...flags.split(' '));
  const sotto = async (...args) => (await run(...args, '--data', data).ended).stdout;
  const headers = { 'x-forwarded-for': ADDRESS, 'user-agent': TYPED, cookie: TYPED };
  const [ada, stranger] = [newAccount(), newAccount()];

  const [{ code }] = JSON.parse(await sotto('codes', 'create', '--json'));
  expect(await redeem(server, ada, code, headers)).toBe(204);
  expect(await redeem(server, stranger, code, headers)).toBe(404);
  await expect(Client.join(server, stranger)).rejects.toThrow('invitation code');
  const rude = await Client.join(server, ada);
  rude.socket.send(TYPED);
  await rude.closed;
  const client = await Client.join(server, ada);
  const messages = await Client.open({ url: `${server.url}${MESSAGES_PATH}?` }, ada);
  messages.send(messages.auth);
  await client.next('answer');

  for (let i = 0; i < 2; i++) await knock(server, headers, `${SOCKET_PATH}?${TYPED}`);
  await knock(server, { ...headers, origin: `https://${TYPED}.example` });
  for (const path of [`/${TYPED}`, `/?${TYPED}`, `/%zz${TYPED}`]) await fetch(server.url + path, { headers });
  for (let i = 0; i < 10; i++) await post(server, `{"${TYPED}`, headers);
  await fetch(server.url + ECHO_PATH, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body: `{"invite":"${TYPED}"}`,
  });
  await once(connect(new URL(server.url).port, '127.0.0.1').end(`${TYPED}\r\n\r\n`).resume(), 'close');
  await sotto('accounts', 'disable', Buffer.from(ada.publicKey).toString('hex'));
  await client.closed;

  expect((await fetch(`${server.url}/metrics`)).status).toBe(404);
  const [, port] = /on port (\d+) of 127.0.0.1/.exec(server.output.stdout);
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  server.child.kill();
  const { stdout, stderr } = await server.ended;

  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'sotto_accounts_disabled 1',
      'sotto_sockets_over_limit_total{path="/v1/socket"} 1',
      'sotto_http_responses_total{route="/v1/register",status="429"} 2',
      expect.stringMatching(/^process_resident_memory_bytes \d+/),
    ]),
  );
  const lines = stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).msg);
  expect(lines).toEqual(
    expect.arrayContaining(['tick', 'stopping', expect.stringContaining('another origin')]),
  );
  const secrets = [
    ADDRESS,
    TYPED,
    TYPED.toLowerCase(),
    code,
    ...spellings(ada.publicKey),
    ...spellings(stranger.publicKey),
  ];
  for (const text of [metrics, stdout, stderr])
    expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
});

test('an error or a request that is logged loses its details', async () => {
  const write = vi.fn();
  const app = Fastify({ logger: { ...loggerOptions(readConfig({})), stream: { write } } });
  app.get(
    '/:name',
    async (req) => req.log.error({ req, err: Object.assign(new Error('reset'), { address: ADDRESS }) }) ?? '',
  );
  await app.inject({ url: `/${TYPED}`, remoteAddress: ADDRESS });
  const [[line]] = write.mock.calls;
  expect(JSON.parse(line)).toMatchObject({ req: { route: '/:name' }, err: { message: 'reset' } });
  expect(line).not.toMatch(new RegExp(`${ADDRESS}|${TYPED}`));
});
