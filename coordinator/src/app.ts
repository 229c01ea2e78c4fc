/** Assembles a coordinator from its parts. It does not listen; closing the app stops all that it started. */
import rateLimit from '@fastify/rate-limit';
import Fastify, { type FastifyInstance, LogController } from 'fastify';
import { Registry } from 'prom-client';
import { callsPlugin } from './calls/plugin.ts';
import { type Config, isLoopback } from './config.ts';
import { Gateway } from './datagrams/gateway.ts';
import { echoRoute } from './echo/route.ts';
import { healthRoutes } from './health.ts';
import { startLending } from './helpers/index.ts';
import { messagesPlugin } from './messages/plugin.ts';
import { WEB_ROOT, WORKER_PROGRAM } from './paths.ts';
import { WorkerPool } from './pir/pool.ts';
import type { Services } from './services.ts';
import { Accounts } from './storage/accounts.ts';
import { openDatabase } from './storage/database.ts';
import { localJournal } from './storage/journal.ts';
import { loadServerKey } from './storage/server-key.ts';
import { type Certificate, loadCertificate } from './tls.ts';
import { webRoutes } from './web.ts';

export interface Coordinator {
  readonly app: FastifyInstance;
  readonly pool: WorkerPool;
}

async function openNetwork(config: Config): Promise<[Certificate | undefined, Gateway | undefined]> {
  return [await loadCertificate(config), config.udp && (await Gateway.open(config.udp, config.host))];
}

export async function buildCoordinator(config: Config): Promise<Coordinator> {
  const database = openDatabase(config.dataDir);
  const serverKey = loadServerKey(database);
  const [https, gateway] = await openNetwork(config).catch((error: unknown) => {
    database.close();
    throw error;
  });
  const app = Fastify({
    ...(https && { https }),
    logger: { level: config.logLevel, stream: process.stderr },
    // A request's line would hold the user's address.
    logController: new LogController({ disableRequestLogging: true }),
    forceCloseConnections: true,
  }) as FastifyInstance;

  const pool = new WorkerPool({
    size: config.workers,
    threads: config.threads,
    memoryMib: config.workerMemoryMib,
    executable: WORKER_PROGRAM,
    log: app.log,
  });
  const services: Services = {
    config,
    database,
    journal: localJournal,
    serverKey,
    accounts: new Accounts(database),
    pool,
    metrics: new Registry(),
    log: app.log,
    now: Date.now,
    crashed: (error) => app.log.error({ err: error }, 'internal error'),
  };
  const lending = startLending(services);
  app.addHook('onClose', async () => {
    lending.close();
    gateway?.close();
    await pool.close();
    database.close();
  });

  await app.register(rateLimit, { global: false, allowList: ({ ip }) => isLoopback(ip) });
  await app.register(healthRoutes, { ready: () => pool.ready });
  await app.register(callsPlugin, { services, lending, gateway });
  await app.register(messagesPlugin, { services, lending });
  await app.register(lending.routes);
  if (config.echo) await app.register(echoRoute, { config, serverKey: serverKey.publicKey });
  await app.register(webRoutes, { root: WEB_ROOT });
  return { app, pool };
}
