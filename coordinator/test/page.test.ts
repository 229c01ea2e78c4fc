import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { readBundle } from '../src/page/bundle.ts';
import { buildLocalClient } from '../src/page/local-client.ts';
import { portFor } from '../src/page/ports.ts';
import { compareWith } from '../src/page/verify.ts';
import { WEB_ROOT } from '../src/paths.ts';
import { run, runWith } from './command.ts';
import { scratch, testServer } from './support.ts';

const bundle = await readBundle(WEB_ROOT);
const script = [...bundle.files.keys()].find((name) => /^assets\/index-.*\.js$/.test(name));

async function fakeServer(respond) {
  const server = createServer(respond).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return new URL(`http://127.0.0.1:${server.address().port}`);
}

/** Delivers the build, with some paths' content changed. */
const deliverer = (changes) =>
  fakeServer(({ url }, reply) => {
    const own = bundle.files.get(url.slice(1) || 'index.html');
    const content = changes[url] ? changes[url](own) : own;
    reply.writeHead(content ? 200 : 404).end(content);
  });

async function localClient(server, deployment = {}) {
  const app = await buildLocalClient({ root: WEB_ROOT, server, deployment, unreachable() {} });
  onTestFinished(() => app.close());
  return app.listen({ host: '127.0.0.1', port: 0 });
}

/** Unlike `fetch`, it sends the path and the headers as they are. */
async function rawStatus(url, path, headers = {}) {
  const [response] = await once(request(url, { path, headers }).end(), 'response');
  return response.resume().statusCode;
}

describe('the bundle', () => {
  it('names the hash of each script and style that the page loads', () => {
    const { files } = JSON.parse(bundle.files.get('bundle.json'));
    const tags = `${bundle.files.get('index.html')}`.match(/<script.*?>|<link rel="stylesheet".*?>/g);
    expect(tags.length).toBeGreaterThan(1);
    for (const tag of tags) expect(tag).toContain(`integrity="${files[/"\.\/(.*?)"/.exec(tag)[1]]}"`);
  });

  it('holds no path of the machine that built it', () => {
    const checkout = join(WEB_ROOT, '../../');
    for (const [name, content] of bundle.files) expect(content.includes(checkout), name).toBe(false);
  });

  it('is refused once a file has changed', async () => {
    const copy = scratch();
    cpSync(WEB_ROOT, copy, { recursive: true });
    writeFileSync(join(copy, script), `${readFileSync(join(copy, script))};`);
    await expect(readBundle(copy)).rejects.toThrow(`${script} has changed since it was built`);
  });
});

describe('sotto verify', () => {
  it('passes a real server, also one that names object servers', async () => {
    const objectServers = 'https://a.example,https://b.example';
    const { url } = await testServer({ library: scratch(), objectServers });
    expect(await run('verify', url).ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(bundle.hash),
    });
  });

  it.each([
    ['/', (own) => `${own}<script src="x.js"></script>`, 'differs'],
    [`/${script}`, (own) => own.subarray(0, -1), 'differs'],
    [`/${script}`, (own) => Buffer.from(own).fill(32, 0, 1), 'differs'],
    ['/sw.js', (own) => `${own}\n// connect-src 'self'\rimportScripts('x')\n`, 'differs'],
    ['/sw.js', () => undefined, 'is missing'],
  ])('finds a change to %s (%#)', async (path, change, problem) => {
    expect(await compareWith(await deliverer({ [path]: change }), bundle)).toEqual([{ path, problem }]);
  });

  it('exits with 1 on a difference, and with 2 on a wrong call', async () => {
    const { origin } = await deliverer({ '/': () => 'another page' });
    expect(await run('verify', origin).ended).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('/ differs'),
    });
    expect(await run('verify', 'sotto.example').ended).toMatchObject({ code: 2 });
  });
});

describe('sotto client', () => {
  it('asks the server for nothing but its API', async () => {
    const asked = [];
    const server = await fakeServer(({ url }, reply) => reply.end(`${asked.push(url)}`));
    const objectServers = { origins: ['https://a.example', 'https://b.example'], oneOperator: false };
    const url = await localClient(server, { objectServers });

    expect(await compareWith(new URL(url), bundle)).toEqual([]);
    const pinned = await fetch(`${url}/deployment.json`);
    expect(await pinned.json()).toMatchObject({ objectServers });
    expect(pinned.headers.get('content-security-policy')).toContain(
      "connect-src 'self' https://a.example https://b.example",
    );
    for (const path of ['/assets/other.js', '/v1/../other.js', '/v1/%2e%2e/other.js'])
      await rawStatus(url, path);
    await fetch(`${url}/v1/echo?a=b`);
    expect(asked).toEqual(['/v1/echo?a=b']);
  });

  it('lets answers through only as data', async () => {
    const server = await fakeServer(({ url }, reply) => {
      const headers = {
        'content-type': 'text/javascript',
        'set-cookie': 'a=b',
        'service-worker-allowed': '/',
        location: '/',
      };
      reply.writeHead(url === '/v1/moved' ? 307 : 200, headers).end('alert(1)');
    });
    const url = await localClient(server);
    const response = await fetch(`${url}/v1/script`);
    expect(await response.text()).toBe('alert(1)');
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'application/octet-stream',
      'x-content-type-options': 'nosniff',
      'content-security-policy': expect.stringContaining('sandbox'),
    });
    for (const name of ['set-cookie', 'service-worker-allowed', 'location'])
      expect(response.headers.has(name)).toBe(false);
    expect(await rawStatus(url, '/v1/moved')).toBe(502);
  });

  it('lets the browser keep what has a tag', async () => {
    const server = await fakeServer(({ headers }, reply) =>
      reply.writeHead(headers['if-none-match'] ? 304 : 200, { etag: '"1"' }).end(),
    );
    const url = await localClient(server);
    const { headers } = await fetch(`${url}/v1/video/catalogue`);
    expect([headers.get('etag'), headers.get('cache-control')]).toEqual(['"1"', 'private, no-cache']);
    expect(await rawStatus(url, '/v1/video/catalogue', { 'if-none-match': '"1"' })).toBe(304);
  });

  it('gives no port to a second server', async () => {
    const state = { XDG_STATE_HOME: scratch() };
    const first = runWith(state, 'client', '--server', 'http://localhost:1');
    await Promise.race([once(first.child.stdout, 'data'), first.ended]);
    first.child.kill();
    await first.ended;
    const port = `${portFor(new URL('http://localhost:1'))}`;
    const { code, stderr } = await runWith(state, 'client', '--server', 'http://localhost:2', '--port', port)
      .ended;
    expect([code, stderr]).toEqual([1, expect.stringContaining('identity for http://localhost:1 under')]);
  });

  it('refuses other sites', async () => {
    const url = await localClient(await fakeServer((_request, reply) => reply.end()));
    expect(await rawStatus(url, '/v1/echo', { origin: url })).toBe(200);
    expect(await rawStatus(url, '/v1/echo', { origin: 'https://other.example' })).toBe(403);
    expect(await rawStatus(url, '/', { host: `other.example:${new URL(url).port}` })).toBe(403);
  });

  it('will not send tickets in the clear', async () => {
    const { code, stderr } = await run('client', '--server', 'http://sotto.example').ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining('https://')]);
  });
});
