/** The operator's choices for contact discovery. */
import { DEFAULT_PRF_SUITE, type PrfSuite } from '@sotto/shared/discovery/prf';

export interface DiscoveryConfig {
  readonly suite: PrfSuite;
  /** The most lookups that an account can save up. */
  readonly quota: number;
  readonly refillPerDay: number;
  /** With 0, the key changes only when the operator says so. */
  readonly rotateDays: number;
}

/** Between two keys the quota refills whole, since a new key voids what clients remember. */
export const DISCOVERY_DEFAULTS: DiscoveryConfig = {
  suite: DEFAULT_PRF_SUITE,
  quota: 16_384,
  refillPerDay: 200,
  rotateDays: 90,
};
