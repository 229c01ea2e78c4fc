/** The types of dist/sotto.mjs, which Emscripten generates. native/exports.cpp has each function's contract. */

export interface Glue {
  /** Replaced whenever the memory grows, so never keep it across a call. */
  readonly HEAPU8: Uint8Array;
  _malloc(bytes: number): number;
  _free(address: number): void;
  _sotto_last_error(): number;
  _sotto_draft_matrix(keyOut: number, keyBytes: number): number;
  _sotto_draft_fastpir(keyOut: number, keyBytes: number): number;
  _sotto_aim(secret: number, row: number, selectorOut: number, selectorBytes: number): number;
  _sotto_decode(
    secret: number,
    common: number,
    commonBytes: number,
    own: number,
    ownBytes: number,
    rowOut: number,
    width: number,
  ): number;
  _sotto_erase(secret: number): void;
  _sotto_mail_open(): number;
  _sotto_mail_close(party: number): void;
  _sotto_mail_hello(party: number, topics: number): number;
  _sotto_mail_connect(party: number, topics: number, hello: number, bytes: number): number;
  _sotto_mail_sum(
    party: number,
    publicKey: number,
    ciphertexts: number,
    bytes: number,
    first: number,
    offset: number,
    counts: number,
    rows: number,
    sumOut: number,
  ): number;
  _sotto_mail_ask(party: number): number;
  _sotto_mail_verdict(party: number, garbled: number, bytes: number, bitOut: number): number;
  _sotto_mail_garble(party: number, topics: number, count: number, request: number, bytes: number): number;
  _sotto_mail_message_bytes(party: number): number;
  _sotto_mail_take(party: number, out: number): number;
  _sotto_product(
    queries: number,
    count: number,
    matrix: number,
    columns: number,
    rows: number,
    sumsOut: number,
  ): number;
  /** Not an export: the module calls this, once discovery/p256.ts has set it. */
  multiplyP256?: (scalar: number, point: number, productOut: number) => number;
  _sotto_prf_open(): number;
  _sotto_prf_start(party: number, suite: number, publicKey: number, bytes: number): number;
  _sotto_prf_begin(party: number, inputs: number, bytes: number): number;
  _sotto_prf_step(party: number, reply: number, bytes: number): number;
  _sotto_prf_output_bytes(party: number): number;
  _sotto_prf_take(party: number, out: number): number;
  _sotto_prf_close(party: number): void;
  _sotto_slice_open(width: number, seats: number): number;
  _sotto_slice_seat(slice: number, seat: number, words: number, bytes: number): number;
  _sotto_slice_add(slice: number, first: number, rows: number, values: number, bytes: number): number;
  _sotto_slice_take(slice: number, out: number, bytes: number): number;
  _sotto_slice_close(slice: number): void;
}

export default function instantiate(options: {
  wasmBinary: Uint8Array;
  locateFile: (name: string) => string;
}): Promise<Glue>;
