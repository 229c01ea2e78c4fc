/** Serves the web client, with the headers that isolate it and keep it from contacting anyone else. */
import { basename, sep } from 'node:path';
import helmet from '@fastify/helmet';
import files from '@fastify/static';
import type { FastifyInstance } from 'fastify';

const SELF = "'self'";
const NONE = "'none'";

const POLICY = {
  defaultSrc: [NONE],
  scriptSrc: [SELF, "'wasm-unsafe-eval'"],
  workerSrc: [SELF],
  styleSrc: [SELF],
  connectSrc: [SELF],
  manifestSrc: [SELF],
  // A blob is what the page itself has decrypted.
  imgSrc: [SELF, 'data:', 'blob:'],
  mediaSrc: ['blob:'],
  baseUri: [NONE],
  formAction: [NONE],
  frameAncestors: [NONE],
};

/** The camera reads QR codes. */
const PERMISSIONS = 'microphone=(self), camera=(self), geolocation=(), payment=(), usb=()';

/** Call it on the root, so that every response has them. */
export async function addSecurityHeaders(app: FastifyInstance): Promise<void> {
  await app.register(helmet, {
    contentSecurityPolicy: { useDefaults: false, directives: POLICY },
    crossOriginEmbedderPolicy: true,
    // It would lock a browser out of a self-signed server, and out of every other port of that host.
    strictTransportSecurity: false,
  });
  app.addHook('onRequest', async (_request, reply) => void reply.header('permissions-policy', PERMISSIONS));
}

export async function webRoutes(app: FastifyInstance, { root }: { readonly root: string }): Promise<void> {
  await app.register(files, {
    root,
    cacheControl: false,
    setHeaders: (response, path) => response.setHeader('cache-control', cacheControl(path)),
  });
}

function cacheControl(path: string): string {
  if (path.includes(`${sep}assets${sep}`)) return 'public, max-age=31536000, immutable';
  // A browser looks at this script again on each visit. From its cache, opening a link makes no request.
  return basename(path) === 'sw.js' ? 'max-age=86400' : 'no-cache';
}
