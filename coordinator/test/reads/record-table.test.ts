import type { ReadShape } from '@sotto/shared/reads/layout';
import { PrivateRead } from '@sotto/shared/reads/private-read';
import { loadPir } from '@sotto/wasm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { RecordTable } from '../../src/reads/record-table.ts';
import { randomRows, startPool } from '../pir/fixtures.ts';

const pir = await loadPir();

async function start() {
  const { pool } = await startPool();
  const table = new RecordTable((scheme, width) => pool.table(scheme, width));
  return { table, pool };
}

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
    const spread = Array.from({ length: shape.reads }, (_, index) => (index * 7919) % shape.records);
    const wishes = [spread, [shape.records - 1, 0], []];
    expect(await Promise.all(wishes.map((wanted) => read(table, shape, wanted)))).toEqual(
      wishes.map(expected),
    );
  });
});
