/** What the coordinator and an object server share as HTTP servers: the app, its certificate, and why it can't listen. */
import type { Server } from 'node:https';
import Fastify, { type FastifyInstance, LogController } from 'fastify';
import type { Config } from './config.ts';
import { messageOf } from './errors.ts';
import { loggerOptions } from './operations/logging.ts';
import { addGauge } from './operations/metrics.ts';
import type { Services } from './services.ts';
import { type Certificate, expiryOf, watchCertificate } from './tls.ts';

/** For a whole request to arrive. A socket is free of it once it is open. */
const REQUEST_TIMEOUT_MS = 30_000;

export function newApp(config: Config, https: Certificate | undefined): FastifyInstance {
  return Fastify({
    ...(https && { https }),
    logger: loggerOptions(config),
    // A request's line would hold the user's address.
    logController: new LogController({ disableRequestLogging: true }),
    trustProxy: config.trustedProxies.length > 0 && [...config.trustedProxies],
    requestTimeout: REQUEST_TIMEOUT_MS,
    forceCloseConnections: true,
  }) as FastifyInstance;
}

/** New connections get the new certificate, and open ones stay. */
export function followRenewals(
  server: Server,
  first: Certificate,
  { config, log, metrics }: Pick<Services, 'config' | 'log' | 'metrics'>,
  teardown: { add(step: () => unknown): void },
): void {
  let expiresMs = expiryOf(first);
  addGauge(
    metrics,
    'sotto_certificate_expiry_seconds',
    'When the certificate in use expires.',
    () => expiresMs / 1000,
  );
  if (config.tls.kind !== 'files') return;
  const stop = watchCertificate(config, first, {
    renewed(certificate) {
      server.setSecureContext(certificate);
      expiresMs = expiryOf(certificate);
      log.info({ expires: new Date(expiresMs) }, 'the certificate was renewed');
    },
    refused: (reason) =>
      log.error({ reason }, "the certificate's files have changed but can't be used, so the old one stays"),
  });
  teardown.add(stop);
}

export function explainListening(error: unknown, { host, port }: Pick<Config, 'host' | 'port'>): string {
  switch ((error as NodeJS.ErrnoException).code) {
    case 'EADDRINUSE':
      return `port ${port} is in use. Stop what uses it, or choose another with --port`;
    case 'EACCES':
      return `this user may not listen on port ${port}. Choose one above 1023 with --port`;
    case 'EADDRNOTAVAIL':
    case 'ENOTFOUND':
    case 'EAI_AGAIN':
      return `--host ${host} is not an address of this machine`;
    default:
      return messageOf(error);
  }
}
