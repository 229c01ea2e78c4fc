/** Prometheus metrics, on a port of their own. They are totals, and no label's value comes from a client. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { Counter, collectDefaultMetrics, Gauge, type Registry } from 'prom-client';
import manifest from '../../package.json' with { type: 'json' };
import type { Config } from '../config.ts';
import { messageOf, OperatorError } from '../errors.ts';
import type { Services } from '../services.ts';

export interface SocketCounts {
  opened(path: string): void;
  closed(path: string): void;
  /** One was refused, because its address has too many. */
  crowded(path: string): void;
}

declare module 'fastify' {
  interface FastifyInstance {
    readonly socketCounts?: SocketCounts;
  }
}

export interface MetricsServer {
  readonly port: number;
  close(): void;
}

/** A gauge that is read at each scrape. */
export function addGauge(registry: Registry, name: string, help: string, read: () => number): void {
  new Gauge({
    name,
    help,
    registers: [registry],
    collect() {
      this.set(read());
    },
  });
}

/** Call it on the root, before any route. */
export function addMetrics(app: FastifyInstance, { metrics, database, pool }: Services): void {
  const registers = [metrics];
  const count = (table: string) => (): number =>
    database.prepare(`SELECT count(*) FROM ${table}`).pluck().get() as number;
  addGauge(metrics, 'sotto_accounts', 'Accounts stored.', count('accounts'));
  addGauge(metrics, 'sotto_accounts_disabled', 'Keys that are disabled.', count('bans'));
  addGauge(metrics, 'sotto_workers_ready', '1 while all workers for calls answer.', () => Number(pool.ready));
  new Gauge({ name: 'sotto_build_info', help: 'The version.', labelNames: ['version'], registers }).set(
    { version: manifest.version },
    1,
  );

  const responses = new Counter({
    name: 'sotto_http_responses_total',
    help: 'HTTP responses, by the pattern of their route.',
    labelNames: ['route', 'status'],
    registers,
  });
  app.addHook('onResponse', async (request, reply) =>
    responses.inc({ route: request.routeOptions.url ?? 'none', status: reply.statusCode }),
  );

  const open = new Gauge({
    name: 'sotto_sockets',
    help: 'Open WebSockets.',
    labelNames: ['path'],
    registers,
  });
  const crowded = new Counter({
    name: 'sotto_sockets_over_limit_total',
    help: 'WebSockets refused because of --max-per-address.',
    labelNames: ['path'],
    registers,
  });
  app.decorate('socketCounts', {
    opened: (path) => open.inc({ path }),
    closed: (path) => open.dec({ path }),
    crowded: (path) => crowded.inc({ path }),
  } satisfies SocketCounts);
}

export async function serveMetrics(
  { metrics, crashed }: Pick<Services, 'metrics' | 'crashed'>,
  { host, port }: NonNullable<Config['metrics']>,
): Promise<MetricsServer> {
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end();
    metrics.metrics().then(
      (text) => response.writeHead(200, { 'content-type': metrics.contentType }).end(text),
      (error: unknown) => {
        crashed(error);
        response.writeHead(500).end();
      },
    );
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new OperatorError(`can't listen on --metrics-port ${port}: ${messageOf(error)}`);
  });
  collectDefaultMetrics({ register: metrics });
  return {
    port: (server.address() as AddressInfo).port,
    close: () => server.close().closeAllConnections(),
  };
}
