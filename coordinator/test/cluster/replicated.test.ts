/** A cluster whose NATS is itself three servers. */
import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { journalInfo } from '../../src/cluster/stores.ts';
import { eventually, notebook, testNats, testStores } from './support.ts';

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

test('the journal is kept three times, and goes on when its leader dies', async () => {
  const ports = await freePorts(3);
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`).join(', ');
  const servers = await Promise.all(
    ports.map((port, index) =>
      testNats(
        `server_name: n${index}\ncluster { name: test, listen: "127.0.0.1:${port}", routes: [${routes}] }`,
      ),
    ),
  );
  // It succeeds once the three have elected a leader.
  await eventually(() => testStores(servers[0])).toBeDefined();
  const nats = servers.map(({ url }) => url);
  const [a, b] = [await notebook(undefined, { nats }), await notebook(undefined, { nats })];
  await a.write('before');

  const { config, cluster } = await journalInfo(await testStores(servers[0]));
  expect(config.num_replicas).toBe(3);
  await servers[Number(cluster.leader.slice(1))].halt('SIGKILL');
  await a.write('after');
  await b.write('and from the other');
  for (const node of [a, b]) await eventually(node.notes).toEqual(['before', 'after', 'and from the other']);
});
