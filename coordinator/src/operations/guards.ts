/** What every request passes: a rate limit for its address, and a check of the page that it came from. */
import cors from '@fastify/cors';
import rateLimit from '@fastify/rate-limit';
import type { FastifyError, FastifyInstance, FastifyRequest } from 'fastify';
import type { Config } from '../config.ts';
import { networkOf } from '../connections/origins.ts';

/** For routes that name no limit of their own. A first visit takes some twenty, and an office shares one address. */
const REQUESTS_PER_MINUTE = 3000;

/** Whether a browser sent it for a page that is neither this server's nor allowed. Other clients name no page. */
function isForeign({ headers, host }: FastifyRequest, allowed: readonly string[]): boolean {
  const { origin } = headers;
  if (origin === undefined || allowed.includes(origin) || headers['sec-fetch-site'] === 'same-origin')
    return false;
  if (!URL.canParse(origin)) return true;
  // A proxy may have taken the TLS off, so the page's scheme decides which port goes without saying.
  const page = new URL(origin);
  const asked = `${page.protocol}//${host}`;
  return !URL.canParse(asked) || new URL(asked).host !== page.host;
}

/** Call it on the root, before any route. While `draining()`, new sockets are refused. */
export async function addGuards(
  app: FastifyInstance,
  config: Config,
  draining: () => boolean,
): Promise<void> {
  const warned = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!warned.has(message)) app.log.warn(message);
    warned.add(message);
  };

  await app.register(rateLimit, {
    max: REQUESTS_PER_MINUTE,
    timeWindow: 60_000,
    keyGenerator: ({ ip }) => networkOf(ip) ?? '',
    allowList: (_request, key) => key === '',
  });
  if (config.allowedOrigins.length > 0) {
    await app.register(cors, { origin: [...config.allowedOrigins], methods: ['GET', 'POST'], maxAge: 7200 });
  }

  // Not `onRequest`: by now the sockets' plugin has marked an upgrade, and so will drop it if it is refused.
  app.addHook('preParsing', async (request, reply) => {
    if (
      request.headers['x-forwarded-for'] &&
      networkOf(request.ip) === undefined &&
      config.trustedProxies.length === 0
    ) {
      warnOnce('a proxy on this machine is not in --trusted-proxies, so no limit applies to its clients');
    }
    const upgrade = request.headers.upgrade !== undefined;
    const reads = !upgrade && ['GET', 'HEAD'].includes(request.method);
    if (!reads && isForeign(request, config.allowedOrigins)) {
      warnOnce(
        'refused a page of another origin. If it is yours, add it to --allowed-origins, or have the proxy pass Host',
      );
      return reply.code(403).send({ message: 'This server does not serve pages of that origin.' });
    }
    if (upgrade && draining()) return reply.code(503).send({ message: 'The server is stopping.' });
    return undefined;
  });

  app.setErrorHandler<FastifyError>((error, request, reply) => {
    if (error.statusCode !== undefined && error.statusCode < 500) return reply.send(error);
    app.log.error({ err: error, route: request.routeOptions.url }, 'a request failed');
    return reply.code(500).send({ message: 'The server had an internal error.' });
  });
}
