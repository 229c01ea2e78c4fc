/** Joining several coordinators into one service, through NATS. */
import type { Config } from '../config.ts';
import { messageOf, OperatorError } from '../errors.ts';
import { admit } from './admission.ts';
import { ALONE, type Cluster, type ClusterParts, type Membership } from './cluster.ts';
import { Link } from './link.ts';
import { ClusterNode } from './node.ts';
import { forgetPosition, isClusterData } from './position.ts';
import { openStores } from './stores.ts';
import { agree, termsOf } from './terms.ts';

export { ALONE, type Cluster, type Membership, Outdated } from './cluster.ts';
export { isClusterData } from './position.ts';

/** Call it before opening the database, which it may replace with the cluster's. */
export async function joinCluster(config: Config): Promise<Membership> {
  if (!config.nats) return { attach: runAlone, close: async () => undefined };
  const link = await Link.open(config.nats);
  try {
    const stores = await openStores(link);
    await agree(stores, termsOf(config));
    const notice = await admit(stores, config.dataDir);
    return {
      attach(parts) {
        if (notice) parts.log.warn(notice);
        return new ClusterNode(config, stores, parts);
      },
      close: () => link.close(),
    };
  } catch (error) {
    await link.close();
    throw error instanceof OperatorError
      ? error
      : new OperatorError(`can't join the cluster: ${messageOf(error)}`);
  }
}

/** From here on the data parts from the cluster's, so it must not pass for a node's again. */
function runAlone({ database, log }: ClusterParts): Cluster {
  if (isClusterData(database)) {
    log.warn("this data was a node's. Without --nats it leaves that cluster, and can't rejoin it");
    forgetPosition(database);
  }
  return ALONE;
}
