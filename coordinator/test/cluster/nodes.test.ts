/** Whole nodes, and clients on their sockets. */
import { CLOSE } from '@sotto/shared/wire/frames';
import { expect, test } from 'vitest';
import { Client } from '../connections/client.ts';
import { testServer } from '../support.ts';
import { eventually, testNats, testWire } from './support.ts';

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
