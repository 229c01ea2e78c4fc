/** Joining several coordinators into one service, through NATS. */
import type { Config } from '../config.ts';
import { ALONE, type Membership } from './cluster.ts';

export { ALONE, type Cluster, type Membership, Outdated } from './cluster.ts';

/** Call it before opening the database, which it may replace with the cluster's. */
export async function joinCluster(_config: Config): Promise<Membership> {
  return { attach: () => ALONE, close: async () => undefined };
}
