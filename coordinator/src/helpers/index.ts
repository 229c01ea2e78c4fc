/** Lending the work of private tables to volunteers. */

import { FormatError } from '@sotto/shared/bytes';
import { HELPER_CLOSE, HELPER_PATH, MAX_PIECE_BYTES, REVOKE_PATH } from '@sotto/shared/helpers/frames';
import type { Timers } from '@sotto/shared/helpers/outbox';
import { SLICE_LIMITS } from '@sotto/shared/helpers/terms';
import { readRevocation } from '@sotto/shared/helpers/token';
import type { PirScheme } from '@sotto/shared/pir';
import type { FastifyInstance } from 'fastify';
import type { ServerTransport, ServerTransportListener } from '../connections/transport.ts';
import { websocketRoute } from '../connections/websocket.ts';
import { toHex } from '../hex.ts';
import type { WorkerPool } from '../pir/pool.ts';
import type { PrivateTable } from '../pir/private-table.ts';
import type { Services } from '../services.ts';
import { Desk, type DeskServices } from './desk.ts';
import { Lender } from './lender.ts';
import { nodeTimers } from './timers.ts';

export interface Lending {
  /** A table that is published every `periodMs`, and whose rows are all ciphertext, so that helpers may see them. */
  table(name: string, scheme: PirScheme, width: number, periodMs: number, pool?: WorkerPool): PrivateTable;
  /** Asked when the server is full: whether this account's credit puts it first in line. */
  claimPriority(accountKey: Uint8Array): boolean;
  /** Takes a helper's connection. */
  accept(transport: ServerTransport): ServerTransportListener;
  /** The plugin that adds the helpers' socket. */
  routes(app: FastifyInstance): Promise<void>;
  /** Resolves once the credit has been saved. */
  close(): Promise<void>;
}

const ignore = (): void => undefined;

const revocationBody = {
  type: 'object',
  required: ['revocation'],
  properties: { revocation: { type: 'string', maxLength: 256 } },
};

export function startLending(
  services: DeskServices & Pick<Services, 'config' | 'pool'>,
  timers: Timers = nodeTimers,
): Lending {
  const { config } = services;
  // Also when nothing is lent: every node of a cluster must know the journal's changes, and tokens can be revoked.
  const desk = new Desk(services, timers);
  let refusal: readonly [code: number, reason: string] | undefined;
  if (config.profile.scheme !== 'matrix') refusal = [HELPER_CLOSE.fastpir, "FastPIR's work can't be lent"];
  else if (!config.helpers) refusal = [HELPER_CLOSE.off, 'helping is turned off'];

  function accept(transport: ServerTransport): ServerTransportListener {
    if (!refusal) return desk.accept(transport);
    transport.close(...refusal);
    return { frame: ignore, overhead: ignore, violation: ignore, closed: ignore };
  }

  return {
    table(name, scheme, width, periodMs, pool = services.pool) {
      if (refusal || scheme !== 'matrix' || periodMs > SLICE_LIMITS.periodMs)
        return pool.table(scheme, width);
      const options = {
        name,
        width,
        periodMs,
        threads: config.threads,
        reservePercent: config.helperReserve,
      };
      return pool.table(scheme, width, () => new Lender(desk, options));
    },
    claimPriority: (accountKey) => config.helpers && desk.records.claimPriority(toHex(accountKey)),
    accept,
    async routes(app) {
      await app.register(websocketRoute, {
        path: HELPER_PATH,
        maxFrameBytes: MAX_PIECE_BYTES,
        maxPerAddress: config.maxPerAddress,
        accept,
        shutDown: () => desk.shutDown(),
      });
      app.post<{ Body: { revocation: string } }>(
        REVOKE_PATH,
        {
          bodyLimit: 1024,
          config: { rateLimit: { max: 10, timeWindow: 60_000 } },
          schema: { body: revocationBody },
        },
        async ({ body }, reply) => {
          try {
            if (await desk.revoke(readRevocation(Buffer.from(body.revocation, 'base64url'))))
              return reply.code(204).send();
            return reply
              .code(401)
              .send({ message: 'No account of this server signed that, or its time is ahead.' });
          } catch (error) {
            if (!(error instanceof FormatError)) throw error;
            return reply.code(400).send({ message: `The revocation is malformed: ${error.message}.` });
          }
        },
      );
    },
    close: () => desk.close(),
  };
}
