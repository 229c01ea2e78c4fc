/** What the coordinator gives each of its features. */
import type { FastifyBaseLogger } from 'fastify';
import type { Registry } from 'prom-client';
import type { Admission } from './capacity/admission.ts';
import type { Cluster } from './cluster/index.ts';
import type { Config } from './config.ts';
import type { WorkerPool } from './pir/pool.ts';
import type { Accounts } from './storage/accounts.ts';
import type { Database } from './storage/database.ts';
import type { Journal } from './storage/journal.ts';
import type { ServerKey } from './storage/server-key.ts';
import type { Viewers } from './video/keys/viewers.ts';

export interface Services {
  readonly config: Config;
  /** For reading. Changes go through the journal. */
  readonly database: Database;
  readonly journal: Journal;
  readonly cluster: Cluster;
  readonly admission: Admission;
  readonly serverKey: ServerKey;
  readonly accounts: Accounts;
  readonly viewers: Viewers;
  readonly pool: WorkerPool;
  /** Neither metrics nor logs may hold anything about a user. */
  readonly metrics: Registry;
  readonly log: FastifyBaseLogger;
  now(): number;
  crashed(error: unknown): void;
}
