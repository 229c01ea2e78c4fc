/** The settings that all nodes must share. They stand in a lease, so they can change once every node has stopped. */
import type { Config } from '../config.ts';
import { OperatorError } from '../errors.ts';
import { MIGRATIONS } from '../storage/database.ts';
import { LEASE_MS, type Stores, unlessTaken } from './stores.ts';

/** Raise it when nodes can no longer work with those of the last release. */
const CLUSTER_PROTOCOL = 1;
const KEY = 'terms';

export type Terms = Readonly<Record<string, string | number>>;

export function termsOf({ profile, maxRows, messageRoundMs, discovery }: Config): Terms {
  return {
    'cluster protocol': CLUSTER_PROTOCOL,
    'database schema': MIGRATIONS.length,
    '--pir': profile.scheme,
    '--tick-ms': profile.tickMs,
    '--round-ticks': profile.roundTicks,
    '--mailbox-bytes': profile.mailboxBytes,
    '--channels': profile.channels,
    '--max-users': maxRows,
    '--message-round-ms': messageRoundMs,
    '--discovery-suite': discovery.suite,
    '--discovery-quota': discovery.quota,
    '--discovery-refill': discovery.refillPerDay,
  };
}

/** Sets or renews the cluster's terms. Throws an `OperatorError` if it has others. */
export async function agree({ leases }: Stores, terms: Terms): Promise<void> {
  const value = JSON.stringify(terms);
  let entry = await leases.get(KEY);
  while (entry?.operation !== 'PUT') {
    if (await unlessTaken(leases.create(KEY, value))) return;
    entry = await leases.get(KEY);
  }
  const theirs = entry.json<Terms>();
  const differing = Object.keys(terms).filter((name) => terms[name] !== theirs[name]);
  if (differing.length > 0) {
    const list = (side: Terms): string => differing.map((name) => `${name} ${side[name]}`).join(', ');
    throw new OperatorError(
      `the cluster runs with ${list(theirs)}, but this node has ${list(terms)}. ` +
        `To change the cluster's, stop every node and wait ${LEASE_MS / 1000} s`,
    );
  }
  await unlessTaken(leases.update(KEY, value, entry.revision));
}
