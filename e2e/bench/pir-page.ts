/** The part of the PIR benchmark that runs in the browser: query, decode, and the product kernel in wasm. */
import { pirSizes } from '@sotto/shared/pir';
import { loadPir } from '@sotto/wasm';
import type { Figure } from './report.ts';

const SHAPE = { rows: 32_768, width: 96 } as const;
const SLICE = { rows: 4096, columns: 256, queries: 96 } as const;

/** The mean over a second, after as long again for the compiler. A page's clock is too coarse for one call. */
function meanMs(work: () => void): number {
  const pass = (): number => {
    const startMs = performance.now();
    let count = 0;
    for (; performance.now() - startMs < 1000; count++) work();
    return (performance.now() - startMs) / count;
  };
  pass();
  return pass();
}

export async function measure(): Promise<Figure[]> {
  const pir = await loadPir();
  const queryMs = meanMs(() => pir.draft('matrix', SHAPE.width).aim(1, SHAPE.rows).dispose());

  const query = pir.draft('matrix', SHAPE.width).aim(1, SHAPE.rows);
  const { commonBytes, ownBytes } = pirSizes('matrix', SHAPE);
  const common = crypto.getRandomValues(new Uint8Array(commonBytes));
  const own = crypto.getRandomValues(new Uint8Array(ownBytes));
  const decodeMs = meanMs(() => query.decode(common, own));

  const { rows, columns, queries } = SLICE;
  const words = Uint32Array.from({ length: queries * rows }, () => Math.random() * 2 ** 32);
  const matrix = Int16Array.from({ length: columns * rows }, () => Math.random() * 2 ** 16);
  const productMs = meanMs(() => pir.product(words, matrix, rows));
  const expected = words
    .subarray(0, rows)
    .reduce((sum, word, row) => (sum + Math.imul(word, matrix[row] ?? 0)) >>> 0, 0);
  if (pir.product(words, matrix, rows)[0] !== expected) throw new Error('The product in wasm is wrong');

  return [
    {
      name: 'queryMsChromium',
      value: queryMs,
      atMost: 10,
      meaning: 'A secret, its key and a selector of 32768 rows',
    },
    { name: 'decodeMsChromium', value: decodeMs, atMost: 1, meaning: 'One answer' },
    {
      name: 'productGigaChromium',
      value: (2 * rows * columns * queries) / productMs / 1e6,
      meaning: 'The kernel in wasm SIMD, with copying and packing',
    },
  ];
}
