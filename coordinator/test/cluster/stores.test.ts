/** How JetStream's errors are read, for versions of NATS other than the one that the tests run. */
import { JetStreamApiError } from '@nats-io/jetstream';
import { expect, test } from 'vitest';
import { unlessTaken } from '../../src/cluster/stores.ts';

const refused = (code: number) =>
  Promise.reject(new JetStreamApiError({ code: 400, err_code: code, description: 'refused' }));

test('a lost race for a key is no failure, by either of its codes', async () => {
  for (const code of [10_071, 10_164]) expect(await unlessTaken(refused(code))).toBeUndefined();
  await expect(unlessTaken(refused(10_077))).rejects.toThrow('refused');
});
