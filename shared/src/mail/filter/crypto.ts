/** The cryptography that the filter's client needs. `@sotto/wasm` provides it. */
import type { Span } from './layout.ts';
import type { Model } from './model.ts';

/** One connection's side of both circuits. Its secrets stay inside it. After an error it is of no more use. */
export interface FilterParty {
  /** The base transfers for one kind of run: a hello each way, once. */
  hello(kind: Model['kind']): Uint8Array;
  connect(kind: Model['kind'], hello: Uint8Array): void;
  /** The masked, encrypted sum of each count times its row of one column. Its mask goes into the next circuit. */
  sum(ciphertexts: Uint8Array, span: Span, counts: Uint8Array): Uint8Array;
  /** After one sum: the request for the provider's circuit. */
  ask(): Uint8Array;
  /** Any bytes of the right length give a verdict. */
  isSpam(garbled: Uint8Array): boolean;
  /** After a sum for each of `topics`: the circuit that gives the provider the one whose sum is greatest. */
  garble(topics: readonly number[], request: Uint8Array): Uint8Array;
  dispose(): void;
}

export interface MailCrypto {
  party(): FilterParty;
}
