/** The typed API of Sotto's wasm module. Nothing outside this package sees wasm memory. */

import { checkScheme, type Pir, type PirScheme, type QueryDraft } from '@sotto/shared/pir';
import { product } from './product.ts';
import { WasmDraft } from './query.ts';
import { Runtime, type WasmSource } from './runtime.ts';

export { loadPrf } from './discovery/index.ts';
export { loadKernel } from './helpers/index.ts';
export { loadMailCrypto } from './mail/index.ts';
export type { WasmSource };

export interface WasmPir extends Pir {
  /** The size of the module's memory, which can only grow. */
  heapBytes(): number;
  /**
   * queries * matrix mod 2^32, by the workers' kernel. Each query and each of the matrix's columns is `rows`
   * consecutive values, an even number. The result has a word for each column, query by query.
   */
  product(queries: Uint32Array, matrix: Int16Array, rows: number): Uint32Array;
}

/** Starts a new instance of the module. By default it is read from where the build, or Vite, put it. */
export async function loadPir(source?: WasmSource): Promise<WasmPir> {
  const runtime = await Runtime.load(source);
  return {
    draft(scheme: PirScheme, width: number): QueryDraft {
      checkScheme(scheme);
      return new WasmDraft(runtime, scheme, width);
    },
    product: (queries, matrix, rows) => product(runtime, queries, matrix, rows),
    heapBytes: (): number => runtime.glue.HEAPU8.length,
  };
}
