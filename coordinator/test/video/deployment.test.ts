/** How the page learns its two object servers, and the pair that a server can run by itself. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { readDeployment } from '@sotto/shared/deployment';
import { expect, test } from 'vitest';
import { readConfig } from '../../src/config.ts';
import { eventually } from '../cluster/support.ts';
import { runServer } from '../command.ts';
import { scratch, testServer } from '../support.ts';

const ORIGINS = ['https://one.example', 'https://two.example:8443'];

test('the named servers reach the page, its policy and its service worker', async () => {
  const plain = (await testServer({ udp: false })).app;
  const { app } = await testServer({ udp: false, library: scratch(), objectServers: ORIGINS });
  expect((await plain.inject('/deployment.json')).json()).toEqual({ version: 1 });
  expect(readDeployment((await app.inject('/deployment.json')).json())).toEqual({
    objectServers: { origins: ORIGINS, oneOperator: false },
  });
  const sources = `connect-src 'self' ${ORIGINS.join(' ')}`;
  expect((await app.inject('/')).headers['content-security-policy'].split(';')).toContain(sources);
  expect((await app.inject('/sw.js')).body).toBe(`${(await plain.inject('/sw.js')).body}\n// ${sources}\n`);
});

test('settings that conflict are refused, and the demonstration yields to real ones', () => {
  for (const [settings, message] of [
    [{ objectServers: ORIGINS }, '--object-servers needs --library'],
    [{ localObjectServers: true }, '--local-object-servers needs --library'],
    [{ library: 'x', objectServers: [ORIGINS[0], `${ORIGINS[0]}/`] }, 'two different origins'],
    [{ library: 'x', objectServers: ['https://a;b', ORIGINS[0]] }, 'plain host names'],
    [{ library: 'x', objectServers: ORIGINS, localObjectServers: true }, "can't be given with"],
  ]) {
    expect(() => readConfig(settings)).toThrow(message);
  }
  const demo = (settings) => readConfig({ videoDemo: true, ...settings }).video;
  expect(readConfig({}).video).toBeUndefined();
  expect(demo({})).toMatchObject({ samples: true, objectServers: 'local' });
  expect(demo({ library: 'x' })).toMatchObject({ samples: false, objectServers: 'local' });
  expect(demo({ library: 'x', objectServers: ORIGINS }).objectServers.origins).toEqual(ORIGINS);
  expect(demo({ trustedProxies: '10.0.0.1' })).toBeUndefined();
});

test('local servers share the certificate of --lan, come back after a crash, and end with the coordinator', async () => {
  const data = scratch();
  const server = await runServer(
    '--lan',
    '--no-udp',
    '--data',
    data,
    '--library',
    scratch(),
    '--local-object-servers',
  );
  const ca = readFileSync(join(data, 'lan.pem'));
  const read = (url, headers = {}) =>
    new Promise((resolve) => {
      const options = { ca, headers, servername: 'localhost', agent: false };
      get(url, options, (response) => resolve(text(response))).on('error', ({ code }) => resolve(code));
    });
  const deployment = async (headers) =>
    JSON.parse(await read(`${server.url}/deployment.json`, headers)).objectServers;
  const { origins, oneOperator } = await deployment();
  expect(oneOperator).toBe(true);
  const greetings = () => Promise.all(origins.map((origin) => read(origin)));
  const greeted = Array(2).fill(expect.stringContaining('Sotto object server'));
  expect(await greetings()).toEqual(greeted);
  expect((await deployment({ host: 'Laptop.local:1' })).origins).toEqual(
    origins.map((origin) => origin.replace('127.0.0.1', 'laptop.local')),
  );
  expect(await deployment({ host: "a 'unsafe-inline'" })).toBeUndefined();

  const children = () =>
    execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter(([, parent, ...args]) => Number(parent) === server.child.pid && args.includes('--supervised'))
      .map(([pid]) => Number(pid));
  const [crashed] = children();
  process.kill(crashed, 'SIGKILL');
  await eventually(() => server.output.stderr).toContain('a local object server stopped');
  await eventually(greetings).toEqual(greeted);

  server.child.kill('SIGKILL');
  await eventually(greetings).toEqual(['ECONNREFUSED', 'ECONNREFUSED']);
});
