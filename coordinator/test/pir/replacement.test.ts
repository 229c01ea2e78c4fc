/** Standing queries that are replaced faster than a worker takes them in, while their memory is used again. */
import { expect, test } from 'vitest';
import { Listener, Lookup, randomRows, startPool } from './fixtures.ts';

const [ROWS, WIDTH] = [8, 16];

test('every answer is for the query that its tag names, whenever that was replaced', async () => {
  const { pool, warnings } = await startPool();
  const table = pool.table('matrix', WIDTH);
  const lookups = Array.from({ length: ROWS }, (_, row) => new Lookup(row, ROWS, WIDTH));
  // Their queries far outweigh what the pipe holds.
  const listeners = Array.from({ length: 300 }, () => new Listener(table, [], 1));
  let turn = 0;
  const replaceAll = () => {
    turn++;
    for (const [index, { reader }] of listeners.entries()) {
      const row = (index + turn) % ROWS;
      reader.setQuery(0, lookups[row].encrypted, row + 1);
    }
  };
  for (let version = 0; version < 4; version++) {
    const bytes = randomRows(ROWS, WIDTH);
    replaceAll();
    const askedTurn = turn;
    const publishing = table.publish(version, bytes);
    for (let i = 0; i < version; i++) replaceAll();
    expect(await publishing).toMatchObject({ answered: 300 });
    for (const [index, listener] of listeners.entries()) {
      const lookup = lookups[(index + askedTurn) % ROWS];
      expect(listener.latest().tag).toBe(lookup.row + 1);
      expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
    }
  }
  expect(warnings).toEqual([]);
});

test('a flood of replacements queues a bounded number of bytes for a worker that takes none', async () => {
  const { pool } = await startPool();
  const table = pool.table('matrix', WIDTH);
  const lookup = new Lookup(3, ROWS, WIDTH);
  const listeners = Array.from({ length: 100 }, () => new Listener(table, [lookup]));
  const before = process.memoryUsage().arrayBuffers;
  // Nothing reaches the pipe within this turn of the event loop. These would be 490 MB.
  for (let tag = 1; tag <= 200; tag++)
    for (const { reader } of listeners) reader.setQuery(0, lookup.encrypted, tag);
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(2 ** 24);

  const bytes = randomRows(ROWS, WIDTH);
  const { prepareMs, productMs } = await table.publish(1, bytes);
  expect(pool.computeSeconds).toBe((prepareMs + productMs) / 1000);
  for (const listener of listeners) expect(lookup.decode(listener.latest())).toEqual(lookup.rowOf(bytes));
});
