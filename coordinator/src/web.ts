/** Serves the web client, with the headers that isolate it and keep it from contacting anyone else. */
import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { basename, join, sep } from 'node:path';
import helmet from '@fastify/helmet';
import files from '@fastify/static';
import { DEPLOYMENT_PATH, type Deployment, writeDeployment } from '@sotto/shared/deployment';
import type { FastifyInstance } from 'fastify';

/** The other hosts that the page may contact, given the `Host` under which it was asked for. */
export type DeploymentOf = (host: string | undefined) => Deployment;

const SELF = "'self'";
const NONE = "'none'";

const POLICY = {
  defaultSrc: [NONE],
  scriptSrc: [SELF, "'wasm-unsafe-eval'"],
  workerSrc: [SELF],
  styleSrc: [SELF],
  manifestSrc: [SELF],
  // A blob is what the page itself has decrypted.
  imgSrc: [SELF, 'data:', 'blob:'],
  mediaSrc: ['blob:'],
  baseUri: [NONE],
  formAction: [NONE],
  frameAncestors: [NONE],
};

const SERVICE_WORKER = 'sw.js';

/** The camera reads QR codes. */
const PERMISSIONS = 'microphone=(self), camera=(self), geolocation=(), payment=(), usb=()';

const connectSources = ({ objectServers }: Deployment): string =>
  [SELF, ...(objectServers?.origins ?? [])].join(' ');

/** Call it on the root, so that every response has them. */
export async function addSecurityHeaders(app: FastifyInstance, deploymentOf: DeploymentOf): Promise<void> {
  const connectSrc = [({ headers }: IncomingMessage) => connectSources(deploymentOf(headers.host))];
  await app.register(helmet, {
    contentSecurityPolicy: { useDefaults: false, directives: { ...POLICY, connectSrc } },
    crossOriginEmbedderPolicy: true,
    // It would lock a browser out of a self-signed server, and out of every other port of that host.
    strictTransportSecurity: false,
  });
  app.addHook('onRequest', async (_request, reply) => void reply.header('permissions-policy', PERMISSIONS));
}

export interface WebOptions {
  readonly root: string;
  readonly deploymentOf: DeploymentOf;
}

export async function webRoutes(app: FastifyInstance, { root, deploymentOf }: WebOptions): Promise<void> {
  app.get(DEPLOYMENT_PATH, async ({ headers }, reply) =>
    reply.header('cache-control', 'no-cache').send(writeDeployment(deploymentOf(headers.host))),
  );
  // The service worker keeps each file with its policy. It fetches them anew only when its own bytes change.
  app.get(`/${SERVICE_WORKER}`, async ({ headers }, reply) => {
    const deployment = deploymentOf(headers.host);
    const mark = deployment.objectServers ? `\n// connect-src ${connectSources(deployment)}\n` : '';
    const script = await readFile(join(root, SERVICE_WORKER), 'utf8');
    return reply
      .type('text/javascript; charset=utf-8')
      .header('cache-control', cacheControl(SERVICE_WORKER))
      .send(script + mark);
  });
  await app.register(files, {
    root,
    cacheControl: false,
    setHeaders: (response, path) => response.setHeader('cache-control', cacheControl(path)),
  });
}

function cacheControl(path: string): string {
  // A Worker obeys the policy that came with its script, and that names the object servers, which can change.
  if (basename(path).includes('.worker-')) return 'no-cache';
  if (path.includes(`${sep}assets${sep}`)) return 'public, max-age=31536000, immutable';
  // A browser looks at this script again on each visit. From its cache, opening a link makes no request.
  return basename(path) === SERVICE_WORKER ? 'max-age=86400' : 'no-cache';
}
