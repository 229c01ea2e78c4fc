/** Who may be a node: the data that it brings, its settings, and the NATS server that it meets. */
import { randomBytes } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Accounts } from '../../src/storage/accounts.ts';
import { notebook, testNats } from './support.ts';

async function usedAlone(settings = {}) {
  const server = await notebook(undefined, settings);
  new Accounts(server.database).add(randomBytes(32), Date.now());
  await server.write('from before');
  await server.close();
  return server;
}

test("a server's data founds a cluster, which other data can't join", async () => {
  const nats = await testNats();
  const [first, other] = [await usedAlone(), await usedAlone()];
  await (await notebook(nats, { data: first.data })).close();
  const second = await notebook(nats);
  expect([second.key, second.notes()]).toEqual([first.key, ['from before']]);
  expect(statSync(join(second.data, 'sotto.db')).mode & 0o777).toBe(0o600);

  await expect(notebook(nats, { data: other.data })).rejects.toThrow(/has another server key.*empty --data/);
  const untouched = await notebook(undefined, { data: other.data });
  expect([untouched.key, untouched.notes()]).toEqual([other.key, ['from before']]);

  await usedAlone({ data: first.data });
  await expect(notebook(nats, { data: first.data })).rejects.toThrow('has been used outside the cluster');
});

test('if an empty node founds the cluster after NATS has lost its data, the real one is told the way back', async () => {
  const nats = await testNats();
  const wipe = async () => {
    await nats.halt();
    rmSync(nats.storeDir, { recursive: true });
    await nats.resume();
  };
  const { data, key } = await usedAlone();
  await (await notebook(nats, { data })).close();
  await wipe();
  const empty = await notebook(nats);
  await expect(notebook(nats, { data })).rejects.toThrow(/Don't empty this folder.*start this one first/);

  await empty.close();
  await wipe();
  for (const folder of [data, empty.data]) {
    const node = await notebook(nats, { data: folder });
    expect([node.key, node.notes()]).toEqual([key, ['from before']]);
  }
});

test('a node with other settings is told which', async () => {
  const nats = await testNats();
  await notebook(nats);
  await expect(notebook(nats, { channels: 2, maxUsers: 100 })).rejects.toThrow(
    /runs with --channels 3, --max-users \d+, but this node has --channels 2, --max-users 100/,
  );
});

test('a NATS server that is absent or unfit is named as the cause', async () => {
  const nats = await testNats('', { jetstream: false });
  await expect(notebook(nats)).rejects.toThrow('NATS has no JetStream');
  await nats.halt();
  await expect(notebook(nats)).rejects.toThrow(`can't connect to NATS at 127.0.0.1:${nats.port}`);
  await expect(notebook(await testNats('max_payload: 64KB'))).rejects.toThrow('max_payload of 65536');
  const small = await testNats(
    'accounts { A { jetstream { max_file: 10MB }, users [{ user: a, password: b }] } }\nno_auth_user: a',
  );
  await expect(notebook(small)).rejects.toThrow(/room for a stream of 1024 MiB: insufficient/);
});
