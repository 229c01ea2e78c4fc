/** Lending the work of private tables to volunteers. */
import type { PirScheme } from '@sotto/shared/pir';
import type { FastifyInstance } from 'fastify';
import type { PrivateTable } from '../pir/private-table.ts';
import type { Services } from '../services.ts';

export interface Lending {
  /** A table that is published every `periodMs`, and whose rows are all ciphertext, so that helpers may see them. */
  table(name: string, scheme: PirScheme, width: number, periodMs: number): PrivateTable;
  /** Asked when the server is full: whether this account's credit puts it first in line. */
  claimPriority(accountKey: Uint8Array): boolean;
  /** The plugin that adds the helpers' socket. */
  routes(app: FastifyInstance): Promise<void>;
  close(): void;
}

export function startLending({ pool }: Services): Lending {
  return {
    table: (_name, scheme, width) => pool.table(scheme, width),
    claimPriority: () => false,
    routes: async () => undefined,
    close: () => undefined,
  };
}
