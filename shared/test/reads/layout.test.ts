import { expect, test } from 'vitest';
import { checkTableShape, PIR_SCHEMES } from '../../src/pir.ts';
import { batchPays, layoutOf, type ReadShape, readSizes } from '../../src/reads/layout.ts';

const LARGE: ReadShape = { scheme: 'matrix', records: 262_144, recordBytes: 256, reads: 1, batched: false };

test('the sizes are fixed, as clients and servers must agree on them', () => {
  expect(readSizes(LARGE)).toEqual({ queryBytes: 90_112, answerBytes: 40_960 });
  expect(readSizes({ ...LARGE, reads: 2 })).toEqual({ queryBytes: 180_224, answerBytes: 49_152 });
  expect(readSizes({ ...LARGE, reads: 64, batched: true })).toEqual({
    queryBytes: 5_210_352,
    answerBytes: 387_072,
  });
});

test.for([
  [1, 256],
  [8, 256],
  [8000, 512],
  [3, 8192],
  [10_000, 8192],
] as const)('a table of %i records of %i bytes keeps one to a row', ([records, recordBytes]) => {
  for (const scheme of PIR_SCHEMES) {
    expect(layoutOf({ ...LARGE, scheme, records, recordBytes }).table).toEqual({
      rows: records,
      width: recordBytes,
    });
  }
});

test('a layout holds every record, in tables that a worker accepts', () => {
  for (const scheme of PIR_SCHEMES) {
    for (const batched of [false, true]) {
      for (const [records, recordBytes] of [
        [1, 1],
        [1, 16_384],
        [2 ** 24, 7],
        [2 ** 27, 1],
        [999, 9001],
      ] as const) {
        const { table, code, recordsPerRow } = layoutOf({ scheme, records, recordBytes, reads: 8, batched });
        const lastRow = Math.floor((records - 1) / recordsPerRow);
        checkTableShape(scheme, table);
        expect(table).toEqual({
          rows: (code?.positionOf(lastRow) ?? lastRow) + 1,
          width: recordsPerRow * recordBytes,
        });
      }
    }
  }
});

test.for<[object, RegExp]>([
  [{ records: 0 }, /number of records/],
  [{ records: Number.NaN }, /number of records/],
  [{ records: 2 ** 53 }, /number of records/],
  [{ records: 2 ** 22 + 1 }, /size in bytes must be .* to 1073741824/],
  [{ scheme: 'fastpir', records: 2 ** 20 }, /size in bytes must be .* to 134217728/],
  [{ recordBytes: 0.5 }, /record's size/],
  [{ recordBytes: 16_385 }, /record's size .* to 16384/],
  [{ reads: 0 }, /number of reads/],
  [{ reads: Number.POSITIVE_INFINITY, batched: true }, /number of reads .* to 2048/],
  [{ reads: 2048 }, /query and its answer .* to 134217728/],
  [{ scheme: 'constructor' }, /Unknown PIR scheme/],
])('refuses %j', ([change, message]) => {
  expect(() => readSizes({ ...LARGE, ...change })).toThrow(RangeError);
  expect(() => readSizes({ ...LARGE, ...change })).toThrow(message);
});

test('the batch code pays for many reads of a large table only', () => {
  expect(batchPays({ ...LARGE, reads: 64 })).toBe(true);
  expect(batchPays({ ...LARGE, reads: 2048 })).toBe(true);
  expect(batchPays({ ...LARGE, reads: 2 })).toBe(false);
  expect(batchPays({ ...LARGE, records: 1000, reads: 64 })).toBe(false);
});
