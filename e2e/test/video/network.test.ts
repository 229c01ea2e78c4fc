/** The page's requests against a server that answers wrongly. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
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
