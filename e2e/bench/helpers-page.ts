/** The part of the helpers' benchmark that runs in the browser: the kernel, driven as a helper drives it. */
import { randomBytes } from '@sotto/shared/bytes';
import { loadKernel } from '@sotto/wasm';
import { percentile } from '../audio/percentile.ts';

/** workers/bench/avx2_product.cpp has the same shape. */
const [QUERIES, ROWS, WIDTH] = [960, 1024, 512];
const RUNS = 41;

/** The 16-bit multiply-adds a second of the median run, with the rows' copying and packing. */
export async function measure(): Promise<number> {
  const kernel = await loadKernel();
  const [slice, words, values] = [0, randomBytes(4 * ROWS), randomBytes(ROWS * WIDTH)];
  kernel.run({ type: 'open', slice, width: WIDTH, seats: QUERIES });
  for (let seat = 0; seat < QUERIES; seat++) kernel.run({ type: 'seat', slice, seat, words });
  const ms = Array.from({ length: RUNS }, () => {
    const startMs = performance.now();
    kernel.run({ type: 'rows', slice, first: 0, count: ROWS, values });
    return performance.now() - startMs;
  });

  const result = kernel.run({ type: 'finish', slice, bytes: 4 * QUERIES * WIDTH, ticket: 0 });
  const [query, table] = [new Uint32Array(words.buffer), new Int8Array(values.buffer)];
  const expected = Array.from({ length: WIDTH }, (_, column) =>
    query.reduce(
      (sum, word, row) => (sum + Math.imul(word, RUNS * (table[row * WIDTH + column] ?? 0))) >>> 0,
      0,
    ),
  );
  if (!result || new Uint32Array(result.sums.buffer).some((sum, at) => sum !== expected[at % WIDTH])) {
    throw new Error('The product in wasm is wrong');
  }
  return (2000 * QUERIES * ROWS * WIDTH) / percentile(ms, 50);
}
