/** Serves the local build of the web client on loopback, in front of a coordinator that then delivers no code. */
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:http';
import type { Socket } from 'node:net';
import type { Deployment } from '@sotto/shared/deployment';
import Fastify, { type FastifyInstance } from 'fastify';
import { addSecurityHeaders, webRoutes } from '../web.ts';
import { Forwarder } from './forward.ts';

export interface ClientOptions {
  readonly root: string;
  readonly server: URL;
  readonly deployment: Deployment;
  unreachable(error: Error): void;
}

/** Other sites can reach loopback too: from their own pages, or under a name of theirs that resolves to it. */
function isFromOwnPage({ headers: { host = '', origin } }: IncomingMessage): boolean {
  return /^(localhost|127\.0\.0\.1):\d+$/.test(host) && (origin === undefined || origin === `http://${host}`);
}

export async function buildLocalClient(options: ClientOptions): Promise<FastifyInstance> {
  const forwarder = new Forwarder(options.server, options.unreachable);
  const app = Fastify({
    serverFactory: (serveFile) =>
      // The coordinator decides how slow an upload may be.
      createServer({ requestTimeout: 0 }, (request, reply) => {
        if (!isFromOwnPage(request)) reply.writeHead(403).end();
        else if (Forwarder.takes(request)) forwarder.request(request, reply);
        else serveFile(request, reply);
      }).on('upgrade', (request, socket, head) => {
        if (isFromOwnPage(request) && Forwarder.takes(request))
          forwarder.upgrade(request, socket as Socket, head);
        else socket.destroy();
      }),
    forceCloseConnections: true,
  });
  app.addHook('preClose', async () => forwarder.close());
  const deploymentOf = (): Deployment => options.deployment;
  await addSecurityHeaders(app, deploymentOf);
  await app.register(webRoutes, { root: options.root, deploymentOf });
  return app;
}
