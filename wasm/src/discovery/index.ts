/** The client's side of the oblivious PRFs, whose secrets stay in wasm memory. */

import {
  joinInputs,
  PRF_SUITES,
  type Prf,
  type PrfReceiver,
  type PrfStep,
  type PrfSuite,
  readStep,
  splitValues,
} from '@sotto/shared/discovery/prf';
import { Runtime, type WasmSource } from '../runtime.ts';
import { lendP256 } from './p256.ts';

class WasmReceiver implements PrfReceiver {
  readonly #runtime: Runtime;
  #party: number;

  constructor(runtime: Runtime, suite: PrfSuite, publicKey: Uint8Array) {
    this.#runtime = runtime;
    this.#party = runtime.glue._sotto_prf_open();
    if (this.#party === 0) throw new Error('The wasm module has no memory left for a receiver');
    try {
      const { code } = PRF_SUITES[suite];
      this.#run(publicKey, (party, at, bytes) => runtime.glue._sotto_prf_start(party, code, at, bytes));
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  begin(inputs: readonly Uint8Array[]): Uint8Array {
    return this.#run(joinInputs(inputs), this.#runtime.glue._sotto_prf_begin).bytes;
  }

  step(reply: Uint8Array): PrfStep {
    const { last, bytes } = this.#run(reply, this.#runtime.glue._sotto_prf_step);
    return last ? { values: splitValues(bytes) } : { message: bytes };
  }

  dispose(): void {
    this.#runtime.glue._sotto_prf_close(this.#party);
    this.#party = 0;
  }

  #run(
    input: Uint8Array,
    call: (party: number, at: number, bytes: number) => number,
  ): ReturnType<typeof readStep> {
    const [runtime, party] = [this.#runtime, this.#party];
    if (party === 0) throw new Error('This receiver was disposed of');
    const { glue } = runtime;
    runtime.call([input], 0, (_, at) => call(party, at, input.length));
    return readStep(
      runtime.call([], glue._sotto_prf_output_bytes(party), (out) => glue._sotto_prf_take(party, out)),
    );
  }
}

/** Starts a new instance of the module. By default it is read from where the build, or Vite, put it. */
export async function loadPrf(source?: WasmSource): Promise<Prf> {
  const runtime = await Runtime.load(source);
  lendP256(runtime.glue);
  return { receiver: (suite, publicKey) => new WasmReceiver(runtime, suite, publicKey) };
}
