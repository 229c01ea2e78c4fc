/** An object server on loopback, with its real worker. */
import { cpSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { CHUNK_PATH, encodeChunkRequest, MAX_CHUNK_REQUEST_BYTES } from '@sotto/shared/video/chunk-request';
import { openChunk } from '@sotto/shared/video/merkle';
import { slotAt } from '@sotto/shared/video/pyramid';
import { splitRow, xor } from '@sotto/shared/video/shares';
import { expect, onTestFinished, test } from 'vitest';
import { VIDEO_WORKER_PROGRAM } from '../../src/paths.ts';
import { Generations, MAX_OPEN_GENERATIONS } from '../../src/video/generations.ts';
import { MAX_BATCH, PassWorker } from '../../src/video/objects/pass-worker.ts';
import { eventually } from '../cluster/support.ts';
import { run } from '../command.ts';
import { scratch } from '../support.ts';
import { publishNoise, testObjectServer } from './servers.ts';

const bodyOf = (generation, share, more = {}) =>
  encodeChunkRequest({ generation, quality: 0, column: 0, slot: 0, share, ...more });
const post = ({ url }, body) => fetch(url + CHUNK_PATH, { method: 'POST', body });

/** Both shares go to the one server. Gives the start of the title's stream, if its chunk passes the check. */
async function readFirst(server, { generation, catalogue }, row, more = {}) {
  const replies = splitRow(row, catalogue.titles.length).map(async (share) => {
    const response = await post(server, bodyOf(generation, share, more));
    return new Uint8Array(await response.arrayBuffer());
  });
  const place = { root: catalogue.titles[row].parts[0].roots[0], column: 0, columns: catalogue.columns };
  const payload = openChunk(xor(...(await Promise.all(replies))), place);
  return payload && Buffer.from(payload.subarray(0, 1000));
}

test('a copy of the objects alone is served, and a crowd shares its passes', async () => {
  const [library, copy] = [scratch(), scratch()];
  const films = await publishNoise(library, Array(20).fill(1));
  const server = await testObjectServer(copy);
  cpSync(join(library, 'objects'), copy, { recursive: true });
  const slot = slotAt(Date.now()) + 3;
  expect(await Promise.all(films.streams.map((_, row) => readFirst(server, films, row, { slot })))).toEqual(
    films.streams,
  );
  expect(await server.figure('reads_total')).toBe(40);
  expect(await server.figure('passes_total')).toBeLessThan(10);
  await eventually(() => server.figure('open_reads')).toBe(0);
});

test('bad requests are refused with their cause, in a way that an isolated page can read', async () => {
  const library = scratch();
  const { generation } = await publishNoise(library, [1, 2, 3]);
  const server = await testObjectServer(library);
  const [seed, vector] = splitRow(0, 3);
  for (const [body, status, cause] of [
    [undefined, 400, 'expected at least'],
    [Buffer.from('sotto-chunk/2\n'), 400, 'version 2'],
    [bodyOf(generation, seed, { column: 5 }), 400, 'no column 5'],
    [bodyOf(generation, seed, { quality: 1 }), 400, 'no quality 1'],
    [bodyOf(generation, { ...vector, bytes: new Uint8Array(2) }), 400, 'has 2 bytes, expected 1'],
    [bodyOf('0'.repeat(32), seed), 404, 'no such generation'],
    [new Uint8Array(MAX_CHUNK_REQUEST_BYTES + 1), 413, 'too large'],
  ]) {
    const response = await post(server, body);
    expect([response.status, (await response.json()).message]).toEqual([
      status,
      expect.stringContaining(cause),
    ]);
    expect(response.headers.get('access-control-allow-origin')).toBe('*');
    expect(response.headers.get('cross-origin-resource-policy')).toBe('cross-origin');
  }
  expect((await fetch(`${server.url}/keys/${generation}.keys`)).status).toBe(404);
});

test('memory for replies and each address are bounded, and a viewer that leaves frees its room', async () => {
  const library = scratch();
  const { generation } = await publishNoise(library, [1], { chunkBytes: 2 ** 20 });
  const server = await testObjectServer(library, {
    replyMemoryMib: 3,
    maxPerAddress: 2,
    trustedProxies: '127.0.0.1',
  });
  // Each waits some two seconds for its slot.
  const ask = (address) => {
    const sent = request(server.url + CHUNK_PATH, {
      method: 'POST',
      headers: { 'x-forwarded-for': address },
    });
    onTestFinished(() => void sent.destroy());
    sent.on('error', () => {}).end(bodyOf(generation, splitRow(0, 1)[0], { slot: 2 ** 40 }));
    return Object.assign(sent, {
      status: new Promise((resolve) => sent.on('response', (got) => resolve(got.resume().statusCode))),
    });
  };
  const statuses = (addresses) => Promise.all(addresses.map((last) => ask(`192.0.2.${last}`).status));
  expect((await statuses([1, 1, 1])).sort()).toEqual([200, 200, 429]);
  await eventually(() => server.figure('open_reads')).toBe(0);
  expect((await statuses([1, 2, 3, 4])).sort()).toEqual([200, 200, 200, 503]);
  await eventually(() => server.figure('open_reads')).toBe(0);

  const leaver = ask('192.0.2.1');
  await eventually(() => server.figure('open_reads')).toBe(1);
  leaver.destroy();
  await eventually(() => server.figure('open_reads')).toBe(0);
  expect(await server.figure('reads_total')).toBe(5);
});

test('a worker that dies is replaced, and a file that vanishes fails only its own reads', async () => {
  const library = scratch();
  const [old, fresh] = [
    await publishNoise(library, [1, 1]),
    await publishNoise(library, [1], { sequence: 2 }),
  ];
  const server = await testObjectServer(library);
  expect(await readFirst(server, old, 1)).toEqual(old.streams[1]);
  process.kill(server.worker.pid, 'SIGKILL');
  await eventually(() => server.worker.pid).toBeUndefined();
  rmSync(join(library, 'objects', old.generation), { recursive: true });
  expect((await post(server, bodyOf(old.generation, splitRow(0, 2)[0]))).status).toBe(503);
  expect(await readFirst(server, fresh, 0)).toEqual(fresh.streams[0]);
});

test('a library that is missing, cut short or damaged is named at the start', async () => {
  const library = scratch();
  await expect(testObjectServer(join(library, 'nowhere'))).rejects.toThrow('there is no folder');
  const folder = join(library, 'objects', (await publishNoise(library, [1])).generation);
  truncateSync(join(folder, 'low.columns'), 4096);
  await expect(testObjectServer(library)).rejects.toThrow('has 4096 bytes, and should have 12288');
  writeFileSync(join(folder, 'catalogue'), 'x', { flag: 'a' });
  await expect(testObjectServer(library)).rejects.toThrow('is damaged');
});

test('only so many generations stay open', async () => {
  const [library, names, closed] = [scratch(), [], []];
  const generations = new Generations(
    () => join(library, 'objects'),
    async (name) => name,
    (name) => closed.push(name),
  );
  for (let sequence = 0; sequence <= MAX_OPEN_GENERATIONS; sequence++) {
    names.push(await generations.get((await publishNoise(library, [], { sequence })).generation));
    await generations.get(names[0]);
  }
  expect(closed).toEqual([names[1]]);
});

test('the worker refuses what is past its limits, and goes on', async () => {
  const path = join(scratch(), 'column');
  writeFileSync(path, Buffer.alloc(4096, 7));
  const worker = new PassWorker({ executable: VIDEO_WORKER_PROGRAM, threads: 1 });
  onTestFinished(() => worker.close());
  const pass = (more, vectors = [Uint8Array.of(1)]) =>
    worker.pass({ path, rows: 1, chunkBytes: 4096, column: 0, ...more }, vectors);
  await expect(pass({ rows: 16_385 })).rejects.toThrow('rows must be from 1 to 16384');
  await expect(pass({ chunkBytes: 100 })).rejects.toThrow('multiple of 4096');
  await expect(pass({ column: 1 })).rejects.toThrow('too few for column 1');
  await expect(pass({ rows: 9 })).rejects.toThrow('must have 2 bytes, not 1');
  await expect(pass({}, Array(MAX_BATCH + 1).fill(Uint8Array.of(1)))).rejects.toThrow(
    `from 1 to ${MAX_BATCH}`,
  );
  expect((await pass({})).replies).toEqual([[Buffer.alloc(4096, 7)]]);
});

test('the command needs a library, says where it listens, and stops on a signal', async () => {
  expect(await run('video', 'serve').ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--library'),
  });
  const { child, output, ended } = run('video', 'serve', '--library', scratch(), '--port', '0');
  await eventually(() => output.stdout).toContain('Nothing is published');
  expect(await (await fetch(/http\S+/.exec(output.stdout)[0])).text()).toContain('object server');
  child.kill('SIGTERM');
  expect((await ended).code).toBe(0);
});
