/** A real `sotto serve` for the discovery benchmark, with made-up numbers registered and one account that can look. */
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nodeHost } from '@sotto/coordinator/client/node-host';
import { openDirectory } from '@sotto/coordinator/discovery/index';
import type { Register } from '@sotto/coordinator/discovery/register';
import { Accounts } from '@sotto/coordinator/storage/accounts';
import { openDatabase } from '@sotto/coordinator/storage/database';
import { loadServerKey } from '@sotto/coordinator/storage/server-key';
import { pack } from '@sotto/shared/bytes';
import { Connection } from '@sotto/shared/discovery/connection';
import { DISCOVERY_PATH, DISCOVERY_VERSION, NO_FILTER, type Terms } from '@sotto/shared/discovery/frames';
import { PRF_SEED_BYTES, type PrfSuite, VALUE_BYTES } from '@sotto/shared/discovery/prf';
import { SigningKey } from '@sotto/shared/keys';
import { issueTicket } from '@sotto/shared/wire/ticket';
import { cacheDir } from '../../scripts/lib/paths.mjs';
import { Server } from '../support/server.ts';
import { cpuSeconds } from './cpu.ts';

const BATCH = 1024;
/** The same in every run, so that the values can be kept. */
const SEED = new Uint8Array(PRF_SEED_BYTES).fill(1);

export const numberOf = (index: number): string => `+4420${10_000_000 + index}`;
const batchAt = (first: number): string[] => Array.from({ length: BATCH }, (_, i) => numberOf(first + i));

export interface Site {
  /** Of the registered numbers, in order. */
  readonly values: Uint8Array;
  /** What the worker computes in the clear, with one core. */
  readonly setupPerSecond: number;
  readonly startSeconds: number;
  readonly socketUrl: string;
  ticket(): string;
  open(): Promise<{ connection: Connection; terms: Terms }>;
  /** Of the coordinator and all its workers, so far. */
  cpuSeconds(): number;
  stop(): Promise<void>;
}

/** The values are kept in the cache, under a name that follows from their number and from a batch that is computed afresh. */
async function registerNumbers(
  directory: Register,
  count: number,
): Promise<Pick<Site, 'values' | 'setupPerSecond'>> {
  const { worker, entries } = directory;
  const key = await directory.current();
  const compute = async (first: number): Promise<Uint8Array> =>
    pack(await worker.evaluate(key, batchAt(first)));
  await worker.publicKey(key);
  const before = cpuSeconds(worker.pid as number);
  const sample = await compute(count - BATCH);
  const setupPerSecond = BATCH / (cpuSeconds(worker.pid as number) - before);
  const name = createHash('sha256').update(`${count}`).update(sample).digest('hex').slice(0, 12);
  const path = join(cacheDir, `discovery-values-${name}`);
  const cached = existsSync(path);
  const values = cached ? readFileSync(path) : new Uint8Array(count * VALUE_BYTES);

  // The worker computes each batch while the one before it is stored.
  let next = cached ? undefined : compute(0);
  for (let first = 0; first < count; first += BATCH) {
    if (next) {
      const ready = next;
      next = first + BATCH < count ? compute(first + BATCH) : undefined;
      values.set(await ready, first * VALUE_BYTES);
    }
    const additions = batchAt(first).map((identifier, i) => {
      const at = (first + i) * VALUE_BYTES;
      return { identifier, value: values.subarray(at, at + VALUE_BYTES) };
    });
    await entries.add(key.epoch, 'imported', additions);
  }
  if (!cached) {
    mkdirSync(cacheDir, { recursive: true });
    writeFileSync(`${path}.${process.pid}`, values);
    renameSync(`${path}.${process.pid}`, path);
  }
  return { values, setupPerSecond };
}

async function fill(
  dataDir: string,
  suite: PrfSuite,
  count: number,
): Promise<Pick<Site, 'values' | 'setupPerSecond' | 'ticket'>> {
  const database = openDatabase(dataDir);
  const directory = openDirectory(database);
  try {
    await directory.epochs.begin(suite, SEED, Date.now());
    const { values, setupPerSecond } = await registerNumbers(directory, count);
    const [secret, serverKey] = [randomBytes(32), loadServerKey(database).publicKey];
    const account = new SigningKey(secret).publicKey;
    new Accounts(database).add(account, Date.now());
    await directory.register(account, 'seeker@example.org', false);
    return { values, setupPerSecond, ticket: () => issueTicket(secret, serverKey, 'discovery', Date.now()) };
  } finally {
    await directory.close();
    database.close();
  }
}

/** `count` is a multiple of 1,024. */
export async function startSite(suite: PrfSuite, count: number): Promise<Site> {
  const server = new Server();
  try {
    const filled = await fill(server.dataDir, suite, count);
    const startMs = performance.now();
    const flags = `--no-echo --discovery-suite ${suite} --discovery-quota 1000000 --allowed-origins http://localhost`;
    await server.resume(flags.split(' '));
    return {
      ...filled,
      startSeconds: (performance.now() - startMs) / 1000,
      socketUrl: new URL(DISCOVERY_PATH, server.url.replace(/^http/, 'ws')).href,
      async open() {
        const connection = new Connection(nodeHost(server.url, {}, DISCOVERY_PATH));
        await connection.opened();
        const ticket = Buffer.from(filled.ticket());
        const request = { type: 'open', version: DISCOVERY_VERSION, held: NO_FILTER, ticket } as const;
        return { connection, terms: (await connection.ask(request, ['terms'])).terms };
      },
      cpuSeconds: () => [server.pid, ...server.workerPids].reduce((sum, pid) => sum + cpuSeconds(pid), 0),
      stop: () => server.stop(),
    };
  } catch (error) {
    await server.stop();
    throw error;
  }
}
