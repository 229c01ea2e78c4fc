/** Projects what a service of any size needs: how many coordinators, and the cores, memory and bandwidth of each. */

import { PLAN_LIMITS, type Profile } from '@sotto/shared/plan';
import { greatest } from '../greatest.ts';
import {
  BUSY_SHARE,
  callsDemand,
  type Demand,
  messagesDemand,
  type Speed,
  TABLE_FILL,
  totalDemand,
  type Workload,
} from './model.ts';

export interface Audience {
  readonly profile: Profile;
  readonly messageRoundMs: number;
  /** Online at once. */
  readonly users: number;
  /** Whether each is to have a data channel for voice. Otherwise they have one only while there is time to spare. */
  readonly datagrams?: boolean;
}

export interface Sizing {
  /** Rows in the voice table. `checkPlan` says whether clients would take so many with this profile. */
  readonly rows: number;
  /** Coordinators, of which each has one event loop. More than one need a cluster. */
  readonly nodes: number;
  readonly usersPerNode: number;
  /** For each coordinator with its workers, with room for bursts. */
  readonly coresPerNode: number;
  readonly memoryBytesPerNode: number;
  /** What one coordinator's people take, with no room to spare. */
  readonly calls: Demand;
  readonly messages: Demand;
  readonly total: Demand;
}

export function sizeFor({ profile, messageRoundMs, users, datagrams }: Audience, speed: Speed): Sizing {
  const rows = Math.min(Math.ceil(users / TABLE_FILL), PLAN_LIMITS.rows[1]);
  const at = (local: number): Workload => ({
    profile,
    messageRoundMs,
    users: local,
    dataChannels: datagrams ? local : 0,
    rows,
  });
  const perLoop = greatest(users, (local) => totalDemand(at(local), speed).loopCores <= BUSY_SHARE);
  const nodes = Math.ceil(users / Math.max(1, perLoop));
  const workload = at(Math.ceil(users / nodes));
  const total = totalDemand(workload, speed);
  return {
    rows,
    nodes,
    usersPerNode: workload.users,
    coresPerNode: Math.ceil((total.workerCores + total.loopCores) / BUSY_SHARE),
    // By default the workers may use half of the memory.
    memoryBytesPerNode: Math.max(total.workerBytes + total.coordinatorBytes, (16 / 7) * total.workerBytes),
    calls: callsDemand(workload, speed),
    messages: messagesDemand(workload, speed),
    total,
  };
}
