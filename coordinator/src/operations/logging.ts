/** The log: JSON lines on standard error, from which whatever could name a user is kept out. */
import type { FastifyRequest, FastifyServerOptions } from 'fastify';
import type { Config } from '../config.ts';

/** Libraries hang addresses, headers and whole packets on their errors, so only these fields pass. */
function plainError(error: unknown): { type: string; message: string; stack: string; code?: string } {
  if (!(error instanceof Error)) return { type: typeof error, message: String(error), stack: '' };
  const { code } = error as NodeJS.ErrnoException;
  return { type: error.name, message: error.message, stack: error.stack ?? '', ...(code && { code }) };
}

export function loggerOptions({ logLevel, nats }: Config): NonNullable<FastifyServerOptions['logger']> {
  return {
    level: logLevel,
    stream: process.stderr,
    formatters: {
      bindings: (process) => (nats?.nodeName ? { ...process, node: nats.nodeName } : process),
    },
    serializers: {
      err: plainError,
      // Fastify's own would give the address, the headers and the URL.
      req: (request: FastifyRequest) => ({ route: request.routeOptions?.url }),
    },
  };
}
