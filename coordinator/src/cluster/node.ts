/** A running node: it ties the journal, the rows and the leases to the link, and decides when it is cut off. */

import { setTimeout as sleep } from 'node:timers/promises';
import { Counter } from 'prom-client';
import type { Config } from '../config.ts';
import type { Service } from '../connections/service.ts';
import { messageOf, OperatorError } from '../errors.ts';
import { addGauge } from '../operations/metrics.ts';
import type { Cluster, ClusterParts } from './cluster.ts';
import { Leases } from './leases.ts';
import { Sessions } from './sessions.ts';
import { SharedRows } from './shared-rows.ts';
import { compact } from './snapshots.ts';
import { LEASE_MS, type Stores } from './stores.ts';
import { StreamJournal } from './stream-journal.ts';
import { agree, termsOf } from './terms.ts';

/**
 * How long a node keeps its clients without NATS. It can't tell its own isolation from a restart of NATS, after
 * which sending everyone away would only have made the gap longer.
 */
export const GRACE_MS = 5000;
/** How long a node that is stopping waits for its last changes to be stored. */
export const FAREWELL_MS = 3000;
const CHORE_MS = LEASE_MS / 5;
/** Trouble comes in bursts, of which one line says enough. */
const QUIET_MS = 5000;
/** Enough to have heard every other node's rows. */
const LISTEN_TICKS = 3;

export class ClusterNode implements Cluster {
  readonly journal: StreamJournal;
  readonly rows: SharedRows;
  readonly failed: Promise<Error>;
  readonly #config: Config;
  readonly #stores: Stores;
  readonly #parts: ClusterParts;
  readonly #leases: Leases;
  readonly #sessions: Sessions[] = [];
  readonly #stopping = new AbortController();
  #state: 'starting' | 'ready' | 'cut off' | 'ended' = 'starting';
  #fail: (error: Error) => void = () => undefined;
  #started: () => void = () => undefined;
  #grace: NodeJS.Timeout | undefined;
  #farewell: NodeJS.Timeout | undefined;
  #quietUntilMs = 0;
  /** Whether the journal has caught up since the link was last given up. */
  #following = false;
  #leasedUntilMs = 0;

  constructor(config: Config, stores: Stores, parts: ClusterParts) {
    const { link } = stores;
    this.#config = config;
    this.#stores = stores;
    this.#parts = parts;
    this.failed = new Promise((resolve) => {
      this.#fail = (error) => {
        this.#state = 'ended';
        this.journal.close();
        resolve(error);
      };
    });
    this.#leases = new Leases(stores, config.maxRows);
    this.journal = new StreamJournal(stores, parts.database, {
      caughtUp: () => this.#caughtUp(),
      failed: (error) => this.#fail(error),
      trouble: (error) => this.#trouble(error),
    });
    const mistimed = this.#measure();
    this.rows = new SharedRows(config, {
      leases: this.#leases,
      linked: () => link.up,
      publish: (piece) => link.publish(`sotto.rows.${link.id}`, piece),
      mistimed: () => mistimed.inc(),
    });
    link.subscribe('sotto.rows.*', (node, piece) => this.rows.receive(node, piece));
    link.on('trouble', (error) => this.#trouble(error));
    link.on('down', () => {
      parts.log.warn('the link to NATS is down');
      this.#grace ??= setTimeout(() => {
        this.#following = false;
        this.#review();
      }, GRACE_MS);
    });
    link.on('up', () => {
      parts.log.warn('the link to NATS is back');
      clearTimeout(this.#grace);
      this.#grace = undefined;
    });
    void link.connection.closed().then((error) => {
      if (error) this.#fail(new OperatorError(`NATS ended this node's connection: ${error.message}`));
    });
  }

  get ready(): boolean {
    return this.#state === 'ready';
  }

  share(name: string, service: Service): Service {
    const sessions = new Sessions(this.#stores.link, name);
    this.#sessions.push(sessions);
    return sessions.wrap(service, () => this.ready);
  }

  async start(): Promise<void> {
    const renew = (): Promise<void> => this.#renew();
    const caughtUp = new Promise<void>((resolve) => {
      this.#started = resolve;
    });
    void this.journal.follow();
    void this.#repeat(renew);
    void this.#repeat(async () => this.#review());
    void this.#repeat(() => compact(this.#stores, this.#parts.database));
    const prepared = Promise.all([caughtUp, renew(), sleep(LISTEN_TICKS * this.#config.profile.tickMs)]);
    const outcome = await Promise.race([prepared, this.failed]).catch((error: Error) => error);
    if (outcome instanceof Error) throw new OperatorError(`can't join the cluster: ${outcome.message}`);
  }

  leaving(): void {
    this.#state = 'ended';
    this.#farewell ??= setTimeout(() => this.journal.close(), FAREWELL_MS);
  }

  async close(): Promise<void> {
    const { link } = this.#stores;
    this.leaving();
    this.#stopping.abort();
    await this.journal.flush();
    this.journal.close();
    clearTimeout(this.#farewell);
    // Failing that, they expire.
    await this.#leases.releaseAll().catch(() => undefined);
    await link.close();
    clearTimeout(this.#grace);
  }

  async #renew(): Promise<void> {
    await this.#stores.link.during(agree(this.#stores, termsOf(this.#config)));
    await this.#leases.renew();
    this.#leasedUntilMs = performance.now() + LEASE_MS;
    this.#review();
  }

  #caughtUp(): void {
    this.#following = true;
    this.#review();
    // Only its leases are missing. If this fails, the next renewal reports why.
    if (this.#state === 'cut off') this.#renew().catch(() => undefined);
    this.#started();
  }

  /** A link that is up is not enough: on the smaller side of a split, NATS answers and JetStream doesn't. */
  #review(): void {
    if (this.#following && performance.now() < this.#leasedUntilMs) this.#join();
    else this.#cutOff();
  }

  #join(): void {
    if (this.#state === 'cut off') this.#parts.log.warn('this node has rejoined its cluster');
    if (this.#state !== 'ended') this.#state = 'ready';
  }

  #cutOff(): void {
    if (this.#state !== 'ready') return;
    this.#state = 'cut off';
    this.#parts.log.error('this node is cut off from its cluster, and sends its clients away');
    for (const sessions of this.#sessions) sessions.sendAway();
  }

  async #repeat(chore: () => Promise<void>): Promise<void> {
    const { link } = this.#stores;
    const { signal } = this.#stopping;
    while (await sleep(CHORE_MS, true, { signal }).catch(() => false)) {
      try {
        if (link.up) await chore();
      } catch (error) {
        if (error instanceof OperatorError) return this.#fail(error);
        if (link.up) this.#trouble(error);
      }
    }
  }

  #trouble(error: unknown): void {
    if (this.#state === 'ended' || performance.now() < this.#quietUntilMs) return;
    this.#quietUntilMs = performance.now() + QUIET_MS;
    this.#parts.log.warn({ cause: messageOf(error) }, 'an exchange with NATS failed');
  }

  #measure(): Counter {
    const registers = [this.#parts.metrics];
    const gauge = (name: string, help: string, read: () => number): void =>
      addGauge(this.#parts.metrics, `sotto_cluster_${name}`, help, read);
    gauge('linked', 'Whether this node reaches NATS', () => Number(this.#stores.link.up));
    gauge('nodes', 'Nodes heard lately, this one included', () => this.rows.elsewhere.nodes + 1);
    gauge('clients_elsewhere', 'Clients seated on other nodes', () => this.rows.elsewhere.clients);
    gauge('leased_rows', "This node's share of the rows", () => this.#leases.rows);
    gauge('journal_position', 'The last message of the journal applied here', () => this.journal.sequence);
    gauge('journal_backlog', "This node's changes that are not yet applied", () => this.journal.backlog);
    const help = "Pieces of other nodes' rows that missed their tick";
    return new Counter({ name: 'sotto_cluster_mistimed_pieces_total', help, registers });
  }
}
