/**
 * A server of the helpers' benchmark, as a process of its own: the coordinator's lending, sockets and worker around
 * one table. No feature has so slow a tick, so the table's rows, queries and answers come by a socket of this file's.
 */
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import rateLimit from '@fastify/rate-limit';
import { readConfig } from '@sotto/coordinator/config';
import { websocketRoute } from '@sotto/coordinator/connections/websocket';
import { tuneHeap } from '@sotto/coordinator/heap';
import { startLending } from '@sotto/coordinator/helpers/index';
import { WorkerPool } from '@sotto/coordinator/pir/pool';
import type { Reader } from '@sotto/coordinator/pir/private-table';
import { Accounts } from '@sotto/coordinator/storage/accounts';
import { openDatabase } from '@sotto/coordinator/storage/database';
import { localJournal } from '@sotto/coordinator/storage/journal';
import { loadServerKey } from '@sotto/coordinator/storage/server-key';
import { ByteReader } from '@sotto/shared/bytes';
import { pirSizes } from '@sotto/shared/pir';
import { serverFrames } from '@sotto/shared/wire/codec';
import Fastify from 'fastify';
import { Registry } from 'prom-client';

export const READERS_PATH = '/readers';
/** A message on that socket is one of these, then a reader's number or the version, and then the bytes. */
export const FEED = { query: 1, rows: 2 } as const;

export interface ServerSetup {
  readonly rows: number;
  readonly width: number;
  readonly tickMs: number;
  readonly helpers: boolean;
  readonly dataDir: string;
  readonly worker: string;
  /** The account in whose name each helper works, in hex. */
  readonly accounts: readonly string[];
}

export interface ServerReady {
  readonly port: number;
  readonly serverKey: string;
  readonly pids: readonly number[];
}

async function serve(setup: ServerSetup): Promise<ServerReady> {
  const { rows, width, tickMs, helpers, dataDir, accounts: keys } = setup;
  const app = Fastify({ logger: { level: 'warn', stream: process.stderr } });
  const database = openDatabase(dataDir);
  const pool = new WorkerPool({ size: 1, executable: setup.worker, log: app.log });
  const [serverKey, accounts, metrics] = [loadServerKey(database), new Accounts(database), new Registry()];
  for (const key of keys) accounts.add(Buffer.from(key, 'hex'), Date.now());
  const lending = startLending({
    config: readConfig({ helpers, threads: 1 }),
    database,
    journal: localJournal,
    serverKey,
    accounts,
    pool,
    metrics,
    log: app.log,
    now: Date.now,
    crashed: (error) => app.log.error({ err: error }, 'internal error'),
  });
  const table = lending.table('bench', 'matrix', width, tickMs);
  const { keyBytes } = pirSizes('matrix', { rows, width });

  await app.register(rateLimit, { global: false });
  await app.register(lending.routes);
  await app.register(websocketRoute, {
    path: READERS_PATH,
    maxFrameBytes: 5 + Math.max(rows * width, keyBytes + 4 * rows),
    maxPerAddress: 1,
    accept(transport) {
      const readers: Reader[] = [];
      const ignore = (): void => undefined;
      const frame = (bytes: Uint8Array): void => {
        const input = new ByteReader(bytes);
        const [type, number] = [input.u8(), input.u32()];
        if (type === FEED.rows) {
          void table.publish(number, input.rest());
          return;
        }
        // Each answer is the frame that a caller would get. Its tag names the reader.
        readers[number] ??= table.addReader(1, ({ version, common, channels }) => {
          const beat = { tick: version, ageMs: 0, uploadTick: 0, slackMs: 0 };
          transport.send(serverFrames.encode({ type: 'answer', beat, common, channels }), 'lossy');
        });
        readers[number].setQuery(0, { rows, key: input.bytes(keyBytes), selector: input.rest() }, number + 1);
      };
      return { frame, overhead: ignore, violation: ignore, closed: ignore };
    },
    shutDown: () => undefined,
  });
  process.on('message', async () => process.send?.(await metrics.getMetricsAsJSON()));
  await Promise.all([app.listen({ host: '127.0.0.1', port: 0 }), pool.whenReady()]);
  const { port } = app.server.address() as AddressInfo;
  return {
    port,
    serverKey: Buffer.from(serverKey.publicKey).toString('hex'),
    pids: [process.pid, ...pool.pids],
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  tuneHeap();
  process.on('disconnect', () => process.exit());
  process.send?.(await serve(JSON.parse(process.argv[2] ?? '') as ServerSetup));
}
