/** What the protocol knows of the oblivious PRFs. `shared/native/discovery/prf.h` is the same interface in C++. */
import { pack, u8 } from '../bytes.ts';
import { chunks } from '../wire/formats.ts';

/** `batch` is the most values in one batch, which keeps each message, and each turn at the worker, short. */
export const PRF_SUITES = {
  voprf: { code: 1, batch: 1024 },
  'naor-reingold': { code: 2, batch: 256 },
  lowmc: { code: 3, batch: 256 },
} as const;
export type PrfSuite = keyof typeof PRF_SUITES;
export const PRF_SUITE_NAMES = Object.keys(PRF_SUITES) as PrfSuite[];
export const DEFAULT_PRF_SUITE: PrfSuite = 'voprf';

export const PRF_SEED_BYTES = 32;
/** Of a suite's 64 bytes, the first that the protocol keeps. */
export const VALUE_BYTES = 32;
/** In UTF-8. The longest mail address has 254. */
export const MAX_IDENTIFIER_BYTES = 255;
/** For a message from the receiver. */
export const MAX_PRF_REQUEST_BYTES = 2 ** 20;
export const MAX_EXCHANGES = 8;

/** Their codes count from 1. */
const PRF_FAULTS = ['malformed', 'invalid point', 'bad proof', 'cheating'] as const;
export type PrfFault = (typeof PRF_FAULTS)[number];

/** The other side sent something that no honest party would. */
export class PrfError extends Error {
  override readonly name = 'PrfError';
  readonly fault: PrfFault;

  constructor(fault: PrfFault, message: string) {
    super(message);
    this.fault = fault;
  }
}

/** How both targets' C++ says what became of a step: by one of these in the first byte, or else 1 + a fault's code. */
const STEP_STATUS = { more: 0, last: 1 } as const;

/** Reads such a result, and throws the `PrfError` that it may name. */
export function readStep(result: Uint8Array): { readonly last: boolean; readonly bytes: Uint8Array } {
  const [status = 0] = result;
  const bytes = result.subarray(1);
  const fault = PRF_FAULTS[status - 2];
  if (fault) throw new PrfError(fault, String.fromCharCode(...bytes));
  return { last: status === STEP_STATUS.last, bytes };
}

/** Inputs, as the C++ takes them. */
export const joinInputs = (inputs: readonly Uint8Array[]): Uint8Array =>
  pack(inputs.flatMap((input) => [u8(input.length), input]));

/** Values, from a suite's 64 bytes for each. */
export const splitValues = (bytes: Uint8Array): Uint8Array[] =>
  chunks(bytes, 64).map((value) => new Uint8Array(value.subarray(0, VALUE_BYTES)));

export type PrfStep = { readonly message: Uint8Array } | { readonly values: readonly Uint8Array[] };

/** The client's side of one connection. After a `PrfError` it can only be disposed of. */
export interface PrfReceiver {
  /** Starts a batch, and gives its first message. */
  begin(inputs: readonly Uint8Array[]): Uint8Array;
  /** Takes the server's reply. Gives the next message, or at last a value for each input. */
  step(reply: Uint8Array): PrfStep;
  /** Erases its secrets. */
  dispose(): void;
}

export interface Prf {
  /** Throws a `PrfError` if the key is no valid one. */
  receiver(suite: PrfSuite, publicKey: Uint8Array): PrfReceiver;
}
