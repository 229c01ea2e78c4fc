/** Queries as objects: each secret has exactly one owner, and is erased when that lets go. */

import {
  checkLength,
  checkRows,
  checkWidth,
  type PirScheme,
  pirSizes,
  type Query,
  type QueryDraft,
} from '@sotto/shared/pir';
import type { Runtime } from './runtime.ts';

/** Erases the secrets of queries that were dropped without `dispose`. */
const forgotten = new FinalizationRegistry<() => void>((erase) => erase());

/** Made apart from `Secret`, so that the closure can't keep its owner alive. */
function eraser(runtime: Runtime, address: number): () => void {
  return () => runtime.glue._sotto_erase(address);
}

/** A secret in wasm memory. */
class Secret {
  #address: number | undefined;
  readonly #erase: () => void;

  constructor(
    readonly runtime: Runtime,
    readonly scheme: PirScheme,
    address: number,
  ) {
    this.#address = address;
    this.#erase = eraser(runtime, address);
    forgotten.register(this, this.#erase, this);
  }

  get address(): number {
    if (this.#address === undefined) throw new Error('This query has been disposed of');
    return this.#address;
  }

  erase(): void {
    if (this.#address === undefined) return;
    this.#address = undefined;
    forgotten.unregister(this);
    this.#erase();
  }
}

export class WasmDraft implements QueryDraft {
  readonly key: Uint8Array;
  readonly #width: number;
  /** Undefined once `aim` has taken it. */
  #secret: Secret | undefined;

  constructor(runtime: Runtime, scheme: PirScheme, width: number) {
    checkWidth(width);
    let address = 0;
    const { keyBytes } = pirSizes(scheme, { rows: 1, width });
    this.key = runtime.call([], keyBytes, (key) => {
      address = runtime.glue[`_sotto_draft_${scheme}`](key, keyBytes);
      return address;
    });
    this.#secret = new Secret(runtime, scheme, address);
    this.#width = width;
  }

  aim(row: number, rows: number): Query {
    const secret = this.#secret;
    if (!secret) throw new Error('This draft has been aimed already; every query needs a new draft');
    checkRows(secret.scheme, rows);
    // The message leaves the row out, as it is the user's secret.
    if (!Number.isInteger(row) || row < 0 || row >= rows) {
      throw new RangeError(`The row must be a whole number from 0 to ${rows - 1}`);
    }
    const { runtime, scheme, address } = secret;
    const { selectorBytes } = pirSizes(scheme, { rows, width: this.#width });
    const selector = runtime.call([], selectorBytes, (out) =>
      runtime.glue._sotto_aim(address, row, out, selectorBytes),
    );
    this.#secret = undefined;
    return new WasmQuery(secret, this.#width, selector);
  }

  dispose(): void {
    this.#secret?.erase();
  }
}

class WasmQuery implements Query {
  readonly #secret: Secret;
  readonly #width: number;

  constructor(
    secret: Secret,
    width: number,
    readonly selector: Uint8Array,
  ) {
    this.#secret = secret;
    this.#width = width;
  }

  decode(common: Uint8Array, own: Uint8Array): Uint8Array {
    const { runtime, scheme, address } = this.#secret;
    const width = this.#width;
    const { commonBytes, ownBytes } = pirSizes(scheme, { rows: 1, width });
    checkLength("An answer's common part", common, commonBytes);
    checkLength("An answer's own part", own, ownBytes);
    return runtime.call([common, own], width, (out, commonAt, ownAt) =>
      runtime.glue._sotto_decode(address, commonAt, commonBytes, ownAt, ownBytes, out, width),
    );
  }

  dispose(): void {
    this.#secret.erase();
  }
}
