/** Credentials and TLS, against the real NATS server. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { generate } from 'selfsigned';
import { expect, test } from 'vitest';
import { scratch } from '../support.ts';
import { notebook, testNats } from './support.ts';

function fileOf(text) {
  const path = join(scratch(), 'file');
  writeFileSync(path, text);
  return path;
}

async function expectToWork(nats, settings) {
  const node = await notebook(nats, settings);
  await node.write('hello');
  expect(node.notes().at(-1)).toBe('hello');
  await node.close();
}

/** What `nsc` would issue. */
function jwt(issuer, subject, nats) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const claims = {
    iat: 1,
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    nats: { ...nats, version: 2 },
  };
  const signed = `${encode({ typ: 'JWT', alg: 'ed25519-nkey' })}.${encode(claims)}`;
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

const UNLIMITED = { subs: -1, data: -1, payload: -1 };
/** The permissions that docs/cluster.md gives. */
const PERMISSIONS = {
  pub: { allow: ['sotto.>', '$KV.sotto.>', '$KV.sotto-leases.>', '$O.sotto-snapshots.>', '$JS.>'] },
  sub: { allow: ['sotto.>', '_INBOX.>'] },
};

function credsOf(account) {
  const user = nkeys.createUser();
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n\n`;
  const token = jwt(account, user, { type: 'user', ...UNLIMITED, ...PERMISSIONS });
  return fileOf(block('NATS USER JWT', token) + block('USER NKEY SEED', Buffer.from(user.getSeed())));
}

test('a credentials file with the documented permissions lets a node in', async () => {
  const [operator, system, account] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createAccount()];
  const limits = { ...UNLIMITED, conn: -1, mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const nats = await testNats(`
    operator: ${jwt(operator, operator, { type: 'operator' })}
    system_account: ${system.getPublicKey()}
    resolver: MEMORY
    resolver_preload {
      ${system.getPublicKey()}: ${jwt(operator, system, { type: 'account' })}
      ${account.getPublicKey()}: ${jwt(operator, account, { type: 'account', limits })}
    }`);
  await expectToWork(nats, { natsCreds: credsOf(account) });
  await expectToWork(nats, { natsCreds: credsOf(account) });
  expect(nats.log.filter((line) => line.includes('Violation'))).toEqual([]);

  const refused = "refused this node's credentials";
  await expect(notebook(nats)).rejects.toThrow(refused);
  await expect(notebook(nats, { natsCreds: credsOf(nkeys.createAccount()) })).rejects.toThrow(refused);
  await expect(notebook(nats, { natsCreds: fileOf('words') })).rejects.toThrow(
    'is neither a NATS credentials',
  );
});

test('so do a seed and a password, which no error repeats', async () => {
  const user = nkeys.createUser();
  const users = `{ nkey: ${user.getPublicKey()} }, { user: sotto, password: "p@ss" }`;
  const nats = await testNats(`authorization { users [${users}] }`);
  const withPassword = (password) => ({ url: nats.url.replace('//', `//sotto:${password}@`) });
  await expectToWork(nats, { natsCreds: fileOf(`${Buffer.from(user.getSeed())}\n`) });
  await expectToWork(withPassword('p%40ss'));
  const { message } = await notebook(withPassword('guess')).catch((error) => error);
  expect(message).toMatch("refused this node's credentials");
  expect(message).not.toMatch('guess');
  await expect(notebook(withPassword('100%'))).rejects.toThrow(/^the user or password in --nats .* as %25$/);
});

async function certificate(name, ca, altNames = [{ type: 7, ip: '127.0.0.1' }]) {
  const extensions = ca ? [{ name: 'subjectAltName', altNames }] : [{ name: 'basicConstraints', cA: true }];
  const options = { keyType: 'ec', algorithm: 'sha256', extensions, ...(ca && { ca }) };
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], options);
  return { cert, key, certPath: fileOf(cert), keyPath: fileOf(key) };
}

const tlsOf = ({ certPath, keyPath }, ca) =>
  `tls { cert_file: "${certPath}", key_file: "${keyPath}", ca_file: "${ca.certPath}", verify: true }`;

test('with TLS, each side checks the other, and a node never falls back to plain text', async () => {
  const [ca, stranger] = [await certificate('ours'), await certificate('theirs')];
  const node = await certificate('node', ca);
  const nats = await testNats(tlsOf(await certificate('nats', ca), ca));
  const settings = { natsCa: ca.certPath, natsCert: node.certPath, natsKey: node.keyPath };
  await expectToWork(nats, settings);

  await expect(notebook(nats, { ...settings, natsCa: stranger.certPath })).rejects.toThrow('TLS failed');
  await expect(notebook(nats, { natsCa: ca.certPath })).rejects.toThrow("can't connect to NATS");
  const misnamed = await certificate('nats', ca, [{ type: 2, value: 'localhost' }]);
  await expect(notebook(await testNats(tlsOf(misnamed, ca)), settings)).rejects.toThrow('TLS failed');
  const plain = await testNats();
  await expect(notebook({ url: plain.url.replace('nats:', 'tls:') })).rejects.toThrow('does not offer TLS');
});
