/** A worker at its memory limit: what it has no room for is refused and reported, and the rest is served. */

import { readFileSync } from 'node:fs';
import { PIR_SCHEMES, pirSizes } from '@sotto/shared/pir';
import { describe, expect, it } from 'vitest';
import { Listener, Lookup, makePool, randomRows, startPool, type TestPool, WORKER } from './fixtures.ts';

const LIMIT_MIB = 32;
const OVER_LIMIT = /would pass the worker's memory limit of 32 MiB/;

async function startSmallPool(): Promise<TestPool & { expectOneWarningAndNoRestart(): void }> {
  const { pool, warnings } = makePool(1, WORKER, LIMIT_MIB);
  await pool.whenReady();
  const { pids } = pool;
  const expectOneWarningAndNoRestart = (): void => {
    expect(warnings).toEqual([expect.stringMatching(OVER_LIMIT)]);
    expect(pool.pids).toEqual(pids);
    if (process.platform !== 'linux') return;
    const status = readFileSync(`/proc/${pids[0]}/status`, 'utf8');
    const mibOf = (name: string): number => Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)?.[1]) / 1024;
    // The tray, the program, its libraries and its stack come on top of the limit.
    expect(mibOf('VmHWM') - mibOf('RssShmem')).toBeLessThan(LIMIT_MIB + 16);
  };
  return { pool, warnings, expectOneWarningAndNoRestart };
}

describe.each(PIR_SCHEMES)('with %s', (scheme) => {
  /** A query for this many rows takes about 2 MiB in the worker. */
  const LONG = scheme === 'matrix' ? 2 ** 19 : 2 ** 16;

  it('serves the standing queries that fit, and takes more once there is room', async () => {
    const { pool, expectOneWarningAndNoRestart } = await startSmallPool();
    const table = pool.table(scheme, 8);
    const lookup = new Lookup(2, LONG, 8, scheme);
    const listeners = Array.from({ length: 40 }, () => new Listener(table, [lookup]));
    const served = (): Listener[] => listeners.filter((listener) => listener.latest().tag !== 0);
    for (const version of [1, 2]) {
      const bytes = randomRows(4, 8);
      const report = await table.publish(version, bytes);
      expect(report).toMatchObject({ answered: 40, refusal: { message: expect.stringMatching(OVER_LIMIT) } });
      expect(served().length).toBeGreaterThanOrEqual(8);
      expect(served()).toEqual(listeners.slice(0, served().length));
      for (const listener of served()) expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
    }

    // This one is replaced before the worker can have refused it.
    const last = listeners.pop() as Listener;
    last.reader.setQuery(0, lookup.encrypted, 2);
    for (const { reader } of listeners) reader.close();
    last.reader.setQuery(0, lookup.encrypted, 3);
    const bytes = randomRows(4, 8);
    expect((await table.publish(3, bytes)).refusal).toBeUndefined();
    expect([last.latest().tag, lookup.decode(last.latest())]).toEqual([3, lookup.rowOf(bytes)]);
    expectOneWarningAndNoRestart();
  });

  it('sheds its newest queries when the rows grow, and serves the rest', async () => {
    const { pool, expectOneWarningAndNoRestart } = await startSmallPool();
    const table = pool.table(scheme, 64);
    const lookup = new Lookup(2, LONG, 64, scheme);
    const listeners = Array.from({ length: 20 }, () => new Listener(table, [lookup]));
    const counts: number[] = [];
    // The later versions take more than the eighth that queries leave free.
    const many = scheme === 'matrix' ? 2 ** 16 : 2 ** 15;
    for (const [version, rows] of [4, many, many].entries()) {
      const bytes = randomRows(rows, 64);
      expect(await table.publish(version, bytes)).toMatchObject({ answered: 20 });
      const served = listeners.filter((listener) => listener.latest().tag !== 0);
      expect(served).toEqual(listeners.slice(0, served.length));
      for (const listener of served) expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
      counts.push(served.length);
    }
    const [before = 0, after = 0, later] = counts;
    expect(after).toBeGreaterThan(0);
    expect(after).toBeLessThan(before);
    expect(later).toBe(after);
    expectOneWarningAndNoRestart();
  });

  // The first is too large to read, and the second to hold in the scheme's own form.
  it.each([64, 12])('skips a version of %i MiB, and never answers from an older one', async (mebibytes) => {
    const { pool, expectOneWarningAndNoRestart } = await startSmallPool();
    const [table, other] = [pool.table(scheme, 256), pool.table(scheme, 8)];
    const [lookup, otherLookup] = [new Lookup(1, 2 ** 18, 256, scheme), new Lookup(1, 4, 8, scheme)];
    const listener = new Listener(table, [lookup]);
    const [bytes, otherBytes] = [randomRows(2, 256), randomRows(4, 8)];
    await Promise.all([table.publish(1, bytes), other.publish(1, otherBytes)]);

    const report = await table.publish(2, new Uint8Array(mebibytes * 2 ** 20));
    expect(report).toMatchObject({
      answered: 0,
      skipped: 1,
      refusal: { message: expect.stringMatching(OVER_LIMIT) },
    });
    await expect(table.readOnce(lookup.encrypted)).rejects.toThrow(OVER_LIMIT);
    expect(otherLookup.decode(await other.readOnce(otherLookup.encrypted))).toEqual(
      otherLookup.rowOf(otherBytes),
    );

    await table.publish(3, bytes);
    expect([listener.versions, lookup.decode(listener.latest())]).toEqual([[1, 3], lookup.rowOf(bytes)]);
    expectOneWarningAndNoRestart();
  });

  it('fails only the one-shot read that would not fit even alone', async () => {
    const { pool, expectOneWarningAndNoRestart } = await startSmallPool();
    const table = pool.table(scheme, 8);
    const bytes = randomRows(4, 8);
    await table.publish(1, bytes);
    const [lookup, huge] = [
      new Lookup(3, LONG, 8, scheme),
      new Lookup(3, scheme === 'matrix' ? 2 ** 22 : 2 ** 20, 8, scheme),
    ];
    const read = async (which: Lookup): Promise<Uint8Array> =>
      which.decode(await table.readOnce(which.encrypted));
    const results = await Promise.allSettled(
      Array.from({ length: 30 }, (_, index) => read(index === 20 ? huge : lookup)),
    );
    expect(results.splice(20, 1)).toMatchObject([{ reason: { message: expect.stringMatching(OVER_LIMIT) } }]);
    expect(results).toEqual(Array(29).fill({ status: 'fulfilled', value: lookup.rowOf(bytes) }));
    expectOneWarningAndNoRestart();
  });
});

it('bounds the bytes of waiting reads, and counts only those that still wait', async () => {
  const table = (await startPool()).pool.table('matrix', 8);
  await table.publish(1, randomRows(4, 8));
  const rows = 2 ** 22;
  const { keyBytes, selectorBytes } = pirSizes('matrix', { rows, width: 8 });
  // Each is a little over 16 MiB.
  const query = { rows, key: new Uint8Array(keyBytes), selector: new Uint8Array(selectorBytes) };
  const flood = await Promise.allSettled(Array.from({ length: 16 }, () => table.readOnce(query)));
  expect(flood.filter(({ status }) => status === 'rejected')).toMatchObject([
    { reason: { message: expect.stringContaining('would pass 256 MiB') } },
  ]);
  expect(await table.readOnce(query)).toMatchObject({ version: 1 });
}, 30_000);
