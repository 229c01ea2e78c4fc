/** The server's list of who can be found, as verification and the operator's commands use it. */
import type { Standing } from '@sotto/shared/discovery/view';

/** That one account can be found by. With more, the cards of a full server could outgrow the table for private reads. */
export const MAX_IDENTIFIERS_PER_ACCOUNT = 6;
export const MAX_ENTRIES = 2 ** 26;

export interface Listed {
  readonly identifier: string;
  readonly source: 'verified' | 'imported';
}

export interface Imported {
  readonly identifier: string;
  /** Without one it matches, but nobody can knock there until someone proves it. */
  readonly account?: Uint8Array | undefined;
}

/** `taken`: another account has proved it. `opted out`: whoever proved it has chosen not to be found. */
export type Outcome = 'added' | 'unchanged' | 'no account' | 'too many' | 'full' | 'taken' | 'opted out';

/**
 * Identifiers are E.164 numbers or lower-case mail addresses, already normalised. One that is empty or longer than
 * `MAX_IDENTIFIER_BYTES` gets a RangeError. Every change goes through the journal, and has been applied on this node
 * when it resolves.
 */
export interface Directory {
  /**
   * The account has proved the identifier, and takes it from any other. That makes it verified. With `findable` false
   * it gets its quota, and stays out of the filter. The outcome is never `taken` or `opted out`.
   */
  register(account: Uint8Array, identifier: string, findable?: boolean): Promise<Outcome>;
  /** Opts out with one identifier, or with all. The account stays verified. Resolves with how many were removed. */
  remove(account: Uint8Array, identifier?: string): Promise<number>;
  /** Takes any number, a few hundred to each change. Resolves with an outcome for each. */
  import(entries: readonly Imported[]): Promise<Outcome[]>;
  /** Removes those of them that were imported. Resolves with how many that was. */
  withdraw(identifiers: readonly string[]): Promise<number>;
  /** What the account can be found by. */
  listedFor(account: Uint8Array): Listed[];
  standingOf(account: Uint8Array): Standing;
  /** Changes the PRF key. It resolves once every entry is under the new one, about a minute for a million. */
  rotate(): Promise<void>;
}
