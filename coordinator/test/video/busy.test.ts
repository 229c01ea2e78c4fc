/** The key server and an object server, when their workers are stuck. */

import { CHUNK_PATH, encodeChunkRequest } from '@sotto/shared/video/chunk-request';
import { REPLY_TIMEOUT_MS } from '@sotto/shared/video/download';
import { encodeKeyRequest, KEY_PATH } from '@sotto/shared/video/key-read';
import { splitRow } from '@sotto/shared/video/shares';
import { expect, onTestFinished, test, vi } from 'vitest';
import { KeyTables } from '../../src/video/keys/key-tables.ts';
import { MAX_OPEN_KEY_READS } from '../../src/video/keys/routes.ts';
import { scratch, testServer } from '../support.ts';
import { publishNoise, testAccount, testObjectServer } from './servers.ts';

test('only so many reads of keys are in progress, and their room comes back', async () => {
  const server = await testServer({ library: scratch(), udp: false, logLevel: 'silent' });
  const stuck = [];
  const answer = vi
    .spyOn(KeyTables.prototype, 'answer')
    .mockImplementation(() => new Promise((resolve) => stuck.push(resolve)));
  onTestFinished(() => answer.mockRestore());
  const headers = {
    authorization: `Bearer ${testAccount(server).ticket()}`,
    'content-type': 'application/octet-stream',
  };
  const request = { generation: '00'.repeat(16), blinded: new Uint8Array(32), query: new Uint8Array() };
  const body = Buffer.from(encodeKeyRequest(request));
  const read = async () =>
    (await server.app.inject({ method: 'POST', url: KEY_PATH, headers, body })).statusCode;

  const open = Array.from({ length: MAX_OPEN_KEY_READS }, read);
  await expect.poll(() => stuck.length, { timeout: 60_000 }).toBe(MAX_OPEN_KEY_READS);
  expect([await read(), stuck.length]).toEqual([503, MAX_OPEN_KEY_READS]);
  for (const resolve of stuck) resolve(undefined);
  await Promise.all(open);
  answer.mockResolvedValue(undefined);
  expect(await read()).toBe(410);
});

test('a read of a chunk that is never answered loses its connection, and frees its room', async () => {
  const library = scratch();
  const { generation } = await publishNoise(library, [1]);
  const { url, worker, figure } = await testObjectServer(library);
  vi.spyOn(worker, 'pass').mockReturnValue(new Promise(() => undefined));
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const body = encodeChunkRequest({ generation, quality: 0, column: 0, slot: 0, share: splitRow(0, 1)[0] });
  const outcome = fetch(url + CHUNK_PATH, { method: 'POST', body }).catch(() => 'cut off');
  await expect.poll(() => figure('open_reads'), { timeout: 60_000 }).toBe(1);
  timers.mock.calls.findLast(([, ms]) => ms === REPLY_TIMEOUT_MS)[0]();
  expect(await outcome).toBe('cut off');
  await expect.poll(() => figure('open_reads')).toBe(0);
});
