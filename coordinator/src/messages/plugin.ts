/** Messages, as a plugin: the post office, its workers, its clock and its socket. */
import { MAX_CLIENT_FRAME_BYTES, MESSAGES_PATH } from '@sotto/shared/messages/frames';
import { TUPLE_BYTES } from '@sotto/shared/messages/plan';
import type { FastifyInstance } from 'fastify';
import { Counter } from 'prom-client';
import { startClock } from '../clock.ts';
import { Hub } from '../connections/hub.ts';
import { websocketRoute } from '../connections/websocket.ts';
import type { Lending } from '../helpers/index.ts';
import { usableMemoryBytes } from '../memory.ts';
import { addGauge } from '../operations/metrics.ts';
import { WORKER_PROGRAM } from '../paths.ts';
import { WorkerPool } from '../pir/pool.ts';
import type { Services } from '../services.ts';
import type { Listings } from './directory.ts';
import { NewSlots } from './new-slots.ts';
import { PostOffice } from './post-office.ts';

export interface MessagesOptions {
  readonly services: Services;
  readonly lending: Lending;
  readonly listings: Listings;
}

export async function messagesPlugin(
  app: FastifyInstance,
  { services, lending, listings }: MessagesOptions,
): Promise<void> {
  const { config, accounts, cluster, log, metrics } = services;
  const plan = { scheme: config.profile.scheme, roundMs: config.messageRoundMs };
  // A worker serves one request at a time, and a read of the backlog outlasts a tick of voice.
  const pool = new WorkerPool({
    size: 1,
    threads: config.threads,
    memoryMib: config.workerMemoryMib,
    executable: WORKER_PROGRAM,
    log,
  });
  const registers = [metrics];
  const failures = new Counter({
    name: 'sotto_message_store_failures_total',
    help: 'Times that the database began to refuse messages',
    registers,
  });
  const office = new PostOffice({
    ...services,
    plan,
    listings,
    newSlots: new NewSlots(usableMemoryBytes()),
    liveTable: lending.table('messages', plan.scheme, TUPLE_BYTES, plan.roundMs, pool),
    tables: (scheme, width) => pool.table(scheme, width),
    removeAccount: (accountKey) => accounts.remove(accountKey),
    failed(error) {
      failures.inc();
      log.error({ err: error }, "messages can't be stored, and reach only those who are online");
    },
  });
  addGauge(metrics, 'sotto_message_clients', 'Clients on the message socket', () => office.online);
  addGauge(metrics, 'sotto_message_slots', 'Rows in the backlog', () => office.accounts);

  const hub = new Hub({ ...services, service: cluster.share('messages', office) });
  const stopClock = startClock(office.tickMs, (tick) => void hub.tick(tick).catch(services.crashed));
  app.addHook('onClose', async () => {
    stopClock();
    office.shutDown();
    await pool.close();
  });

  await app.register(websocketRoute, {
    path: MESSAGES_PATH,
    maxFrameBytes: MAX_CLIENT_FRAME_BYTES,
    maxPerAddress: config.maxPerAddress,
    accept: (socket) => hub.accept(socket),
    shutDown: () => hub.shutDown(),
  });
}
