/**
 * Times this machine against the reference one, in about a tenth of a second. Each figure is the best of several
 * short tries, since other work can only make a try slower.
 */
import { randomFillSync } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { type PirScheme, pirSizes } from '@sotto/shared/pir';
import { WORKER_PROGRAM } from '../paths.ts';
import { WorkerPool } from '../pir/pool.ts';
import { referenceNs, type Speed } from './model.ts';

const TRIES = 4;
const TABLE = { rows: 1024, width: 96 } as const;
/** Matrix PIR answers whole blocks of 96 queries fastest. One answer of FastPIR takes as long as several blocks. */
const QUERIES = { matrix: 192, fastpir: 1 } as const satisfies Record<PirScheme, number>;
/** An upload one way and an answer back, over loopback, and how long the reference machine takes over both ends. */
const EXCHANGE = { upBytes: 1024, downBytes: 4096, perTry: 32, tries: 40, referenceNs: 30_000 } as const;

/** Rejects if the worker program doesn't run. */
export async function measureSpeed(scheme: PirScheme): Promise<Speed> {
  return { ...(await measureWorker(scheme)), sockets: await measureSockets() };
}

/** It has a worker of its own with one thread, so that the figures are for one core. */
async function measureWorker(scheme: PirScheme): Promise<Omit<Speed, 'sockets'>> {
  const pool = new WorkerPool({ size: 1, executable: WORKER_PROGRAM });
  try {
    await pool.whenReady();
    const table = pool.table(scheme, TABLE.width);
    const { keyBytes, selectorBytes } = pirSizes(scheme, TABLE);
    // Random bytes cost a worker as much as a real query does.
    const query = { rows: TABLE.rows, key: noise(keyBytes), selector: noise(selectorBytes) };
    for (let i = 0; i < QUERIES[scheme]; i++) table.addReader(1, () => undefined).setQuery(0, query, 1);

    let [prepareMs, productMs] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
    for (let version = 0; version < TRIES; version++) {
      const report = await table.publish(version, noise(TABLE.rows * TABLE.width));
      if (report.refusal) throw report.refusal;
      if (report.skipped > 0) throw new Error('the worker ended while its speed was measured');
      prepareMs = Math.min(prepareMs, report.prepareMs);
      productMs = Math.min(productMs, report.productMs);
    }
    const reference = referenceNs(scheme, TABLE);
    return {
      prepare: (prepareMs * 1e6) / reference.prepare,
      product: (productMs * 1e6) / QUERIES[scheme] / reference.product,
    };
  } finally {
    await pool.close();
  }
}

async function measureSockets(): Promise<number> {
  const [upload, answer] = [noise(EXCHANGE.upBytes), noise(EXCHANGE.downBytes)];
  const server = createServer({ noDelay: true }, (socket) => {
    socket.on('data', () => socket.write(answer)).on('error', () => undefined);
  });
  server.maxConnections = 1;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = connect({ host: '127.0.0.1', port: (server.address() as AddressInfo).port, noDelay: true });
  try {
    let bestMs = Number.POSITIVE_INFINITY;
    for (let attempt = 0; attempt < EXCHANGE.tries; attempt++) {
      const startMs = performance.now();
      for (let i = 0; i < EXCHANGE.perTry; i++) {
        client.write(upload);
        await once(client, 'data');
      }
      bestMs = Math.min(bestMs, performance.now() - startMs);
    }
    return (bestMs * 1e6) / EXCHANGE.perTry / EXCHANGE.referenceNs;
  } finally {
    client.destroy();
    server.close();
  }
}

const noise = (length: number): Uint8Array => randomFillSync(new Uint8Array(length));
