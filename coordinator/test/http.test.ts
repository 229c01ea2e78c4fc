/** The probes, and the headers on the page. */
import { readdirSync } from 'node:fs';
import Fastify from 'fastify';
import { expect, test } from 'vitest';
import { healthRoutes } from '../src/health.ts';
import { WEB_ROOT } from '../src/paths.ts';
import { testServer } from './support.ts';

test('a started server is alive and ready, and has no echo route unless asked', async () => {
  const { url } = await testServer();
  expect(await (await fetch(`${url}/healthz`)).json()).toEqual({ status: 'alive' });
  expect(await (await fetch(`${url}/readyz`)).json()).toEqual({ status: 'ready' });
  expect((await fetch(`${url}/v1/echo`, { method: 'POST' })).status).toBe(404);
});

test('without workers it is alive, but not ready', async () => {
  const app = Fastify().register(healthRoutes, { ready: () => false });
  expect((await app.inject('/healthz')).statusCode).toBe(200);
  expect((await app.inject('/readyz')).statusCode).toBe(503);
});

test('the page is isolated, and only files named by their content are cached for good', async () => {
  const { url } = await testServer();
  const headers = async (path) => Object.fromEntries((await fetch(url + path, { method: 'HEAD' })).headers);
  const page = await headers('/');
  expect(page).toMatchObject({
    'cache-control': 'no-cache',
    'cross-origin-embedder-policy': 'require-corp',
    'cross-origin-opener-policy': 'same-origin',
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
  });
  expect(page['content-security-policy'].split(';')).toEqual(
    expect.arrayContaining([
      "default-src 'none'",
      "connect-src 'self'",
      "script-src 'self' 'wasm-unsafe-eval'",
      "frame-ancestors 'none'",
    ]),
  );
  expect(page).not.toHaveProperty('strict-transport-security');
  const asset = readdirSync(`${WEB_ROOT}/assets`).find((name) => name.startsWith('index-'));
  expect((await headers(`/assets/${asset}`))['cache-control']).toContain('immutable');
  expect((await headers('/sw.js'))['cache-control']).toBe('max-age=86400');
});
