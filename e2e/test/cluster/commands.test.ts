/** The `sotto` command's part in a cluster: helping a node, and a node that has to start over. */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { REVOKE_PATH } from '@sotto/shared/helpers/frames';
import { issueToken, revokeTokens } from '@sotto/shared/helpers/token';
import { SigningKey } from '@sotto/shared/keys';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../../coordinator/test/connections/client.ts';
import { Cluster } from '../../support/cluster.ts';
import { until, untilAlike } from '../../support/crossing.ts';
import { CLI } from '../../support/server.ts';

test("an account from one node helps another, which outlives the loss of NATS's data", async () => {
  const cluster = await Cluster.start(2);
  onTestFinished(() => cluster.stop());
  const [home, helped] = cluster.nodes;
  const secret = randomBytes(32);
  const { hello, socket } = await Client.join(home.server, new SigningKey(secret));
  socket.close();

  const args = [CLI, 'help', helped.server.url, '--token', issueToken(secret, hello.serverKey, 1000)];
  const helper = execFile(process.execPath, args);
  onTestFinished(() => void helper.kill('SIGKILL'));
  const said = [];
  for (const stream of [helper.stdout, helper.stderr]) stream.on('data', (text) => said.push(text));
  const ended = once(helper, 'close');
  await until('the helper to be taken on', () => said.join('').includes('Helping.'));
  await fetch(new URL(REVOKE_PATH, home.server.url), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ revocation: revokeTokens(secret, hello.serverKey, 2000) }),
  });
  expect([await ended, said.join('')]).toEqual([[1, null], expect.stringContaining('revoked')]);

  // Started again, it has a fixed port.
  await Promise.all([home.server.halt(), helped.server.halt()]);
  await helped.resume();
  await cluster.nats.halt();
  rmSync(cluster.nats.storeDir, { recursive: true });
  await cluster.nats.resume();
  await until('the node to notice', () => helped.server.log.join().includes('NATS has lost changes'));
  await until('the node to start over', helped.ready);
  expect((await Client.join(helped.server)).hello.serverKey).toEqual(hello.serverKey);
  await home.resume();
  await untilAlike(cluster.nodes);
});
