/** Serves the web client, with the headers that isolate it and keep it from contacting anyone else. */
import { basename, sep } from 'node:path';
import helmet from '@fastify/helmet';
import files from '@fastify/static';
import type { FastifyInstance } from 'fastify';

export async function webRoutes(app: FastifyInstance, { root }: { readonly root: string }): Promise<void> {
  await app.register(helmet, {
    contentSecurityPolicy: {
      useDefaults: false,
      directives: {
        defaultSrc: ["'self'"],
        scriptSrc: ["'self'", "'wasm-unsafe-eval'"],
        styleSrc: ["'self'"],
        imgSrc: ["'self'", 'data:'],
        objectSrc: ["'none'"],
        baseUri: ["'none'"],
        formAction: ["'none'"],
        frameAncestors: ["'none'"],
      },
    },
    crossOriginEmbedderPolicy: true,
    // It would lock a browser out of a self-signed server, and out of every other port of that host.
    strictTransportSecurity: false,
  });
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
