/** Whole nodes, and clients on their sockets. */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CHANNEL_ID, descriptionOf, endpointOf } from '@sotto/shared/datagrams/signals';
import { CLOSE } from '@sotto/shared/wire/frames';
import rtc from 'node-datachannel';
import { expect, onTestFinished, test, vi } from 'vitest';
import { buildCoordinator } from '../../src/app.ts';
import { FAREWELL_MS } from '../../src/cluster/node.ts';
import { BUCKETS, LEASE_MS } from '../../src/cluster/stores.ts';
import { readConfig } from '../../src/config.ts';
import { Gateway } from '../../src/datagrams/gateway.ts';
import { Client } from '../connections/client.ts';
import { scratch, testServer } from '../support.ts';
import { eventually, testNats, testStores, testWire } from './support.ts';

const node = ({ url }, settings = {}) =>
  testServer({ nats: [url], udp: false, threads: 1, logLevel: 'silent', ...settings });

test('an identity has one connection and one account in the whole cluster, which is full as a whole', async () => {
  const nats = await testNats();
  const [a, b] = [await node(nats, { maxUsers: 2 }), await node(nats, { maxUsers: 2 })];
  const first = await Client.join(a);
  const second = await Client.join(b, first.account);
  expect(second.hello.serverKey).toEqual(first.hello.serverKey);
  expect((await first.closed).code).toBe(CLOSE.replaced);

  await eventually(() => a.cluster.rows.limit).toBe(1);
  const other = await Client.join(a);
  await eventually(() => b.cluster.rows.limit).toBe(1);
  await expect(Client.join(b)).rejects.toThrow(`closed with ${CLOSE.full}`);

  await eventually(() => b.services.accounts.find(other.account.publicKey)).toBe(2);
  await b.services.accounts.disable(other.account.publicKey);
  expect((await other.closed).code).toBe(CLOSE.disabled);
});

test('a node that loses NATS sends its clients away, reports it, and comes back by itself', async () => {
  const nats = await testNats();
  const wire = await testWire(nats);
  const server = await node(wire);
  const readiness = async () => (await server.app.inject('/readyz')).json().status;
  const client = await Client.join(server);
  wire.cut();
  const reason = 'this server is cut off from its cluster';
  expect(await client.closed).toEqual({ code: CLOSE.shutdown, reason });
  expect(await readiness()).toBe('cut off from the cluster');
  await expect(Client.join(server)).rejects.toThrow(reason);

  wire.mend();
  await eventually(readiness).toBe('ready');
  await Client.join(server);
});

test("so does one that reaches NATS but can't renew its leases", async () => {
  const nats = await testNats();
  const server = await node(nats);
  const client = await Client.join(server);
  const { streams } = (await testStores(nats)).manager;
  await streams.update(`KV_${BUCKETS.leases}`, { max_msg_size: 1 });
  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + LEASE_MS);
  onTestFinished(() => later.mockRestore());
  expect((await client.closed).reason).toBe('this server is cut off from its cluster');
  expect(server.cluster.ready).toBe(false);

  await streams.update(`KV_${BUCKETS.leases}`, { max_msg_size: -1 });
  await eventually(() => server.cluster.ready).toBe(true);
});

test('the journal stays open for as long as sockets take to close', async () => {
  const nats = await testNats();
  const settings = { data: scratch(), nats: [nats.url], udp: false, echo: false, workers: 1, threads: 1 };
  const { app, services } = await buildCoordinator(readConfig(settings));
  let saved: Promise<void> | undefined;
  app.addHook('preClose', async () => {
    await sleep(FAREWELL_MS);
    saved = services.accounts.disable(randomBytes(32));
    await saved;
  });
  await app.ready();
  await app.close();
  await expect(saved).resolves.toBeUndefined();
});

test('a node that starts over takes datagrams on the UDP port that it had', async () => {
  const before = await Gateway.open({ port: 0 }, '127.0.0.1');
  before.close();
  const open = () => Gateway.open({ port: before.port }, '127.0.0.1');
  const gateway = await open();
  const peer = new rtc.PeerConnection('', { iceServers: [], bindAddress: '127.0.0.1' });
  const own = peer.createDataChannel('voice', { negotiated: true, id: CHANNEL_ID });
  const channel = gateway.answer(endpointOf(peer.localDescription().sdp), '127.0.0.1', () => undefined);
  onTestFinished(() => {
    for (const each of [own, peer, channel, gateway]) each.close();
  });
  peer.setRemoteDescription(descriptionOf({ ...channel.accept, port: before.port }), 'answer');
  await eventually(() => channel.open).toBe(true);
  await expect(open()).rejects.toThrow(`can't use UDP port ${before.port}`);
});
