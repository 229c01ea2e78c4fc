/** Our largest uses of NATS, on a real server that is set to the least that a node accepts. */
import { randomBytes } from 'node:crypto';
import { millis } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { MAX_KIND_BYTES } from '../../src/cluster/batch.ts';
import { Leases } from '../../src/cluster/leases.ts';
import { MAX_PAYLOAD_BYTES } from '../../src/cluster/link.ts';
import { OUTBOX_LIMITS } from '../../src/cluster/outbox.ts';
import { decodePiece, encodePieces } from '../../src/cluster/pieces.ts';
import { Sessions } from '../../src/cluster/sessions.ts';
import { BUCKETS, journalInfo, LEASE_MS, REQUEST_TIMEOUT_MS } from '../../src/cluster/stores.ts';
import { MESSAGES_IN_FLIGHT } from '../../src/cluster/stream-journal.ts';
import { MAX_CHANGE_BYTES } from '../../src/storage/journal.ts';
import { eventually, notebook, testNats, testStores, testWire } from './support.ts';

const tightNats = () => testNats(`max_payload: ${MAX_PAYLOAD_BYTES}`);
const complaints = (nats) => nats.log.filter((line) => /\[(ERR|WRN)\]|Slow Consumer/.test(line));

test("our bounds lie within a server's defaults", async () => {
  const nats = await testNats('http: "127.0.0.1:-1"');
  const stores = await testStores(nats);
  const address = /http monitor on (\S+)/.exec(nats.log.join('\n'))[1];
  const defaults = await (await fetch(`http://${address}/varz`)).json();
  expect(MAX_PAYLOAD_BYTES).toBeLessThanOrEqual(defaults.max_payload);
  expect(MESSAGES_IN_FLIGHT * MAX_PAYLOAD_BYTES).toBeLessThan(defaults.max_pending / 2);
  const { config } = await journalInfo(stores);
  expect(OUTBOX_LIMITS.patienceMs + 2 * REQUEST_TIMEOUT_MS).toBeLessThan(millis(config.duplicate_window));
  expect((await stores.leases.status()).ttl).toBe(LEASE_MS);
});

test("a tick of 32,768 clients' rows crosses whole", async () => {
  const nats = await tightNats();
  const [{ link: from }, { link: to }] = [await testStores(nats), await testStores(nats)];
  const table = randomBytes(32_768 * 256);
  const arrived = Buffer.alloc(table.length);
  const lasts = [];
  to.subscribe('sotto.rows.*', (_node, bytes) => {
    const piece = decodePiece(bytes, 256);
    piece.forEach((place, mailbox) => void arrived.set(mailbox, place * 256));
    lasts.push(piece.last);
  });
  await to.connection.flush();

  const entries = Array.from({ length: 32_768 }, (_, at) => [at, table.subarray(at * 256, (at + 1) * 256)]);
  const pieces = encodePieces({ kind: 'mailboxes', at: 1, waiting: 0 }, 256, entries);
  for (const piece of pieces) from.publish(`sotto.rows.${from.id}`, piece);
  await eventually(() => lasts.indexOf(true)).toBe(pieces.length - 1);
  expect(arrived.equals(table)).toBe(true);
  expect(complaints(nats)).toEqual([]);
});

test('the longest change fits, and a node can catch up on more than a reader may fall behind', async () => {
  const nats = await tightNats();
  const node = await notebook(nats);
  const longest = node.cluster.journal.register('k'.repeat(MAX_KIND_BYTES), (change) => change.length);
  await expect(longest(new Uint8Array(MAX_CHANGE_BYTES + 1))).rejects.toThrow(
    `the most is ${MAX_CHANGE_BYTES}`,
  );
  expect(await longest(new Uint8Array(MAX_CHANGE_BYTES))).toBe(MAX_CHANGE_BYTES);

  const busy = await tightNats();
  const writer = await notebook(busy);
  for (let index = 0; index < 150; index++) await writer.write(`${index}`, MAX_CHANGE_BYTES);
  expect((await notebook(busy)).notes()).toEqual(writer.notes());
  expect([...complaints(nats), ...complaints(busy)]).toEqual([]);
});

test('two nodes that were apart settle the claims of 20,000 accounts', async () => {
  const nats = await tightNats();
  const wire = await testWire(nats);
  const keys = Array.from({ length: 20_000 }, () => randomBytes(32));
  const host = ({ link }) => {
    const codes = [];
    const service = new Sessions(link, 'calls').wrap({ join: (peer) => peer.supersede() ?? {} }, () => true);
    for (const accountKey of keys)
      service.join({ accountKey, supersede() {}, close: (code) => codes.push(code) });
    return codes;
  };
  const [first, second] = [await testStores(nats), await testStores(wire)];
  wire.cut();
  const older = host(first);
  await first.link.connection.flush();
  const doneMs = Date.now();
  await eventually(Date.now).toBeGreaterThan(doneMs);
  const newer = host(second);
  wire.mend();
  await eventually(() => older.length).toBe(keys.length);
  expect([new Set(older), newer, complaints(nats)]).toEqual([new Set([4004]), [], []]);
});

test('nodes never lease more rows than there are, and take over those that are released or expire', async () => {
  const nats = await testNats();
  const stores = await Promise.all([testStores(nats), testStores(nats), testStores(nats)]);
  const [a, b, c] = stores.map((own) => new Leases(own, 1001));
  const renewed = async (...nodes) => {
    await Promise.all(nodes.map((node) => node.renew()));
    return nodes.reduce((rows, node) => rows + node.rows, 0);
  };
  for (const node of [a, b, c]) node.want(500);
  expect(await renewed(a, b, c)).toBe(1001);
  expect(a.limit).toBe(a.rows);

  c.want(0);
  await c.releaseAll();
  for (const node of [a, b]) node.want(600);
  expect(await renewed(a, b)).toBe(1001);
  await stores[0].manager.streams.update(`KV_${BUCKETS.leases}`, { max_age: 1e9, duplicate_window: 1e9 });
  a.want(1001);
  await eventually(() => renewed(a)).toBe(1001);
  await stores[0].manager.streams.update(`KV_${BUCKETS.leases}`, { max_age: 0 });
  await renewed(a);
  expect(await renewed(b), 'a node that comes back too late').toBe(0);
});
