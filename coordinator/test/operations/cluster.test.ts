/** An operator's orders, in a cluster on a real NATS server. */
import { newCode } from '@sotto/shared/wire/registration';
import { expect, test } from 'vitest';
import { order } from '../../src/commands/data.ts';
import { hashOf } from '../../src/storage/codes.ts';
import { eventually, testNats } from '../cluster/support.ts';
import { Client, newAccount } from '../connections/client.ts';
import { scratch, testServer } from '../support.ts';
import { redeem } from './requests.ts';

test("a code made at one node works at another, and a stopped node's file is left alone", async () => {
  const settings = { nats: [(await testNats()).url], udp: false, registration: 'code', logLevel: 'silent' };
  const data = scratch();
  const [a, b] = [await testServer({ ...settings, data }), await testServer(settings)];
  const [code, account] = [newCode(), newAccount()];
  await order(data, { type: 'create codes', hashes: [hashOf(code)], uses: 1, expiresMs: 2 * Date.now() });
  await eventually(() => redeem(b, account, code)).toBe(204);
  await Client.join(b, account);
  expect(await redeem(a, newAccount(), code)).toBe(404);

  await a.app.close();
  const key = Buffer.from(account.publicKey).toString('hex');
  await expect(order(data, { type: 'disable', key })).rejects.toThrow('belongs to a node of a cluster');
});
