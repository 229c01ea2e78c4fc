import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { loadKernel } from '../../src/index.ts';

const kernel = await loadKernel();

test.each([1, 37, 256])(
  'a slice %i wide sums key rows and table rows, over the seats that are taken',
  (width) => {
    const [slice, keyRows, tableRows] = [width, 48, 21];
    const queries = Array.from({ length: 9 }, () => randomBytes(4 * 80));
    kernel.run({ type: 'open', slice, width, seats: 12 });
    for (const [seat, words] of queries.entries()) kernel.run({ type: 'seat', slice, seat, words });

    for (const emptied of [4, 0]) {
      kernel.run({ type: 'seat', slice, seat: emptied, words: new Uint8Array() });
      queries.splice(emptied, 1);
      const [keys, table] = [randomBytes(2 * keyRows * width), randomBytes(tableRows * width)];
      kernel.run({ type: 'rows', slice, first: 0, count: keyRows, values: keys });
      kernel.run({ type: 'rows', slice, first: keyRows, count: tableRows, values: table });
      const { sums } = kernel.run({ type: 'finish', slice, bytes: 4 * queries.length * width, ticket: 0 });

      const valueAt = (row, column) =>
        row < keyRows
          ? keys.readInt16LE(2 * (column * keyRows + row))
          : table.readInt8((row - keyRows) * width + column);
      const expected = new Uint32Array(queries.length * width);
      for (const at of expected.keys()) {
        for (let row = 0; row < keyRows + tableRows; row++) {
          expected[at] += Math.imul(
            queries[Math.floor(at / width)].readInt32LE(4 * row),
            valueAt(row, at % width),
          );
        }
      }
      expect(new Uint32Array(sums.buffer)).toEqual(expected);
    }
    kernel.run({ type: 'close', slice });
  },
);

test("it refuses what would take it outside a slice's memory", () => {
  const slice = 0;
  kernel.run({ type: 'open', slice, width: 4, seats: 1 });
  const words = new Uint8Array(64);
  expect(() => kernel.run({ type: 'seat', slice, seat: 1, words })).toThrow('no such seat');
  kernel.run({ type: 'seat', slice, seat: 0, words });
  expect(() => kernel.run({ type: 'rows', slice, first: 4, count: 16, values: words })).toThrow(
    "past a query's end",
  );
  expect(() => kernel.run({ type: 'rows', slice, first: 0, count: 5, values: words })).toThrow(
    'wrong length',
  );
  kernel.run({ type: 'rows', slice, first: 0, count: 16, values: words });
  expect(() => kernel.run({ type: 'finish', slice, bytes: 32, ticket: 0 })).toThrow(
    'no result of that length',
  );
});
