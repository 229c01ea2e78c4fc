/** The types of dist/sotto.mjs, which Emscripten generates. native/exports.cpp has each function's contract. */

export interface Glue {
  /** Replaced whenever the memory grows, so never keep it across a call. */
  readonly HEAPU8: Uint8Array;
  _malloc(bytes: number): number;
  _free(address: number): void;
  _sotto_last_error(): number;
  _sotto_matrix_draft(keyOut: number): number;
  _sotto_matrix_aim(secret: number, row: number, rows: number, selectorOut: number): number;
  _sotto_matrix_decode(secret: number, width: number, common: number, own: number, rowOut: number): number;
  _sotto_matrix_erase(secret: number): void;
}

export default function instantiate(options: {
  wasmBinary: Uint8Array;
  locateFile: (name: string) => string;
}): Promise<Glue>;
