/** The product kernel in wasm SIMD, against plain arithmetic. */

import { randomFillSync } from 'node:crypto';
import { expect, it } from 'vitest';
import { loadPir } from '../src/index.ts';

const pir = await loadPir();

function plainProduct(queries: Uint32Array, matrix: Int16Array, rows: number): Uint32Array {
  const columns = matrix.length / rows;
  return Uint32Array.from({ length: (queries.length / rows) * columns }, (_, at) => {
    const query = queries.subarray(Math.floor(at / columns) * rows);
    const column = matrix.subarray((at % columns) * rows).subarray(0, rows);
    return column.reduce((sum, value, row) => (sum + Math.imul(value, query[row] ?? 0)) | 0, 0);
  });
}

it.each([
  [1, 2, 1],
  [2, 382, 7],
  [3, 384, 16],
  [7, 386, 33],
  [97, 1000, 96],
])('multiplies %i queries by %i rows of %i columns', (count, rows, columns) => {
  const queries = randomFillSync(new Uint32Array(count * rows));
  const matrix = randomFillSync(new Int16Array(columns * rows));
  expect(pir.product(queries, matrix, rows)).toEqual(plainProduct(queries, matrix, rows));
});

it('wraps at the extremes of both operands', () => {
  const words = [0x7fff, 0x8000, 0x7fff8000, 0x80000000, 0xffff8000, 0xffffffff];
  const queries = Uint32Array.from(words.flatMap((word) => [word, word]));
  const matrix = Int16Array.of(-32768, -32768, 32767, 32767);
  expect(pir.product(queries, matrix, 2)).toEqual(plainProduct(queries, matrix, 2));
});

it('refuses shapes that do not fit', () => {
  expect(() => pir.product(new Uint32Array(3), new Int16Array(3), 3)).toThrow('even number of rows');
  expect(() => pir.product(new Uint32Array(4), new Int16Array(6), 4)).toThrow('multiple of 4 values, not 6');
});
