/** Probes for supervisors and load balancers. */
import type { FastifyInstance } from 'fastify';

const status = { type: 'object', required: ['status'], properties: { status: { type: 'string' } } } as const;

export interface Probe {
  ready(): boolean;
  /** What to say when it is not ready. */
  reason?(): string;
}

export async function healthRoutes(app: FastifyInstance, probe: Probe): Promise<void> {
  app.get('/healthz', { schema: { response: { 200: status } } }, async () => ({ status: 'alive' }));
  app.get('/readyz', { schema: { response: { 200: status, 503: status } } }, async (_request, reply) =>
    probe.ready() ? { status: 'ready' } : reply.code(503).send({ status: probe.reason?.() ?? 'not ready' }),
  );
}
