/** Certificates from files, and self-signed ones. */
import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readConfig } from '../src/config.ts';
import { startServer } from '../src/serve.ts';
import { loadCertificate, selfSigned } from '../src/tls.ts';
import { scratch, testServer } from './support.ts';

async function statusOf({ url }, ca) {
  const [response] = await once(get(`${url}/healthz`, { ca }), 'response');
  return response.resume().statusCode;
}

async function certificateFile() {
  const dir = scratch();
  await selfSigned(dir, ['127.0.0.1']);
  return join(dir, 'lan.pem');
}

test("serves with the operator's files", async () => {
  const pem = await certificateFile();
  expect(await statusOf(await testServer({ tlsCert: pem, tlsKey: pem }), readFileSync(pem))).toBe(200);
});

test('serves with a self-signed certificate, whose key only its owner can read', async () => {
  const data = scratch();
  // --lan itself would listen beyond loopback.
  const server = await startServer({
    ...readConfig({ port: 0, data, echo: false }),
    tls: { kind: 'self-signed' },
  });
  onTestFinished(() => server.app.close());
  expect(await statusOf(server, readFileSync(join(data, 'lan.pem')))).toBe(200);
  expect(statSync(join(data, 'lan.pem')).mode & 0o077).toBe(0);
});

const pemOf = (type, options) =>
  generateKeyPairSync(type, options).privateKey.export({ type: 'pkcs8', format: 'pem' });

test.each([
  ['not PEM', 'hello'],
  ['empty', ''],
  ["another certificate's", pemOf('ec', { namedCurve: 'P-256' })],
  ['of another kind', pemOf('ed25519')],
])('refuses a key file that is %s', async (_what, content) => {
  const tlsKey = join(scratch(), 'key.pem');
  writeFileSync(tlsKey, content);
  const config = readConfig({ tlsCert: await certificateFile(), tlsKey });
  await expect(loadCertificate(config).then(() => 'accepted')).rejects.toThrow(
    '--tls-cert and --tls-key are not',
  );
});

test('a self-signed certificate is kept until it lacks a name or nears its end', async () => {
  const dir = scratch();
  const serial = async (...hosts) => new X509Certificate((await selfSigned(dir, hosts)).cert).fingerprint256;
  const first = await serial('127.0.0.1');
  expect(await serial('127.0.0.1')).toBe(first);
  const second = await serial('127.0.0.1', 'localhost');
  expect(second).not.toBe(first);
  vi.setSystemTime(Date.now() + 340 * 86_400_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(await serial('127.0.0.1', 'localhost')).not.toBe(second);
});

test('a renewed certificate is served without a restart, and a broken one is not', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const [pem, renewed] = [await certificateFile(), readFileSync(await certificateFile())];
  const first = readFileSync(pem);
  const server = await testServer({ tlsCert: pem, tlsKey: pem });
  const complained = vi.spyOn(server.app.log, 'error').mockImplementation(() => undefined);
  const open = async (ca) => {
    const socket = connect({ host: '127.0.0.1', port: new URL(server.url).port, ca });
    onTestFinished(() => void socket.destroy());
    return once(socket, 'secureConnect').then(
      () => socket,
      () => undefined,
    );
  };
  const lookUntil = (done) => vi.waitUntil(() => vi.advanceTimersByTime(2000) && done(), { timeout: 30_000 });

  writeFileSync(pem, renewed.subarray(0, 300));
  await lookUntil(() => complained.mock.calls.length > 0);
  expect(complained.mock.calls[0][0].reason).toContain('--tls-cert');
  const earlier = await open(first);
  expect(await open(renewed)).toBeUndefined();

  writeFileSync(pem, renewed);
  await lookUntil(() => open(renewed));
  earlier.write('GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n');
  expect(`${await once(earlier, 'data')}`).toContain('200 OK');
});
