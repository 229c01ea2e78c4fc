/** Logs a fault of the library without repeating it for each request that meets it. */
import type { FastifyBaseLogger } from 'fastify';
import { messageOf } from '../errors.ts';

const QUIET_MS = 60_000;

export function faultLogger(log: FastifyBaseLogger): (what: string, error: unknown) => undefined {
  const loggedMs = new Map<string, number>();
  return (what, error) => {
    if (Date.now() - (loggedMs.get(what) ?? 0) < QUIET_MS) return undefined;
    loggedMs.set(what, Date.now());
    log.error({ reason: messageOf(error) }, what);
    return undefined;
  };
}
