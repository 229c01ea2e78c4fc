import { setImmediate as nextTurn } from 'node:timers/promises';
import { layoutOf, type ReadShape, readSizes } from '@sotto/shared/reads/layout';
import { PrivateRead } from '@sotto/shared/reads/private-read';
import { loadPir } from '@sotto/wasm';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  MAX_PUBLICATIONS_IN_USE,
  MAX_WAITING_MIB,
  MAX_WAITING_QUERIES,
  RecordTable,
} from '../../src/reads/record-table.ts';
import { spread } from '../../src/reads/spread.ts';
import { randomRows, startPool } from '../pir/fixtures.ts';

const pir = await loadPir();

const SMALL: ReadShape = { scheme: 'matrix', records: 100, recordBytes: 16, reads: 1, batched: false };
const BATCHED: ReadShape = { ...SMALL, records: 5000, reads: 4, batched: true };

async function start() {
  const { pool } = await startPool();
  const tables = { opened: 0, open: 0 };
  const table = new RecordTable((scheme, width) => {
    const made = pool.table(scheme, width);
    const close = made.close.bind(made);
    tables.opened++;
    tables.open++;
    made.close = () => {
      tables.open--;
      close();
    };
    return made;
  });
  return { table, pool, tables };
}

const blankQuery = (shape: ReadShape) => new Uint8Array(readSizes(shape).queryBytes);

function publish(table: RecordTable, shape: ReadShape) {
  const bytes = randomRows(shape.records, shape.recordBytes);
  table.publish(shape, bytes.slice());
  const record = (index: number) => bytes.slice(index * shape.recordBytes, (index + 1) * shape.recordBytes);
  return (wanted: number[]) => new Map(wanted.map((index) => [index, record(index)]));
}

async function read(table: RecordTable, shape: ReadShape, wanted: number[]) {
  const made = new PrivateRead(pir, shape, wanted);
  onTestFinished(() => made.dispose());
  return made.decode(await table.answer(made.query));
}

describe('reading', () => {
  test.for<ReadShape>([
    { scheme: 'matrix', records: 1, recordBytes: 512, reads: 2, batched: false },
    { scheme: 'matrix', records: 5, recordBytes: 8192, reads: 3, batched: false },
    { scheme: 'matrix', records: 100_003, recordBytes: 12, reads: 4, batched: false },
    { scheme: 'matrix', records: 100_003, recordBytes: 12, reads: 16, batched: true },
    { scheme: 'matrix', records: 2, recordBytes: 33, reads: 8, batched: true },
    { scheme: 'fastpir', records: 20_001, recordBytes: 5, reads: 2, batched: false },
    { scheme: 'fastpir', records: 301, recordBytes: 16, reads: 4, batched: true },
  ])('gives the records wanted: %j', async (shape) => {
    const { table } = await start();
    const expected = publish(table, shape);
    const scattered = Array.from({ length: shape.reads }, (_, index) => (index * 7919) % shape.records);
    const wishes = [scattered, [shape.records - 1, 0], []];
    expect(await Promise.all(wishes.map((wanted) => read(table, shape, wanted)))).toEqual(
      wishes.map(expected),
    );
  });

  test('leaves out the least urgent of records that share all their buckets', async () => {
    const { table } = await start();
    const expected = publish(table, BATCHED);
    const { code, recordsPerRow } = layoutOf(BATCHED);
    const places = (row: number) => [0, 1, 2].map((copy) => code?.bucketOf(row, copy)).join();
    const rows = Array.from({ length: BATCHED.records / recordsPerRow }, (_, row) => row);
    const rivals = rows.filter((row) => places(row) === places(0)).map((row) => row * recordsPerRow);
    const wanted = rivals.slice(-4).reverse();
    expect(wanted).toHaveLength(4);
    expect(await read(table, BATCHED, wanted)).toEqual(expected(wanted.slice(0, 3)));
  });

  test('answers more queries at once than a private table would queue', async () => {
    const { table } = await start();
    const expected = publish(table, SMALL);
    const query = blankQuery(SMALL);
    const others = Promise.all(Array.from({ length: 2000 }, () => table.answer(query)));
    expect(await read(table, SMALL, [42])).toEqual(expected([42]));
    expect(await others).toHaveLength(2000);
  });

  test("survives the worker's death", async () => {
    const { table, pool } = await start();
    const expected = publish(table, BATCHED);
    await read(table, BATCHED, []);
    process.kill(pool.pids[0] as number, 'SIGKILL');
    expect(await read(table, BATCHED, [9, 4000])).toEqual(expected([9, 4000]));
  });
});

describe('publishing', () => {
  test('a query is answered from the publication that it met, whatever follows', async () => {
    const { table, tables } = await start();
    for (let turn = 0; turn < 2; turn++) {
      const reads = [BATCHED, SMALL, { ...SMALL, recordBytes: 9 }, SMALL].map(async (shape) => {
        const expected = publish(table, shape);
        expect(await read(table, shape, [7])).toEqual(expected([7]));
      });
      await Promise.all(reads);
    }
    expect(tables.open).toBeLessThanOrEqual(2);
    table.close();
    expect(tables.open).toBe(0);
  });

  test('opens no table until a query comes, and uses tables again', async () => {
    const { table, tables } = await start();
    publish(table, BATCHED);
    await nextTurn();
    expect(tables.opened).toBe(0);
    for (let turn = 0; turn < 3; turn++) {
      const expected = publish(table, BATCHED);
      expect(await read(table, BATCHED, [turn, 4999])).toEqual(expected([turn, 4999]));
    }
    expect(tables.opened).toBe(layoutOf(BATCHED).buckets);
  });

  test('a bad publication leaves the last one standing', async () => {
    const { table } = await start();
    const expected = publish(table, SMALL);
    expect(() => table.publish(SMALL, new Uint8Array(5))).toThrow(/must be 1600 bytes long, not 5/);
    expect(() => table.publish({ ...SMALL, records: 0 }, new Uint8Array())).toThrow(RangeError);
    expect(await read(table, SMALL, [99])).toEqual(expected([99]));
  });

  test('spreading gives the event loop turns, and leaves the records alone', async () => {
    const records = randomRows(16_384, 256);
    const before = records.slice();
    let done = false;
    void spread(layoutOf({ ...BATCHED, records: 16_384, recordBytes: 256 }), records).then(() => {
      done = true;
    });
    let turns = 0;
    for (; !done; turns++) await nextTurn();
    expect(turns).toBeGreaterThanOrEqual(16);
    expect(Buffer.compare(records, before)).toBe(0);
  });
});

describe('refusing', () => {
  test('a query that is early, of the wrong length, or late', async () => {
    const { table } = await start();
    await expect(table.answer(blankQuery(SMALL))).rejects.toThrow(/Nothing has been published/);
    publish(table, SMALL);
    await expect(table.answer(new Uint8Array(7))).rejects.toThrow(/must be 24976 bytes long, not 7/);
    table.close();
    await expect(table.answer(blankQuery(SMALL))).rejects.toThrow(/closed/);
  });

  const { queryBytes, answerBytes } = readSizes(BATCHED);
  test.for([
    [SMALL, MAX_WAITING_QUERIES, /queries are waiting/],
    [BATCHED, Math.floor((MAX_WAITING_MIB * 2 ** 20) / (queryBytes + answerBytes)), /would pass 512 MiB/],
  ] as const)(
    'too many queries, and closing rejects those that wait (%#)',
    async ([shape, most, message]) => {
      const { table, tables } = await start();
      publish(table, shape);
      const query = blankQuery(shape);
      const outcomes = Array.from({ length: most + 1 }, () =>
        table.answer(query).then(() => 'answered', String),
      );
      table.close();
      expect(await outcomes.pop()).toMatch(message);
      expect(new Set(await Promise.all(outcomes))).toEqual(new Set(['Error: The table was closed']));
      expect(tables.open).toBe(0);
    },
  );

  test('too many publications in use, until they drain', async () => {
    const { table } = await start();
    const ask = () => {
      publish(table, SMALL);
      return table.answer(blankQuery(SMALL));
    };
    const accepted = Array.from({ length: MAX_PUBLICATIONS_IN_USE }, ask);
    await expect(ask()).rejects.toThrow(/older versions are still being read/);
    await Promise.all(accepted);
    expect(await ask()).toHaveLength(readSizes(SMALL).answerBytes);
  });

  test('closing rejects a query that is with the worker', async () => {
    const { table, pool, tables } = await start();
    process.kill(pool.pids[0] as number, 'SIGSTOP');
    publish(table, BATCHED);
    const answer = table.answer(blankQuery(BATCHED));
    while (tables.opened === 0) await nextTurn();
    table.close();
    await expect(answer).rejects.toThrow(/closed/);
    expect(tables.open).toBe(0);
  });
});
