/** The private table from end to end: queries from the wasm module, answers from the native worker. */

import { MAX_TABLE_WIDTH, PIR_SCHEMES, type PirScheme, pirSizes, TABLE_LIMITS } from '@sotto/shared/pir';
import { describe, expect, it } from 'vitest';
import { CHANNELS_BEFORE_SPREADING } from '../../src/pir/sharded-table.ts';
import { Listener, Lookup, randomRows, startPool } from './fixtures.ts';

async function expectEdgeRowsToDecode(
  scheme: PirScheme,
  rows: number,
  width: number,
  bytes: Uint8Array,
): Promise<void> {
  const table = (await startPool()).pool.table(scheme, width);
  const lookups = [0, rows >> 1, rows - 1].map((row) => new Lookup(row, rows, width, scheme));
  const listener = new Listener(table, lookups);
  expect(await table.publish(7, bytes)).toMatchObject({ answered: 1, skipped: 0 });
  const sizes = pirSizes(scheme, { rows, width });
  for (const [channel, lookup] of lookups.entries()) {
    const answer = listener.latest(channel);
    expect(answer.tag).toBe(channel + 1);
    expect([answer.common.length, answer.own.length]).toEqual([sizes.commonBytes, sizes.ownBytes]);
    expect(lookup.decode(answer)).toEqual(lookup.rowOf(bytes));
  }
}

describe.each(PIR_SCHEMES)('shapes, with %s', (scheme) => {
  it.each([
    [1, 1],
    [1, 256],
    [2, 2],
    [3, 3],
    [3, 4],
    [3, 5],
    [5, 288],
    [5, 289],
    [64, 256],
    [2047, 31],
    [2048, 256],
    [2049, 33],
    [4097, 96],
    [65, 511],
    [65, 512],
    [65, 513],
    [2049, 1025],
    [3, 9216],
    [3, 9217],
    [3, MAX_TABLE_WIDTH],
    [TABLE_LIMITS[scheme].rows, 2],
  ])('reads a table of %i rows of %i bytes', (rows, width) =>
    expectEdgeRowsToDecode(scheme, rows, width, randomRows(rows, width)),
  );

  it.each([0x00, 0x7f, 0x80, 0xff])('reads a table whose bytes are all %i', (byte) =>
    expectEdgeRowsToDecode(scheme, 4096, 512, new Uint8Array(4096 * 512).fill(byte)),
  );

  it('names the limit that a shape passes', async () => {
    const { pool } = await startPool();
    expect(() => pool.table(scheme, 0)).toThrow(/width must be .* from 1 to 16384, not 0/);
    expect(() => pool.table(scheme, MAX_TABLE_WIDTH + 1)).toThrow(/width .* not 16385/);
    const table = pool.table(scheme, 2);
    expect(() => table.publish(1, new Uint8Array(0))).toThrow(/rows .* not 0/);
    expect(() => table.publish(1, new Uint8Array(3))).toThrow(/not a whole number of rows/);
    expect(() => table.publish(1, new Uint8Array(2 * TABLE_LIMITS[scheme].rows + 2))).toThrow(
      new RegExp(`rows .* not ${TABLE_LIMITS[scheme].rows + 1}`),
    );
    expect(() => table.publish(0.5, new Uint8Array(2))).toThrow(/safe integer/);
  });
});

describe.each(PIR_SCHEMES)('standing queries, with %s', (scheme) => {
  it('answers every version, whatever its number', async () => {
    const table = (await startPool()).pool.table(scheme, 40);
    const lookup = new Lookup(5, 64, 40, scheme);
    const listener = new Listener(table, [lookup]);
    const versions = [Number.MAX_SAFE_INTEGER, -3, 0, 0];
    for (const version of versions) {
      const bytes = randomRows(64, 40);
      await table.publish(version, bytes);
      expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
    }
    expect(listener.versions).toEqual(versions);
  });

  it('follows a table that grows and shrinks, with random answers while a query is too short', async () => {
    const table = (await startPool()).pool.table(scheme, 24);
    const short = new Lookup(3, 64, 24, scheme);
    const long = new Lookup(40, 4096, 24, scheme);
    const listener = new Listener(table, [short, long]);
    for (const rows of [64, 65, 4096, 2049, 41, 64]) {
      const bytes = randomRows(rows, 24);
      await table.publish(rows, bytes);
      expect(long.decode(listener.latest(1))).toEqual(long.rowOf(bytes));
      expect(listener.latest(0).tag).toBe(rows <= 64 ? 1 : 0);
      if (rows <= 64) expect(short.decode(listener.latest(0))).toEqual(short.rowOf(bytes));
    }
  });

  it('gives channels without a query the real common part and fresh random bytes', async () => {
    const table = (await startPool()).pool.table(scheme, 32);
    const before = new Listener(table, [], 2);
    const lookup = new Lookup(1, 8, 32, scheme);
    const real = new Listener(table, [lookup]);
    const bytes = randomRows(8, 32);
    expect(await table.publish(1, bytes)).toMatchObject({ answered: 2 });
    expect(before.latest(0)).toMatchObject({ tag: 0, common: real.latest().common });
    expect(before.latest(0).own).toHaveLength(pirSizes(scheme, { rows: 8, width: 32 }).ownBytes);
    expect(before.latest(0).own).not.toEqual(before.latest(1).own);
    expect(lookup.decode(real.latest())).toEqual(lookup.rowOf(bytes));
  });

  it('tags an answer with the query that it is for, even if that was replaced meanwhile', async () => {
    const table = (await startPool()).pool.table(scheme, 16);
    const [first, second] = [new Lookup(1, 8, 16, scheme), new Lookup(6, 8, 16, scheme)];
    const listener = new Listener(table, [first]);
    const bytes = randomRows(8, 16);
    const publishing = table.publish(1, bytes);
    listener.reader.setQuery(0, second.encrypted, 2 ** 32 - 1);
    // The table has a copy, so the caller may reuse its buffers.
    second.encrypted.key.fill(0);
    await publishing;
    expect(listener.latest().tag).toBe(1);
    expect(first.decode(listener.latest())).toEqual(first.rowOf(bytes));
    await table.publish(2, bytes);
    expect(listener.latest().tag).toBe(2 ** 32 - 1);
    expect(second.decode(listener.latest())).toEqual(second.rowOf(bytes));
  });

  it('serves thousands of readers that come and go, on two workers', async () => {
    const { pool, warnings } = await startPool(2);
    const table = pool.table(scheme, 8);
    const lookups = Array.from({ length: 7 }, (_, row) => new Lookup(row, 7, 8, scheme));
    let present: { lookup: Lookup; listener: Listener }[] = [];
    for (let version = 0; version < 4; version++) {
      for (let index = 0; index < 6 * CHANNELS_BEFORE_SPREADING; index++) {
        const lookup = lookups[index % lookups.length] as Lookup;
        present.push({ lookup, listener: new Listener(table, [lookup]) });
      }
      const leaving = present.filter((_, index) => index % 3 === 0);
      present = present.filter((_, index) => index % 3 !== 0);
      const bytes = randomRows(7, 8);
      const publishing = table.publish(version, bytes);
      for (const { listener } of leaving) listener.reader.close();
      expect(await publishing).toMatchObject({ answered: present.length, skipped: leaving.length });
      expect(leaving.some(({ listener }) => listener.versions.includes(version))).toBe(false);
      for (const { lookup, listener } of present) {
        expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
      }
      // Both workers must give the very same common part.
      const commons = present.map(({ listener }) => Buffer.from(listener.latest().common).toString('hex'));
      expect(new Set(commons).size).toBe(1);
    }
    expect(warnings).toEqual([]);
  });

  it('skips to the newest version when the worker is behind', async () => {
    const table = (await startPool()).pool.table(scheme, 8);
    const listener = new Listener(table, [new Lookup(0, 4, 8, scheme)]);
    const reports = await Promise.all(
      [1, 2, 3, 4].map((version) => table.publish(version, randomRows(4, 8))),
    );
    expect(listener.versions).toEqual([1, 4]);
    expect(reports.map((report) => report.skipped)).toEqual([0, 1, 1, 0]);
  });

  it('prepares nothing while there are no readers', async () => {
    const table = (await startPool()).pool.table(scheme, 8);
    const report = await table.publish(1, randomRows(4, 8));
    expect(report).toEqual({ prepareMs: 0, productMs: 0, answered: 0, skipped: 0 });
  });

  it("keeps one reader's failure from the others", async () => {
    const { pool, warnings } = await startPool();
    const table = pool.table(scheme, 8);
    table.addReader(1, () => {
      throw new Error('a bug in the handler');
    });
    const listener = new Listener(table, [new Lookup(0, 4, 8, scheme)]);
    await table.publish(1, randomRows(4, 8));
    expect(listener.versions).toEqual([1]);
    expect(warnings).toEqual([expect.stringContaining('handler threw')]);
  });

  it('refuses a malformed query, channel or tag', async () => {
    const table = (await startPool()).pool.table(scheme, 8);
    const { encrypted } = new Lookup(0, 4, 8, scheme);
    const { reader } = new Listener(table, [], 2);
    expect(() => reader.setQuery(2, encrypted, 1)).toThrow(/channel must be from 0 to 1, not 2/);
    expect(() => reader.setQuery(0, encrypted, 0)).toThrow(/tag/);
    expect(() => reader.setQuery(0, encrypted, 2 ** 32)).toThrow(/tag/);
    const { keyBytes, selectorBytes } = pirSizes(scheme, { rows: 2049, width: 8 });
    expect(() => reader.setQuery(0, { ...encrypted, rows: 2049 }, 1)).toThrow(
      `${selectorBytes} bytes long, not ${encrypted.selector.length}`,
    );
    expect(() => reader.setQuery(0, { ...encrypted, key: new Uint8Array(1) }, 1)).toThrow(
      `key must be ${keyBytes}`,
    );
    expect(() => table.addReader(0, () => {})).toThrow(/channels/);
  });
});

describe.each(PIR_SCHEMES)('one-shot reads, with %s', (scheme) => {
  it('answers many at once from the latest version, beside another table', async () => {
    const { pool } = await startPool();
    const [table, other] = [pool.table(scheme, 600), pool.table(scheme, 5)];
    const otherLookup = new Lookup(2, 3, 5, scheme);
    const listener = new Listener(other, [otherLookup]);
    const [bytes, otherBytes] = [randomRows(70, 600), randomRows(3, 5)];
    await table.publish(1, randomRows(70, 600));
    await table.publish(2, bytes);
    const reads = Array.from({ length: 70 }, async (_, row) => {
      const lookup = new Lookup(row, 100, 600, scheme);
      const answer = await table.readOnce(lookup.encrypted);
      expect(answer.version).toBe(2);
      expect(lookup.decode(answer)).toEqual(lookup.rowOf(bytes));
    });
    await Promise.all([...reads, other.publish(1, otherBytes)]);
    expect(otherLookup.decode(listener.latest())).toEqual(otherLookup.rowOf(otherBytes));
  });

  it('says why a read is impossible', async () => {
    const table = (await startPool()).pool.table(scheme, 8);
    const { encrypted } = new Lookup(0, 4, 8, scheme);
    await expect(table.readOnce(encrypted)).rejects.toThrow(/Nothing has been published/);
    await table.publish(1, randomRows(5, 8));
    await expect(table.readOnce(encrypted)).rejects.toThrow(/query has 4 rows, but the table has 5/);
    await table.publish(2, randomRows(4, 8));

    const flood = await Promise.allSettled(Array.from({ length: 1025 }, () => table.readOnce(encrypted)));
    expect(flood.filter(({ status }) => status === 'rejected')).toMatchObject([
      { reason: { message: expect.stringContaining('busy') } },
    ]);

    const interrupted = table.readOnce(encrypted);
    table.close();
    await expect(interrupted).rejects.toThrow(/closed/);
    await expect(table.readOnce(encrypted)).rejects.toThrow(/closed/);
  });
});
