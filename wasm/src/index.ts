/** The typed API of Sotto's wasm module. Nothing outside this package sees wasm memory. */

import { PIR_SCHEMES, type Pir, type PirScheme, type QueryDraft } from '@sotto/shared/pir';
import { WasmDraft } from './query.ts';
import { Runtime, type WasmSource } from './runtime.ts';

export type { WasmSource };

export interface WasmPir extends Pir {
  /** The size of the module's memory, which can only grow. */
  heapBytes(): number;
}

/** Starts a new instance of the module. By default it is read from where the build, or Vite, put it. */
export async function loadPir(source?: WasmSource): Promise<WasmPir> {
  const runtime = await Runtime.load(source);
  return {
    draft(scheme: PirScheme, width: number): QueryDraft {
      if (!PIR_SCHEMES.includes(scheme)) {
        throw new RangeError(`Unknown PIR scheme "${scheme}"; expected one of: ${PIR_SCHEMES.join(', ')}`);
      }
      return new WasmDraft(runtime, scheme, width);
    },
    heapBytes: (): number => runtime.glue.HEAPU8.length,
  };
}
