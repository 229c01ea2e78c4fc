/** Loads the wasm module in a browser or in Node, and lends out its memory for the length of one call. */

import instantiate, { type Glue } from '#glue';

/** The bytes of sotto.wasm, or where to find them. */
export type WasmSource = Uint8Array | URL;

/** The little that is needed of Node. Reaching it through `process` keeps `node:` imports from bundlers. */
interface NodeGlobals {
  process?: { getBuiltinModule?(name: 'fs/promises'): { readFile(path: URL): Promise<Uint8Array> } };
}

async function read(url: URL): Promise<Uint8Array> {
  const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.('fs/promises');
  try {
    if (files && url.protocol === 'file:') return await files.readFile(url);
    const response = await fetch(url);
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    throw new Error(`Can't load the wasm module from ${url}: ${(cause as Error).message}`, { cause });
  }
}

export class Runtime {
  private constructor(readonly glue: Glue) {}

  static async load(source?: WasmSource): Promise<Runtime> {
    // Going by way of the repository's root makes this path right for a bundle in coordinator/dist too.
    const from = source ?? new URL('../../wasm/dist/sotto.wasm', import.meta.url);
    const wasmBinary = from instanceof URL ? await read(from) : from;
    return new Runtime(await instantiate({ wasmBinary, locateFile: (name) => name }));
  }

  /**
   * Copies `inputs` into wasm memory, runs `body` on their addresses and that of an output buffer, and
   * returns a copy of the output. `body` returns 0 for failure. The borrowed memory is zeroed afterwards.
   */
  call(
    inputs: readonly Uint8Array[],
    outputBytes: number,
    body: (output: number, ...inputs: number[]) => number,
  ): Uint8Array {
    const { glue } = this;
    const total = inputs.reduce((sum, input) => sum + input.length, outputBytes);
    const output = glue._malloc(total) >>> 0;
    if (output === 0) throw new Error(`The wasm module has no memory left for ${total} bytes`);
    try {
      let next = output + outputBytes;
      const addresses = inputs.map((input) => {
        glue.HEAPU8.set(input, next);
        next += input.length;
        return next - input.length;
      });
      if (body(output, ...addresses) === 0) throw new Error(this.lastError());
      return glue.HEAPU8.slice(output, output + outputBytes);
    } finally {
      glue.HEAPU8.fill(0, output, output + total);
      glue._free(output);
    }
  }

  private lastError(): string {
    const start = this.glue._sotto_last_error() >>> 0;
    const heap = this.glue.HEAPU8;
    return `The wasm module failed: ${String.fromCharCode(...heap.subarray(start, heap.indexOf(0, start)))}`;
  }
}
