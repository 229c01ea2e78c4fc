/** Assembles a coordinator from its parts. It does not listen for clients; closing the app stops all that it started. */
import type { Server } from 'node:https';
import type { FastifyInstance } from 'fastify';
import { Registry } from 'prom-client';
import { callsPlugin } from './calls/plugin.ts';
import { startAdmission } from './capacity/admission.ts';
import { type Cluster, joinCluster } from './cluster/index.ts';
import type { Config } from './config.ts';
import { Gateway } from './datagrams/gateway.ts';
import { type Directory, startDiscovery } from './discovery/index.ts';
import { changeDirectory } from './discovery/verification/orders.ts';
import { verificationRoutes } from './discovery/verification/routes.ts';
import { echoRoute } from './echo/route.ts';
import { OperatorError } from './errors.ts';
import { healthRoutes } from './health.ts';
import { startLending } from './helpers/index.ts';
import { followRenewals, newApp } from './http.ts';
import { mailFilterPlugin } from './mail/filter/plugin.ts';
import { type MailPost, startMail } from './mail/post/start.ts';
import { messagesPlugin } from './messages/plugin.ts';
import { listenForOrders } from './operations/control.ts';
import { addGuards } from './operations/guards.ts';
import { addMetrics, serveMetrics } from './operations/metrics.ts';
import { carryOut } from './operations/orders.ts';
import { registrationRoute } from './operations/registration.ts';
import { WEB_ROOT, WORKER_PROGRAM } from './paths.ts';
import { WorkerPool } from './pir/pool.ts';
import type { Services } from './services.ts';
import { Accounts } from './storage/accounts.ts';
import { openDatabase } from './storage/database.ts';
import { loadServerKey } from './storage/server-key.ts';
import { loadCertificate } from './tls.ts';
import { Viewers } from './video/keys/viewers.ts';
import { startVideo } from './video/plugin.ts';
import { addSecurityHeaders, webRoutes } from './web.ts';

export interface Coordinator {
  readonly app: FastifyInstance;
  readonly pool: WorkerPool;
  readonly cluster: Cluster;
  readonly services: Services;
  readonly directory: Directory;
  readonly mail: MailPost;
  /** Where metrics are served, if they are. */
  readonly metricsPort: number | undefined;
  /** Where mail is received, if it is. */
  readonly smtpPort: number | undefined;
  /** Reports not ready, and refuses new sockets. Those that are open go on. */
  drain(): void;
}

/** What there is to stop, which is done in reverse. */
class Teardown {
  readonly #steps: (() => unknown)[] = [];

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  async run(): Promise<void> {
    const step = this.#steps.pop();
    if (!step) return;
    try {
      await step();
    } finally {
      await this.run();
    }
  }
}

export async function buildCoordinator(config: Config): Promise<Coordinator> {
  const teardown = new Teardown();
  let app: FastifyInstance | undefined;
  try {
    let started: Coordinator | undefined;
    // First, since it keeps a second server out of the folder.
    const stopOrders = await listenForOrders(config.dataDir, async (order) => {
      if (!started) throw new OperatorError('the server is starting or stopping. Try again in a moment');
      if (order.type === 'directory') return changeDirectory(started.directory, order);
      return carryOut(started.services, order);
    });
    teardown.add(stopOrders);
    const certificate = await loadCertificate(config);
    app = newApp(config, certificate);
    app.addHook('onClose', () => teardown.run());

    const services = await startServices(app, config, teardown);
    if (certificate) followRenewals(app.server as Server, certificate, services, teardown);
    const coordinator = await addFeatures(app, services, teardown);
    await services.cluster.start();
    started = coordinator;
    teardown.add(() => {
      started = undefined;
    });
    return coordinator;
  } catch (error) {
    // It may fail for the same cause, which is thrown below.
    await app?.close().catch(() => undefined);
    await teardown.run();
    throw error;
  }
}

async function startServices(
  { log, server }: FastifyInstance,
  config: Config,
  teardown: Teardown,
): Promise<Services> {
  const metrics = new Registry();
  const crashed = (error: unknown): void => log.error({ err: error }, 'internal error');
  const membership = await joinCluster(config);
  let cluster: Cluster | undefined;
  teardown.add(() => (cluster ? undefined : membership.close()));
  const database = openDatabase(config.dataDir);
  teardown.add(() => database.close());
  const serverKey = loadServerKey(database);
  cluster = membership.attach({ database, log, metrics });
  teardown.add(() => cluster?.close());

  const admission = await startAdmission({ config, metrics, log, server });
  const pool = new WorkerPool({
    size: config.workers,
    threads: config.threads,
    memoryMib: config.workerMemoryMib,
    executable: WORKER_PROGRAM,
    log,
  });
  teardown.add(() => pool.close());
  const { journal } = cluster;
  const accounts = new Accounts(database, {
    journal,
    registration: config.registration,
    failed: (error) => log.warn({ err: error }, 'a new account could not be stored'),
  });
  return {
    config,
    database,
    journal,
    cluster,
    admission,
    serverKey,
    accounts,
    viewers: new Viewers(database, journal),
    pool,
    metrics,
    log,
    now: Date.now,
    crashed,
  };
}

async function addFeatures(
  app: FastifyInstance,
  services: Services,
  teardown: Teardown,
): Promise<Coordinator> {
  const { config, pool, cluster, accounts, serverKey } = services;
  const gateway = config.udp && (await Gateway.open(config.udp, config.host));
  teardown.add(() => gateway?.close());
  const lending = startLending(services);
  teardown.add(() => lending.close());
  const discovery = startDiscovery(services);
  teardown.add(() => discovery.close());
  // No sooner, or waiting for dead clients' sockets would use up the time in which helpers' credit is saved.
  teardown.add(() => cluster.leaving());
  const metrics = config.metrics && (await serveMetrics(services, config.metrics));
  teardown.add(() => metrics?.close());

  let draining = false;
  const obstacle = (): string => {
    if (draining) return 'draining';
    if (!cluster.ready) return 'cut off from the cluster';
    return pool.ready ? '' : 'waiting for workers';
  };
  addMetrics(app, services);
  const { deploymentOf, routes: videoRoutes } = await startVideo(services, (step) => teardown.add(step));
  await addSecurityHeaders(app, deploymentOf);
  await addGuards(app, config, () => draining);

  await app.register(healthRoutes, { ready: () => !obstacle(), reason: obstacle });
  await app.register(registrationRoute, services);
  await app.register(callsPlugin, { services, lending, gateway });
  await app.register(messagesPlugin, { services, lending, listings: discovery.listings });
  await app.register(discovery.routes);
  await app.register(verificationRoutes, { services, directory: discovery.directory });
  await app.register(lending.routes);
  const mail = await startMail(app, services);
  await app.register(mailFilterPlugin, services);
  if (config.echo) await app.register(echoRoute, { config, serverKey: serverKey.publicKey, accounts });
  await app.register(videoRoutes);
  await app.register(webRoutes, { root: WEB_ROOT, deploymentOf });
  const drain = (): void => {
    draining = true;
  };
  return {
    app,
    pool,
    cluster,
    services,
    directory: discovery.directory,
    metricsPort: metrics?.port,
    mail,
    smtpPort: mail.smtpPort,
    drain,
  };
}
