/** The download on virtual time, against object servers that are honest, silent or lying. */
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { randomBytes } from '../../src/bytes.ts';
import { readDeployment } from '../../src/deployment.ts';
import { CHUNK_MS } from '../../src/video/catalogue.ts';
import { decodeChunkRequest, encodeChunkRequest } from '../../src/video/chunk-request.ts';
import { REPLY_TIMEOUT_MS, runDownload } from '../../src/video/download.ts';
import { decodeKeyRequest, toggleKey } from '../../src/video/key-read.ts';
import { columnShown, SLOT_MS, tiersOf } from '../../src/video/pyramid.ts';
import { GIVE_UP_MS, MAX_CATCH_UP_SLOTS, PROBE_MS, Schedule } from '../../src/video/schedule.ts';
import { splitRow, vectorOf, xor } from '../../src/video/shares.ts';
import { columnsToPlay, SEGMENT_MS } from '../../src/video/stream.ts';

const PLAN = { generation: 'ab'.repeat(16), quality: 1, rows: 11, columns: 70, chunkBytes: 8, fromColumn: 0 };
const START_MS = 1_800_000_000_123;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const LIBRARY = range(PLAN.rows).map(() => range(PLAN.columns).map(() => randomBytes(PLAN.chunkBytes)));
const isSet = (vector, row) => ((vector[row >> 3] >> (row & 7)) & 1) === 1;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `meddle` may replace a server's reply, or withhold it. */
async function download(
  row,
  { meddle = (_server, reply, _atMs) => reply, onChunk = (..._) => {}, ...plan } = {},
) {
  vi.setSystemTime(START_MS);
  const [trace, chunks, silences] = [[], new Map(), new Set()];
  const host = {
    now: Date.now,
    setTimer(delayMs, fire) {
      const timer = setTimeout(fire, delayMs);
      return () => clearTimeout(timer);
    },
    post(url, body) {
      const { share, ...request } = decodeChunkRequest(body);
      const atMs = Date.now() - START_MS;
      trace.push({ url, atMs, bytes: body.length, ...request });
      const vector = vectorOf(share, PLAN.rows);
      const sum = LIBRARY.filter((_, at) => isSet(vector, at)).reduce(
        (total, chosen) => xor(total, chosen[request.column]),
        new Uint8Array(PLAN.chunkBytes),
      );
      const reply = meddle(url[0], sum, atMs);
      const delayMs = reply ? request.slot * SLOT_MS - Date.now() : REPLY_TIMEOUT_MS;
      return new Promise((resolve) => setTimeout(resolve, delayMs, reply));
    },
  };
  const running = runDownload({ plan: { ...PLAN, ...plan }, row, origins: ['A', 'B'] }, host, {
    chunk(column, chunk) {
      chunks.set(column, chunk);
      onChunk(column, chunk, running);
    },
    progress: ({ silent }) => silences.add(`${silent}`),
  });
  await vi.runAllTimersAsync();
  return { trace, chunks, silences, end: await running.finished };
}

const inOrder = (chunks) => range(PLAN.columns).map((column) => chunks.get(column));

test('the wanted row arrives, with one request to each server in each slot', async () => {
  const { trace, chunks, end } = await download(10);
  expect(inOrder(chunks)).toEqual(LIBRARY[10]);
  expect(end).toMatchObject({ state: 'complete', received: 70, total: 70, resumeColumn: 70 });
  for (const server of 'AB') {
    const slots = trace.filter(({ url }) => url[0] === server).map(({ slot }) => slot - trace[0].slot);
    expect(slots).toEqual(range(PLAN.columns));
  }
});

test('requests are the same for another title, a full disk, and a server that lies', async () => {
  const { trace } = await download(0);
  const fullDisk = () => {
    throw new Error('The disk is full');
  };
  const lie = (server, reply) => (server === 'B' ? randomBytes(reply.length) : reply);
  expect((await download(7)).trace).toEqual(trace);
  expect((await download(7, { onChunk: fullDisk })).trace).toEqual(trace);
  expect((await download(7, { meddle: lie })).trace).toEqual(trace);

  // The comparison catches a client that leaves on a bad chunk.
  const onChunk = (column, chunk, running) => `${chunk}` === `${LIBRARY[7][column]}` || running.stop();
  expect((await download(7, { onChunk })).trace).toEqual(trace);
  expect((await download(7, { onChunk, meddle: lie })).trace).not.toEqual(trace);
});

test('an outage changes no read of the pyramid, and what it lost is fetched alike for every title', async () => {
  const meddle = (server, reply, atMs) => (server === 'A' && atMs > 3000 && atMs < 9000 ? undefined : reply);
  const [calm, one, other] = [
    await download(2),
    await download(2, { meddle }),
    await download(9, { meddle }),
  ];
  expect(one.trace).toEqual(other.trace);
  expect(one.trace).toEqual(expect.arrayContaining(calm.trace));
  expect(one.trace.length - calm.trace.length).toBe(2 * (6000 / SLOT_MS));
  expect(inOrder(one.chunks)).toEqual(LIBRARY[2]);
  expect([...one.silences].sort()).toEqual(['false,false', 'true,false']);
});

test('a server that returns after the padded end is found by probes, and one that never does is given up', async () => {
  const downUntil = (endMs) => (server, reply, atMs) =>
    server === 'B' && atMs > 20_000 && atMs < endMs ? undefined : reply;
  expect(inOrder((await download(4, { meddle: downUntil(200_000) })).chunks)).toEqual(LIBRARY[4]);

  const { end, trace, chunks } = await download(4, { meddle: downUntil(Number.POSITIVE_INFINITY) });
  expect(end).toMatchObject({ state: 'incomplete', silent: [false, true] });
  expect(end.resumeColumn).toBe(inOrder(chunks).indexOf(undefined));
  expect(trace.at(-1).atMs).toBeLessThan(PLAN.columns * SLOT_MS + GIVE_UP_MS);
  expect(trace.length / 2).toBeLessThan(PLAN.columns + GIVE_UP_MS / PROBE_MS);
});

test('a late start fetches the header, and all from its column on', async () => {
  const { chunks, end } = await download(1, { fromColumn: 33 });
  expect([...chunks.keys()].sort((a, b) => a - b)).toEqual([0, ...range(70).slice(33)]);
  expect(end).toMatchObject({ state: 'complete', total: 38, resumeColumn: 70 });
  expect(() => new Schedule(70, 70)).toThrow('from 0 to 69, not 70');
});

/** The reads of a download that starts in a slot, if every reply comes. */
function readsFrom(startSlot, columns, fromColumn = 0, slept = (_slot) => false) {
  const schedule = new Schedule(columns, fromColumn);
  const reads = [];
  for (let slot = startSlot; schedule.progress.state === 'running'; slot++) {
    for (const read of slept(slot) ? [] : schedule.due(slot * SLOT_MS)) {
      reads.push(read);
      schedule.settle(read, [true, true]);
    }
  }
  return reads;
}

test.each([0, 2, 1234])('from column %i, whenever it starts, a film plays on with time to spare', (from) => {
  for (const start of [0, 1, 77, 1021, 4095]) {
    const arrivalMs = new Map(
      readsFrom(start, 5402, from).map(({ column, slot }) => [column, slot * SLOT_MS]),
    );
    const inHandMs = [];
    for (let column = from; column < 5402; column++) {
      inHandMs.push(Math.max(inHandMs.at(-1) ?? 0, arrivalMs.get(column)));
    }
    const playsMs = inHandMs[columnsToPlay(0) - 1];
    let spareMs = Number.POSITIVE_INFINITY;
    for (let ms = SEGMENT_MS; columnsToPlay(ms) <= inHandMs.length; ms += SEGMENT_MS) {
      spareMs = Math.min(spareMs, playsMs + ms - inHandMs[columnsToPlay(ms) - 1]);
    }
    expect(spareMs).toBeGreaterThanOrEqual(CHUNK_MS);
  }
});

test('tiers double, and viewers who start at any time share one pass for each', () => {
  const tiers = tiersOf(5402);
  expect(tiers.map(({ length }) => length)).toEqual([
    ...Array(8).fill(1),
    ...range(11).map((k) => 2 << k),
    1300,
  ]);
  for (const start of [3, 500, 2222]) {
    const strays = readsFrom(start, 5402).filter(
      (read) => !tiers.some((tier) => columnShown(tier, read.slot) === read.column),
    );
    expect(strays).toEqual([]);
  }
});

test('a late timer changes nothing, and a long sleep loses no column and makes no burst', () => {
  const asleep = (slots) => (slot) => slot >= 50 && slot < 50 + slots;
  expect(readsFrom(0, 200, 0, asleep(MAX_CATCH_UP_SLOTS))).toEqual(readsFrom(0, 200));
  const reads = readsFrom(0, 200, 0, asleep(1001));
  expect(reads.map(({ column }) => column).sort((a, b) => a - b)).toEqual(range(200));
  expect(reads.filter(({ slot }) => slot > 50 && slot <= 1051)).toEqual([]);
});

/** How far the share of ones strays from a half, in standard deviations, at the worst row or pair of neighbours. */
function worstBias(vectors) {
  const bits = range(PLAN.rows).flatMap((row) => [
    (vector) => isSet(vector, row),
    (vector) => isSet(vector, row) !== isSet(vector, row + 1),
  ]);
  const bias = (bit) => Math.abs(2 * vectors.filter(bit).length - vectors.length) / Math.sqrt(vectors.length);
  return Math.max(...bits.map(bias));
}

test('each share alone is uniform, and the two differ only at the row', () => {
  const pairs = range(4000).map(() => splitRow(9, PLAN.rows).map((share) => vectorOf(share, PLAN.rows)));
  expect(new Set(pairs.map(([one, other]) => bytesToHex(xor(one, other))))).toEqual(new Set(['0002']));
  // Chance passes 6.5 in under one run of 100 million.
  for (const side of [0, 1]) expect(worstBias(pairs.map((pair) => pair[side]))).toBeLessThan(6.5);
  // The measure catches shares that set the row's bit, even in only a quarter of the reads, instead of flipping it.
  const leaky = pairs.map(([[low, high]], index) => Uint8Array.of(low, index % 4 === 0 ? high | 2 : high));
  expect(worstBias(leaky)).toBeGreaterThan(6.5);
  expect(() => splitRow(11, 11)).toThrow(/from 0 to 10$/);
});

const ascii = (text) => Buffer.from(text).toString('hex');

test('version 1 of the chunk request opens, and its seed stands for the same bits', () => {
  const hex = `${ascii('sotto-chunk/1\n')}${'ab'.repeat(16)}01010200000000abcd00${'00'.repeat(32)}`;
  const request = decodeChunkRequest(hexToBytes(hex));
  expect(request).toMatchObject({ generation: PLAN.generation, quality: 1, column: 258, slot: 0xabcd });
  // RFC 8439, appendix A.1.
  expect(bytesToHex(vectorOf(request.share, 60))).toBe('76b8e0ada0f13d90');
  expect(bytesToHex(encodeChunkRequest(request))).toBe(hex);
  expect(() => decodeChunkRequest(hexToBytes(hex.replace(ascii('/1'), ascii('/2'))))).toThrow(
    'has version 2',
  );
  expect(() => decodeChunkRequest(hexToBytes(`${hex}00`))).toThrow('expected');
});

test('version 1 of the key request opens, and its pad stays the same', () => {
  const request = decodeKeyRequest(
    hexToBytes(`${ascii('sotto-key/1\n')}${'ab'.repeat(16)}${'07'.repeat(32)}0102`),
  );
  expect(request).toEqual({
    generation: PLAN.generation,
    blinded: new Uint8Array(32).fill(7),
    query: Uint8Array.of(1, 2),
  });
  expect(bytesToHex(toggleKey(new Uint8Array(16), new Uint8Array(64), PLAN.generation))).toBe(
    '6af04cdbe7ecbc8c8701acbe6d2f21a2',
  );
});

test('a deployment names two origins, and two on one host count as one operator', () => {
  const read = (origins, version = 1) =>
    readDeployment({ version, objectServers: { origins, oneOperator: false } });
  const apart = ['https://a.example', 'https://b.example:8443'];
  expect(read(apart)).toEqual({ objectServers: { origins: apart, oneOperator: false } });
  expect(read(['https://a.example', 'https://a.example:8443']).objectServers.oneOperator).toBe(true);
  expect(readDeployment({ version: 1 })).toEqual({});
  expect(() => read(apart, 2)).toThrow('version 1');
  for (const bad of [[apart[0]], [...apart, apart[0]], [apart[0], 'https://b.example; script-src *'], 'ab']) {
    expect(() => read(bad)).toThrow('two object servers');
  }
});
