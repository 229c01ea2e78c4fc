/** Contact discovery on the server: its directory, its socket, and the cards that it adds to those of handles. */
import { DISCOVERY_PATH } from '@sotto/shared/discovery/frames';
import { MAX_DISCOVERY_FRAME_BYTES } from '@sotto/shared/discovery/pieces';
import type { PrfSuite } from '@sotto/shared/discovery/prf';
import { CLOSE } from '@sotto/shared/wire/frames';
import type { FastifyInstance } from 'fastify';
import { Counter as Metric } from 'prom-client';
import { Rejection } from '../connections/transport.ts';
import { websocketRoute } from '../connections/websocket.ts';
import type { Listings } from '../messages/index.ts';
import { addGauge } from '../operations/metrics.ts';
import { holderOf, TicketRefusal } from '../operations/tickets.ts';
import type { Services } from '../services.ts';
import type { Database } from '../storage/database.ts';
import { localJournal } from '../storage/journal.ts';
import { Counter } from './counter.ts';
import { Register } from './register.ts';
import { Shelf } from './shelf.ts';

export type { Directory } from './directory.ts';

export interface Discovery {
  readonly directory: Register;
  readonly listings: Listings;
  routes(app: FastifyInstance): Promise<void>;
  close(): Promise<void>;
}

const UPKEEP_MS = 60_000;

/** For a command that has the data to itself. Close it before the database. */
export function openDirectory(database: Database, suite?: PrfSuite): Register {
  return new Register({ database, journal: localJournal, suite, now: Date.now });
}

export function listingsOf({ epochs, entries }: Register): Listings {
  return {
    get revision() {
      return `${epochs.current?.epoch}/${epochs.current?.edition.cardRevision}`;
    },
    cards: () => epochs.current?.edition.cards.values() ?? [],
    set: (account, listing) => entries.list(account, listing),
  };
}

export function startDiscovery(services: Services): Discovery {
  const { config, accounts, metrics, log } = services;
  const { scheme } = config.profile;
  const now = (): number => services.now();
  const register = new Register({ ...services, suite: config.discovery.suite, now });
  // Private reads cost no quota, so they must not be able to take every core from calls.
  const shelf = new Shelf({ scheme, threads: 1, memoryMib: config.workerMemoryMib, log, now });
  const lookups = new Metric({
    name: 'sotto_discovery_lookups_total',
    help: 'Oblivious evaluations that were paid for, with their padding',
    registers: [metrics],
  });
  const { epochs } = register;
  addGauge(
    metrics,
    'sotto_discovery_entries',
    'Identifiers in the filter',
    () => epochs.current?.edition.filter.count ?? 0,
  );
  addGauge(
    metrics,
    'sotto_discovery_key_seconds',
    'When the PRF key in use was made',
    () => epochs.current?.epoch ?? 0,
  );
  const counter = new Counter({
    register,
    shelf,
    scheme,
    config: config.discovery,
    now,
    crashed: services.crashed,
    evaluated: (count) => lookups.inc(count),
    holderOf(ticket) {
      try {
        return holderOf(services, ticket, 'discovery');
      } catch (error) {
        throw error instanceof TicketRefusal ? new Rejection(CLOSE.unauthorized, error.message) : error;
      }
    },
  });

  let timer: NodeJS.Timeout | undefined;
  let closed = false;
  /** Until it has once succeeded, and after a failure: a removal may have been missed. */
  let orphans = true;
  const failed = (error: unknown): void => {
    orphans = true;
    if (!closed) log.warn({ err: error }, "contact discovery's upkeep failed, and will be tried again");
  };
  async function keepUp(): Promise<void> {
    if (orphans) {
      orphans = false;
      await register.entries.eraseOrphans();
      await register.entries.unlistDisabled();
    }
    await register.keepUp(config.discovery.rotateDays);
  }
  accounts.onDisabled((account) => {
    counter.dismiss(account);
    if (!closed) register.entries.list(account, new Uint8Array()).catch(failed);
  });
  accounts.onRemoved((account) => {
    counter.dismiss(account);
    if (!closed) register.entries.eraseOrphans(account).catch(failed);
  });

  return {
    directory: register,
    listings: listingsOf(register),
    async routes(app) {
      app.addHook('onListen', async () => {
        timer ??= setInterval(() => void keepUp().catch(failed), UPKEEP_MS).unref();
        keepUp().catch(failed);
      });
      await app.register(websocketRoute, {
        path: DISCOVERY_PATH,
        maxFrameBytes: MAX_DISCOVERY_FRAME_BYTES,
        maxPerAddress: config.maxPerAddress,
        accept: (socket) => counter.accept(socket),
        shutDown: () => counter.shutDown(),
      });
    },
    async close() {
      closed = true;
      clearInterval(timer);
      await Promise.all([register.close(), shelf.close()]);
    },
  };
}
