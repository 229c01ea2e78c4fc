/** What the coordinator and the two object servers see of viewers who watch at once. All three are real. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { CHUNK_PATH, decodeChunkRequest } from '@sotto/shared/video/chunk-request';
import { loadPir } from '@sotto/wasm';
import { expect, onTestFinished, test } from 'vitest';
import { scratch, testServer } from '../../../coordinator/test/support.ts';
import { publishNoise, testAccount, testObjectServer } from '../../../coordinator/test/video/servers.ts';
import { downloadHost } from '../../../web-client/src/video/network/download-host.ts';
import { KeyServer } from '../../../web-client/src/video/network/key-server.ts';
import { watchFilm } from '../../support/film-viewer.ts';

const pir = await loadPir();

/** Stands before a server for one viewer, and notes all but the random parts. `meddle` may change a reply. */
async function wiretap(target, meddle = (reply) => reply) {
  const [seen, shares] = [[], []];
  const tap = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request);
    const { share, ...asked } = url.startsWith(CHUNK_PATH) ? decodeChunkRequest(body) : {};
    if (share) shares.push(Buffer.from(share.bytes).toString('hex'));
    const { host: _, authorization = '', ...rest } = headers;
    const entry = {
      method,
      url,
      headers: rest,
      ticketBytes: authorization.length,
      bytes: body.length,
      ...asked,
    };
    seen.push(entry);
    const answer = await fetch(target + url, {
      method,
      headers: { authorization, 'content-type': 'application/octet-stream' },
      ...(method === 'POST' && { body }),
    });
    const reply = Buffer.from(await answer.arrayBuffer());
    entry.replyBytes = reply.length;
    response.writeHead(answer.status).end(meddle(reply, url));
  });
  await once(tap.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => tap.close().closeAllConnections());
  // Two requests that leave together may arrive in either order.
  const trace = () => seen.toSorted((a, b) => (a.slot ?? 0) - (b.slot ?? 0));
  return { url: `http://127.0.0.1:${tap.address().port}`, trace, shares };
}

/** The real network, with a clock on which no timer is late, so that a busy machine can't shift a viewer's slots. */
function punctualHost(startMs) {
  const host = downloadHost(0);
  let nowMs = startMs;
  const setTimer = (delayMs, fire) =>
    host.setTimer(delayMs, () => {
      nowMs += delayMs;
      fire();
    });
  return { ...host, now: () => nowMs, setTimer };
}

test('each server sees the same of a short and a long title, of lies, and across a publication', async () => {
  const library = scratch();
  const films = await publishNoise(library, [2, 12, 5]);
  const coordinator = await testServer({ library, udp: false, threads: 1 });
  const servers = [coordinator, await testObjectServer(library), await testObjectServer(library)];

  async function seat(title, meddlers = []) {
    const taps = await Promise.all(servers.map(({ url }, index) => wiretap(url, meddlers[index])));
    const keyServer = new KeyServer(testAccount(coordinator).ticket, taps[0].url);
    const [{ scheme }, published] = [await keyServer.terms(), await keyServer.catalogue()];
    const key = await keyServer.key(pir, { scheme, ...published, title });
    const choice = { origins: [taps[1].url, taps[2].url], ...published, title, quality: 0 };
    const payloads = [];
    const stream = () => Buffer.concat(payloads).subarray(0, films.streams[title].length);
    const watch = (startMs, onChunk = (..._) => {}) => {
      const download = watchFilm(
        choice,
        (column, payload) => {
          payloads[column] = payload;
          onChunk(payload, download);
        },
        punctualHost(startMs),
      );
      return download.finished;
    };
    return { key, watch, payloads, stream, taps, traces: () => taps.map((tap) => tap.trace()) };
  }

  const garble = (reply) => randomBytes(reply.length);
  const garbleKey = (reply, url) => (url.endsWith('/key') ? garble(reply) : reply);
  const [short, long, cheated, leaky] = [
    await seat(0),
    await seat(1),
    await seat(2, [garbleKey, undefined, garble]),
    await seat(0),
  ];
  const stopAtPadding = (payload, download) => payload.some(Boolean) || download.stop();
  const startMs = Date.now();
  const finished = Promise.all([
    short.watch(startMs),
    long.watch(startMs),
    cheated.watch(startMs),
    leaky.watch(startMs, stopAtPadding),
  ]);

  await expect.poll(() => long.payloads.length, { timeout: 60_000 }).toBeGreaterThan(2);
  const next = await publishNoise(library, [1, 1], { sequence: 2 });
  const newcomer = await seat(1);
  await Promise.all([finished, newcomer.watch(Date.now())]);

  expect([short.key, long.key, newcomer.key]).toEqual([films.keys[0], films.keys[1], next.keys[1]]);
  expect([short.stream(), long.stream()]).toEqual(films.streams.slice(0, 2));
  expect(Buffer.concat(newcomer.payloads).subarray(0, 1000)).toEqual(next.streams[1]);
  expect(cheated.key).not.toEqual(films.keys[2]);
  expect(cheated.payloads).toEqual(Array(14).fill(undefined));

  expect(short.traces().map((trace) => trace.length)).toEqual([3, 14, 14]);
  expect(long.traces()).toEqual(short.traces());
  expect(cheated.traces()).toEqual(short.traces());
  expect(leaky.traces()[1]).not.toEqual(short.traces()[1]);
  expect(new Set([...short.taps[1].shares, ...long.taps[1].shares]).size).toBe(28);
});
