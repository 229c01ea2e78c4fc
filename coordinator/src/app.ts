/** Assembles a coordinator from its parts. It does not listen; closing the app stops all that it started. */
import rateLimit from '@fastify/rate-limit';
import Fastify, { type FastifyInstance, LogController } from 'fastify';
import { maxFrameBytes } from './calls/inbox.ts';
import { Switchboard } from './calls/switchboard.ts';
import { startClock } from './clock.ts';
import { type Config, isLoopback } from './config.ts';
import { Hub } from './connections/hub.ts';
import { websocketRoute } from './connections/websocket.ts';
import { Gateway } from './datagrams/gateway.ts';
import { echoRoute } from './echo/route.ts';
import { healthRoutes } from './health.ts';
import { WEB_ROOT, WORKER_PROGRAM } from './paths.ts';
import { WorkerPool } from './pir/pool.ts';
import { Accounts } from './storage/accounts.ts';
import { openDatabase } from './storage/database.ts';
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

  const { profile, minRows, maxRows, echo } = config;
  const pool = new WorkerPool({
    size: config.workers,
    threads: config.threads,
    memoryMib: config.workerMemoryMib,
    executable: WORKER_PROGRAM,
    log: app.log,
  });
  const switchboard = new Switchboard({
    profile,
    minRows,
    maxRows,
    table: pool.table(profile.scheme, profile.mailboxBytes),
    now: Date.now,
    measured: (cost) => app.log.debug(cost, 'tick'),
  });
  const crashed = (error: unknown): void => app.log.error({ err: error }, 'internal error');
  const hub = new Hub({
    serverKey,
    accounts: new Accounts(database),
    switchboard,
    echo,
    now: Date.now,
    crashed,
  });
  const stopClock = startClock(profile.tickMs, (tick) => void hub.tick(tick).catch(crashed));
  app.addHook('onClose', async () => {
    stopClock();
    gateway?.close();
    await pool.close();
    database.close();
  });

  await app.register(rateLimit, { global: false, allowList: ({ ip }) => isLoopback(ip) });
  await app.register(healthRoutes, { ready: () => pool.ready });
  await app.register(websocketRoute, {
    hub,
    maxFrameBytes: maxFrameBytes(profile, maxRows),
    maxPerAddress: config.maxPerAddress,
    gateway,
  });
  if (echo) await app.register(echoRoute, { config, serverKey: serverKey.publicKey });
  await app.register(webRoutes, { root: WEB_ROOT });
  return { app, pool };
}
