/** What the rest of the coordinator sees of a cluster. A server on its own has one that does nothing. */
import type { FastifyBaseLogger } from 'fastify';
import type { Registry } from 'prom-client';
import type { Rows } from '../calls/rows.ts';
import type { Service } from '../connections/service.ts';
import type { Database } from '../storage/database.ts';
import { type Journal, localJournal } from '../storage/journal.ts';

export interface Cluster {
  readonly journal: Journal;
  /** Every node's rows, for the switchboard. */
  readonly rows: Rows | undefined;
  /** False while this node is cut off from the others. */
  readonly ready: boolean;
  /**
   * Resolves if this node can't go on. With `Outdated` it should be closed and built again, which brings its
   * data up to date. Any other error is for the operator.
   */
  readonly failed: Promise<Error>;
  /**
   * Makes a service part of the cluster. An account's connection to it ends when one on another node calls
   * `supersede`, and all are sent away while this node is cut off. `name` is one word, the same on every node.
   */
  share(name: string, service: Service): Service;
  /** Catches up with the journal. Call it once every kind of change is registered, before listening. */
  start(): Promise<void>;
  /** Call it just before features save as they close. They then wait only a moment for the journal. */
  leaving(): void;
  /** Call it once the clients have gone, and before the database closes. */
  close(): Promise<void>;
}

export interface ClusterParts {
  readonly database: Database;
  readonly log: FastifyBaseLogger;
  readonly metrics: Registry;
}

/** A place in a cluster, with the data folder made ready for it. */
export interface Membership {
  attach(parts: ClusterParts): Cluster;
  /** For when the server fails before `attach`. */
  close(): Promise<void>;
}

/** The journal no longer holds what this node's data would need to catch up. */
export class Outdated extends Error {
  override readonly name = 'Outdated';
}

export const ALONE: Cluster = {
  journal: localJournal,
  rows: undefined,
  ready: true,
  failed: new Promise(() => undefined),
  share: (_name, service) => service,
  start: async () => undefined,
  leaving: () => undefined,
  close: async () => undefined,
};
