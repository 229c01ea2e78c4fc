/** Each route's rate for an address, and the size of its body. The addresses are only text: nothing leaves the process. */
import { expect, test } from 'vitest';
import { scratch, testServer } from '../support.ts';
import { testAccount } from '../video/servers.ts';

const SOCKETS = ['socket', 'messages', 'helper', 'discovery', 'mail/filter'];
const ROUTES = [
  ...SOCKETS.map((name) => ['GET', `/v1/${name}`, 600]),
  ['GET', '/healthz', 3000],
  ['GET', '/v1/video/catalogue', 60],
  ['POST', '/v1/video/key', 60, 2 ** 20],
  ['POST', '/v1/register', 10, 1024],
  ['POST', '/v1/echo', 10, 8192],
  ['POST', '/v1/helper/revoke', 10, 1024],
  ['POST', '/v1/mail/claim', 20, 2 ** 17],
  ['POST', '/v1/mail/key', 3000, 1024],
  ['POST', '/v1/mail/remove', 3000, 100_000],
  ...['send', 'confirm', 'remove'].map((name) => ['POST', `/v1/discovery/verification/${name}`, 30, 2048]),
];

test('every route has its rate and its size', async () => {
  const server = await testServer({ echo: true, udp: false, library: scratch(), logLevel: 'silent' });
  const authorization = `Bearer ${testAccount(server).ticket('mail')}`;
  for (const [index, [method, url, perMinute, bodyBytes]] of ROUTES.entries()) {
    const ask = (remoteAddress, bytes = 2) =>
      server.app.inject({
        method,
        url,
        remoteAddress,
        headers: { authorization, 'content-type': 'application/json' },
        ...(bodyBytes && { payload: '{}'.padEnd(bytes) }),
      });
    const address = `192.0.2.${index}`;
    expect.soft((await ask(address)).headers['x-ratelimit-remaining'], url).toBe(`${perMinute - 1}`);
    if (perMinute <= 60) {
      for (let asked = 2; asked < perMinute; asked++) await ask(address);
      expect.soft((await ask(address)).statusCode, url).not.toBe(429);
      expect.soft((await ask(address)).statusCode, url).toBe(429);
    }
    if (bodyBytes) {
      expect.soft((await ask('127.0.0.1', bodyBytes)).statusCode, url).not.toBe(413);
      expect.soft((await ask('127.0.0.1', bodyBytes + 1)).statusCode, url).toBe(413);
    }
  }
});
