/** The page's requests against a server that answers wrongly, or refuses. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { loadPir } from '@sotto/wasm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CATALOGUES_PER_MINUTE, KEY_READS_PER_MINUTE } from '../../../coordinator/src/video/keys/routes.ts';
import { scratch, testServer } from '../../../coordinator/test/support.ts';
import { publishNoise, testAccount } from '../../../coordinator/test/video/servers.ts';
import { downloadHost } from '../../../web-client/src/video/network/download-host.ts';
import { KeyServer } from '../../../web-client/src/video/network/key-server.ts';

async function serving(respond) {
  const server = createServer(respond);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test('only a reply of the right length counts, and a share follows no redirect', async () => {
  const asked = [];
  const replies = {
    '/right': (response) => response.end('1234'),
    '/short': (response) => response.end('123'),
    '/endless': (response) => response.write('12345'),
    '/refused': (response) => response.writeHead(503).end('1234'),
    '/moved': (response) => response.writeHead(307, { location: '/right' }).end(),
  };
  const origin = await serving(({ url }, response) => {
    asked.push(url);
    replies[url](response);
  });
  const lengths = [];
  for (const path of Object.keys(replies)) {
    lengths.push((await downloadHost(0).post(origin + path, Uint8Array.of(1), 4))?.length);
  }
  expect(lengths).toEqual([4, undefined, undefined, undefined, undefined]);
  expect(asked).toEqual(Object.keys(replies));
});

test.each([
  [
    403,
    '{"message":"Send us your password"}',
    'This account may not watch films here. Ask whoever runs the server.',
  ],
  [200, '<html>', 'made no sense'],
  [200, ' '.repeat(5000), 'made no sense'],
  [200, '{"version":1,"scheme":"plain","nowMs":1,"keyReadsPerDay":1,"keyReadsLeft":1}', 'made no sense'],
  [200, '{"version":2}', 'another version'],
])("wrong terms are refused in Sotto's own words (%#)", async (status, body, words) => {
  const origin = await serving((_request, response) => response.writeHead(status).end(body));
  await expect(new KeyServer(() => 'ticket', origin).terms()).rejects.toThrow(words);
});

test('a spent quota and too high a rate are told apart', async () => {
  // In the day's last minute, the quota too comes back within one.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.UTC(2027, 0, 15, 12) });
  onTestFinished(() => void vi.useRealTimers());
  const library = scratch();
  const films = await publishNoise(library, [1]);
  const server = await testServer({ library, keyReadsPerDay: 1, udp: false, threads: 1, logLevel: 'silent' });
  // Loopback has no rate. The address is only text: nothing leaves the process.
  const ask = (url, init) => server.app.inject({ url, remoteAddress: '192.0.2.1', ...init });
  onTestFinished(() => void vi.unstubAllGlobals());
  vi.stubGlobal('fetch', async (url, { method, headers, body }) => {
    const reply = await ask(url, { method, headers, body: body && Buffer.from(body) });
    return new Response(reply.rawPayload, { status: reply.statusCode, headers: reply.headers });
  });
  const [pir, keys] = [await loadPir(), new KeyServer(testAccount(server).ticket)];
  const key = () => keys.key(pir, { scheme: 'matrix', ...films, title: 0 });

  expect(await key()).toEqual(films.keys[0]);
  await expect(key()).rejects.toThrow('in a day. Try again tomorrow');
  for (let n = 0; n < KEY_READS_PER_MINUTE; n++) await ask('/v1/video/key', { method: 'POST' });
  await expect(key()).rejects.toThrow('Wait a minute');
  for (let n = 0; n < CATALOGUES_PER_MINUTE; n++) await ask('/v1/video/catalogue');
  await expect(keys.catalogue()).rejects.toThrow('Wait a minute');
});
