/** The key server, with real PIR. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ristretto255_oprf } from '@noble/curves/ed25519.js';
import { DAY_MS, dayOf } from '@sotto/shared/contacts/chain';
import { PIR_SCHEMES } from '@sotto/shared/pir';
import { readSizes } from '@sotto/shared/reads/layout';
import { PrivateRead } from '@sotto/shared/reads/private-read';
import { generationOf, MAX_ROWS } from '@sotto/shared/video/catalogue';
import {
  CATALOGUE_PATH,
  encodeKeyRequest,
  KEY_PATH,
  KeyRead,
  keyTableShape,
  oprfInput,
  TERMS_PATH,
  toggleKey,
} from '@sotto/shared/video/key-read';
import { keysPath } from '@sotto/shared/video/layout';
import { loadPir } from '@sotto/wasm';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/storage/database.ts';
import {
  CATALOGUES_PER_MINUTE,
  KEY_READS_PER_MINUTE,
  MAX_KEY_REQUEST_BYTES,
} from '../../src/video/keys/routes.ts';
import { Viewers } from '../../src/video/keys/viewers.ts';
import { eventually, testNats } from '../cluster/support.ts';
import { run } from '../command.ts';
import { scratch, testServer } from '../support.ts';
import { publishNoise, testAccount } from './servers.ts';

const pir = await loadPir();

const serverOf = (dir, settings = {}) =>
  testServer({ library: dir, udp: false, threads: 1, logLevel: 'silent', ...settings });

const get = ({ app }, account, url, headers = {}) =>
  app.inject({ url, headers: { authorization: `Bearer ${account.ticket()}`, ...headers } });
const post = ({ app }, ticket, body, more = {}) =>
  app.inject({
    method: 'POST',
    url: KEY_PATH,
    headers: { authorization: `Bearer ${ticket}`, 'content-type': 'application/octet-stream' },
    body: Buffer.from(body),
    ...more,
  });

/** The key, or else the status. */
async function readKey(server, account, films, title) {
  const read = new KeyRead(pir, { scheme: server.services.config.profile.scheme, ...films, title });
  const response = await post(server, account.ticket(), read.request);
  const outcome = response.statusCode === 200 ? read.open(response.rawPayload) : response.statusCode;
  read.dispose();
  return outcome;
}

test.each(PIR_SCHEMES)('%s gives the chosen key, of each generation that is still kept', async (scheme) => {
  const dir = scratch();
  const server = await serverOf(dir, { pir: scheme });
  const account = testAccount(server);
  expect((await get(server, account, TERMS_PATH)).json()).toMatchObject({
    version: 1,
    scheme,
    generation: null,
  });
  expect((await get(server, account, CATALOGUE_PATH)).statusCode).toBe(404);

  const old = await publishNoise(dir, [1, 1, 1]);
  const { headers } = await get(server, account, CATALOGUE_PATH);
  const again = () => get(server, account, CATALOGUE_PATH, { 'if-none-match': headers.etag });
  expect((await again()).statusCode).toBe(304);
  const fresh = await publishNoise(dir, [1, 2], { sequence: 2 });
  expect(generationOf((await again()).rawPayload)).toBe(fresh.generation);
  expect(await readKey(server, account, fresh, 1)).toEqual(fresh.keys[1]);
  expect(await readKey(server, account, old, 2)).toEqual(old.keys[2]);
  rmSync(join(dir, keysPath(old.generation)));
  expect(await readKey(server, account, old, 2)).toBe(410);
  expect((await get(server, account, TERMS_PATH)).json()).toMatchObject({
    keyReadsPerDay: 30,
    keyReadsLeft: 28,
  });
  expect(readSizes(keyTableShape(scheme, MAX_ROWS)).queryBytes + 100).toBeLessThan(MAX_KEY_REQUEST_BYTES);
});

test('a reader that has every record of the table can still open only one key a read', async () => {
  const dir = scratch();
  const { generation, catalogue, keys } = await publishNoise(dir, Array(8).fill(1));
  const server = await serverOf(dir);
  const account = testAccount(server);
  const { oprf } = ristretto255_oprf;
  const inputs = catalogue.titles.map(({ id }) => oprfInput(id));
  const shape = keyTableShape('matrix', keys.length);
  const { blind, blinded } = oprf.blind(inputs[3]);

  // Sending one blinded id again teaches nothing new, so this is what the best crafted query could get from one read.
  const answers = [];
  for (const title of keys.keys()) {
    const read = new PrivateRead(pir, shape, [title]);
    const { rawPayload } = await post(
      server,
      account.ticket(),
      encodeKeyRequest({ generation, blinded, query: read.query }),
    );
    answers.push({
      evaluated: rawPayload.subarray(0, 32),
      record: read.decode(rawPayload.subarray(32)).get(title),
    });
    read.dispose();
  }
  const isKey = (bytes) => keys.some((key) => Buffer.from(key).equals(bytes));
  expect(answers.filter(({ record }) => isKey(record))).toEqual([]);
  const outputs = inputs.map((input) => oprf.finalize(input, blind, answers[0].evaluated));
  const opened = answers.flatMap(({ record }) =>
    outputs.map((output) => toggleKey(record, output, generation)),
  );
  expect(opened.filter(isKey)).toEqual([keys[3]]);
});

test('bad requests name their cause and cost no quota, and an address has a rate', async () => {
  const dir = scratch();
  const films = await publishNoise(dir, [1, 1]);
  const server = await serverOf(dir);
  const account = testAccount(server);
  const { request } = new KeyRead(pir, { scheme: 'matrix', ...films, title: 0 });
  for (const [ticket, body, status, cause] of [
    [account.ticket('mail'), request, 401, 'ticket'],
    [account.ticket(), request.subarray(0, -1), 400, 'the query has'],
    [account.ticket(), request.slice().fill(255, 28, 60), 400, 'no point of the group'],
    [account.ticket(), Buffer.from('sotto-key/9\n'), 400, 'version 9'],
    [account.ticket(), new Uint8Array(MAX_KEY_REQUEST_BYTES + 1), 413, 'too large'],
  ]) {
    const response = await post(server, ticket, body);
    expect([response.statusCode, response.json().message]).toEqual([status, expect.stringContaining(cause)]);
  }
  for (const url of [TERMS_PATH, CATALOGUE_PATH]) expect((await server.app.inject(url)).statusCode).toBe(401);
  expect((await get(server, account, TERMS_PATH)).json().keyReadsLeft).toBe(30);

  const fromAfar = async () => (await post(server, '', [0], { remoteAddress: '192.0.2.1' })).statusCode;
  for (let read = 0; read < KEY_READS_PER_MINUTE; read++) expect(await fromAfar()).toBe(401);
  expect(await fromAfar()).toBe(429);
  const list = async () =>
    (await server.app.inject({ url: CATALOGUE_PATH, remoteAddress: '192.0.2.1' })).statusCode;
  for (let read = 0; read < CATALOGUES_PER_MINUTE; read++) expect(await list()).toBe(401);
  expect(await list()).toBe(429);
});

test('the operator entitles and revokes, whether or not the server runs, and the quota outlasts it', async () => {
  const [dir, data] = [scratch(), scratch()];
  const films = await publishNoise(dir, [1]);
  const first = await serverOf(dir, { data, viewers: 'entitled', keyReadsPerDay: 1 });
  const [ann, bob] = [testAccount(first), testAccount(first)];
  const command = async (...args) => (await run('video', ...args, '--data', data).ended).stdout;
  expect(await readKey(first, ann, films, 0)).toBe(403);
  expect(await command('entitle', ann.hex.slice(0, 8))).toContain(`Entitled ${ann.hex}`);
  expect(await readKey(first, ann, films, 0)).toEqual(films.keys[0]);
  await first.app.close();

  await command('revoke', bob.hex);
  const second = await serverOf(dir, { data, keyReadsPerDay: 1 });
  expect([await readKey(second, ann, films, 0), await readKey(second, bob, films, 0)]).toEqual([429, 403]);
  expect(JSON.parse(await command('viewers', '--json'))).toEqual(
    expect.arrayContaining([
      { key: ann.hex, access: 'entitled', readsToday: 1 },
      { key: bob.hex, access: 'revoked', readsToday: 0 },
    ]),
  );

  const { accounts, viewers } = second.services;
  for (const { publicKey } of [bob, ann]) await accounts.remove(publicKey);
  await eventually(() => viewers.decisionOn(ann.publicKey)).toBeUndefined();
  expect([viewers.decisionOn(bob.publicKey), viewers.readsOn(dayOf(Date.now()), ann.publicKey)]).toEqual([
    false,
    1,
  ]);
});

test('each day has its own count, and old counts are dropped', async () => {
  const database = openDatabase(scratch());
  const [viewers, key] = [new Viewers(database), new Uint8Array(32)];
  const outcomes = [];
  for (const day of [7, 7, 7, 8, 9]) outcomes.push(await viewers.spend(key, day, 2));
  expect(outcomes).toEqual([true, true, false, true, true]);
  expect([7, 8, 9].map((day) => viewers.readsOn(day, key))).toEqual([0, 1, 1]);
  database.close();
});

test('reads that race on two nodes of a cluster get no more keys than the quota', async () => {
  const [dir, nats] = [scratch(), await testNats()];
  const films = await publishNoise(dir, [1, 1]);
  const settings = { nats: [nats.url], keyReadsPerDay: 3 };
  const nodes = [await serverOf(dir, settings), await serverOf(dir, settings)];
  const account = testAccount(...nodes);
  const outcomes = await Promise.all(
    [0, 1, 0, 1, 0, 1].map((node) => readKey(nodes[node], account, films, 1)),
  );
  expect(outcomes.filter((outcome) => outcome !== 429)).toEqual(Array(3).fill(films.keys[1]));
  const { headers } = await post(nodes[0], account.ticket(), [0]);
  expect(Number(headers['retry-after'])).toBeLessThanOrEqual(DAY_MS / 1000);
});
