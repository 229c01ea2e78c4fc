/** What contact discovery tells its user, and what the user can do. These are plain data that can cross to a page. */
import type { PrfSuite } from './prf.ts';

/** Distinct identifiers in one check. */
export const MAX_CONTACTS = 32_768;

/** Only invited and verified accounts have a quota. */
export const STANDINGS = ['none', 'invited', 'verified'] as const;
export type Standing = (typeof STANDINGS)[number];

export interface Quota {
  /** Whole lookups that can be spent now. They are spent in padded batches, of which the least is 16. */
  readonly left: number;
  readonly most: number;
  readonly perDay: number;
}

export interface DiscoveryStatus {
  readonly standing: Standing;
  readonly quota: Quota;
  readonly suite: PrfSuite;
}

export interface CheckProgress {
  /** `asking` counts padded lookups, and `comparing` bytes of the server's list. */
  readonly step: 'asking' | 'comparing';
  readonly done: number;
  readonly total: number;
}

/** It is unverified: the server could have planted it. */
export interface Match {
  readonly identifier: string;
  /** Finds and opens their card, until the server's key next changes. It is a secret. */
  readonly cardSecret: Uint8Array;
}

export interface CheckResult {
  /** In the order asked. */
  readonly matches: readonly Match[];
  /** Those about which this check says nothing. The next check takes them up. */
  readonly unchecked: readonly string[];
  /** Set if the quota ran out part of the way: a sentence for the user, which says when to try again. */
  readonly shortfall?: string;
  /** The lookups that it cost, with padding. */
  readonly spent: number;
  readonly quota: Quota;
  /** How the answers were compared with the server's list. */
  readonly route: 'download' | 'update' | 'private read';
  /** Both ways: for the oblivious PRF, and for the list. */
  readonly bytes: { readonly online: number; readonly filter: number };
}

/** A promise rejects with an `Error` whose message is a sentence for the user. Calls take turns. */
export interface DiscoveryActions {
  /** Asks the server. */
  status(): Promise<DiscoveryStatus>;
  /**
   * Takes E.164 numbers and lower-case mail addresses. Only those not checked before, under the server's present
   * key, cost quota. If that doesn't cover them all, the first are checked; if it covers none, this rejects.
   */
  check(identifiers: readonly string[], onProgress?: (progress: CheckProgress) => void): Promise<CheckResult>;
  /** Ends the check that is running, which rejects. What it has paid for is kept. */
  cancel(): Promise<void>;
  /** Erases what this device remembers of earlier checks, so the next costs quota again. */
  forget(): Promise<void>;
}

/** Where discovery lasts on a device. */
export interface DiscoveryStore {
  read(name: 'values' | 'filter'): Promise<Uint8Array | undefined>;
  /** `undefined` deletes. It resolves once the change would survive a crash. */
  write(name: 'values' | 'filter', bytes: Uint8Array | undefined): Promise<void>;
}
