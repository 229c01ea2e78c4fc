/** Origin checks, and limits behind a proxy. The addresses in the headers are only text; all traffic is on loopback. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { CLOSE, SOCKET_PATH } from '@sotto/shared/wire/frames';
import { newCode, REGISTRATION_PATH } from '@sotto/shared/wire/registration';
import { expect, test } from 'vitest';
import { newAccount } from '../connections/client.ts';
import { testServer } from '../support.ts';
import { knock, post, redeem } from './requests.ts';

const ALLOWED = 'http://localhost:8000';

test("sockets and posts serve the server's own page, allowed ones, and clients that are no page", async () => {
  const server = await testServer({ allowedOrigins: ALLOWED, logLevel: 'silent' });
  const outcomes = async (origin) => {
    const headers = origin ? { origin } : {};
    return [
      await knock(server, headers),
      await knock(server, headers, MESSAGES_PATH),
      await redeem(server, newAccount(), newCode(), headers),
    ];
  };
  for (const origin of [undefined, server.url, ALLOWED])
    expect(await outcomes(origin), origin).toEqual(['open', 'open', 204]);
  for (const origin of ['https://example.org', 'http://127.0.0.1:1', `${ALLOWED}0`, 'null'])
    expect(await outcomes(origin), origin).toEqual([403, 403, 403]);

  const preflight = async (origin) => {
    const headers = { origin, 'access-control-request-method': 'POST' };
    const response = await fetch(server.url + REGISTRATION_PATH, { method: 'OPTIONS', headers });
    return response.headers.get('access-control-allow-origin');
  };
  expect([await preflight(ALLOWED), await preflight('https://example.org')]).toEqual([ALLOWED, null]);

  // A refused upgrade is no longer the HTTP server's to time out, so it must be dropped at once.
  for (const method of ['GET', 'POST']) {
    const socket = connect(new URL(server.url).port, '127.0.0.1').resume();
    socket.write(
      `${method} ${SOCKET_PATH} HTTP/1.1\r\nHost: a\r\nOrigin: http://b\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n`,
    );
    await once(socket, 'close');
  }
});

const from = (address) => ({ 'x-forwarded-for': address });

test('behind a trusted proxy each client has its own limits, whatever it adds to the header', async () => {
  const server = await testServer({ trustedProxies: '127.0.0.0/8', maxPerAddress: 1, logLevel: 'silent' });
  expect(await knock(server, from('192.0.2.1'))).toBe('open');
  expect(await knock(server, from('192.0.2.1'))).toBe(CLOSE.full);
  expect(await knock(server, from('127.0.0.1, 192.0.2.1'))).toBe(CLOSE.full);
  expect(await knock(server, from('192.0.2.2'))).toBe('open');
  const page = { origin: 'https://sotto.example', 'x-forwarded-host': 'sotto.example:443' };
  expect(await knock(server, { ...from('192.0.2.3'), ...page })).toBe('open');

  const statuses = [];
  for (let i = 0; i < 11; i++) statuses.push((await post(server, {}, from(`2001:db8::${i}`))).status);
  expect(statuses).toEqual([...Array(10).fill(400), 429]);
  expect((await post(server, {}, from('2001:db8:1::1'))).status).toBe(400);
  const { headers } = await fetch(server.url, { method: 'HEAD', headers: from('192.0.2.1') });
  expect(headers.get('x-ratelimit-remaining')).toBe('2999');
});

test("anyone else's headers are not believed", async () => {
  const server = await testServer({ trustedProxies: '::1', logLevel: 'silent' });
  const page = { origin: 'https://sotto.example', 'x-forwarded-host': 'sotto.example' };
  expect(await knock(server, page)).toBe(403);
  const statuses = [];
  for (let i = 0; i < 11; i++) {
    const request = {
      method: 'POST',
      url: REGISTRATION_PATH,
      remoteAddress: '192.0.2.1',
      headers: from(`192.0.2.${i + 10}`),
    };
    statuses.push((await server.app.inject(request)).statusCode);
  }
  expect(statuses.at(-1)).toBe(429);
});
