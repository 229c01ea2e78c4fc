/** The workers' product kernel, compiled to wasm SIMD. */

import type { Runtime } from './runtime.ts';

const bytesOf = (values: Uint32Array | Int16Array): Uint8Array =>
  new Uint8Array(values.buffer, values.byteOffset, values.byteLength);

/** See `WasmPir.product`. */
export function product(
  runtime: Runtime,
  queries: Uint32Array,
  matrix: Int16Array,
  rows: number,
): Uint32Array {
  if (!Number.isInteger(rows) || rows < 2 || rows % 2 !== 0) {
    throw new RangeError(`A product needs an even number of rows, at least 2, not ${rows}`);
  }
  for (const [name, { length }] of Object.entries({ queries, matrix })) {
    if (length === 0 || length % rows !== 0) {
      throw new RangeError(`The ${name} must hold a positive multiple of ${rows} values, not ${length}`);
    }
  }
  const [count, columns] = [queries.length / rows, matrix.length / rows];
  const sums = runtime.call(
    [bytesOf(queries), bytesOf(matrix)],
    4 * count * columns,
    (out, queriesAt, matrixAt) => runtime.glue._sotto_product(queriesAt, count, matrixAt, columns, rows, out),
  );
  return new Uint32Array(sums.buffer);
}
