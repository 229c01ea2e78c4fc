/** Assembles an object server and has it listen. It shares no state with a coordinator, and needs none. */
import { existsSync } from 'node:fs';
import type { Server } from 'node:https';
import type { FastifyInstance } from 'fastify';
import { Registry } from 'prom-client';
import { localUrl } from '../../addresses.ts';
import type { Config } from '../../config.ts';
import { messageOf, OperatorError } from '../../errors.ts';
import { followRenewals, newApp } from '../../http.ts';
import { usableMemoryBytes } from '../../memory.ts';
import { serveMetrics } from '../../operations/metrics.ts';
import { VIDEO_WORKER_PROGRAM } from '../../paths.ts';
import { loadCertificate } from '../../tls.ts';
import { currentGeneration } from '../generations.ts';
import { chunkRoute, MAX_OPEN_READS } from './chunk-route.ts';
import { PassWorker } from './pass-worker.ts';
import { objectsDirOf, openStock } from './stock.ts';

export interface ObjectServerOptions {
  readonly library: string;
  /** By default, a quarter of the machine's. */
  readonly replyMemoryMib?: number | undefined;
}

export interface ObjectServer {
  readonly app: FastifyInstance;
  readonly url: string;
  readonly metrics: Registry;
  readonly worker: PassWorker;
  /** The generation that was current at the start. */
  readonly generation: string | undefined;
}

/**
 * Any page may read: the library is encrypted, and a request carries no credentials. The page is cross-origin
 * isolated, so it needs the resource policy too.
 */
const HEADERS = {
  'access-control-allow-origin': '*',
  'cross-origin-resource-policy': 'cross-origin',
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'",
  'x-content-type-options': 'nosniff',
};

const GREETING = 'This is a Sotto object server, and your browser can reach it. You can close this tab.\n';

/** Of `config` it takes the network, the threads, the log and the metrics. A failure to listen keeps its `code`. */
export async function startObjectServer(config: Config, options: ObjectServerOptions): Promise<ObjectServer> {
  if (!existsSync(options.library)) throw new OperatorError(`there is no folder ${options.library}`);
  const stock = openStock(options.library);
  const generation = await currentGeneration(objectsDirOf(options.library))
    .then(async (name) => {
      if (name && !(await stock.get(name))) throw new Error(`its current generation, ${name}, is missing`);
      return name;
    })
    .catch((error: unknown) => {
      throw new OperatorError(`can't serve ${options.library}: ${messageOf(error)}`);
    });

  const https = await loadCertificate(config);
  const app = newApp(config, https);
  app.server.maxConnections = 2 * MAX_OPEN_READS;
  const metrics = new Registry();
  const worker = new PassWorker({ executable: VIDEO_WORKER_PROGRAM, threads: config.threads });
  const teardown = { add: (step: () => unknown): void => void app.addHook('onClose', async () => step()) };
  teardown.add(() => worker.close());
  try {
    await worker.start().catch((error: unknown) => {
      throw new OperatorError(`can't start ${VIDEO_WORKER_PROGRAM}: ${messageOf(error)}`);
    });
    if (https) followRenewals(app.server as Server, https, { config, log: app.log, metrics }, teardown);
    const crashed = (error: unknown): void => app.log.error({ err: error }, 'internal error');
    if (config.metrics) teardown.add((await serveMetrics({ metrics, crashed }, config.metrics)).close);

    app.addHook('onRequest', async (_request, reply) => void reply.headers(HEADERS));
    app.get('/', async () => GREETING);
    app.get('/healthz', async () => ({ status: 'ok' }));
    const replyMemoryMib = options.replyMemoryMib ?? usableMemoryBytes() / 4 / 2 ** 20;
    await app.register(chunkRoute, {
      stock,
      worker,
      metrics,
      replyMemoryMib,
      maxPerAddress: config.maxPerAddress,
    });
    await app.listen({ host: config.host, port: config.port });
  } catch (error) {
    await app.close();
    throw error;
  }
  return { app, url: localUrl(config, app.server), metrics, worker, generation };
}
