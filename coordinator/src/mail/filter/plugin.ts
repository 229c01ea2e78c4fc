/** The private mail filter, as a plugin: its models, its ledger, its worker and its socket. */
import { FILTER_PATH } from '@sotto/shared/mail/filter/api';
import { MAX_FILTER_FRAME_BYTES } from '@sotto/shared/mail/filter/frames';
import { CLOSE } from '@sotto/shared/wire/frames';
import type { FastifyInstance } from 'fastify';
import { Counter } from 'prom-client';
import { websocketRoute } from '../../connections/websocket.ts';
import { holderOf } from '../../operations/tickets.ts';
import type { Services } from '../../services.ts';
import { Downloads } from './downloads.ts';
import { Ledger } from './ledger.ts';
import { ModelFile } from './model-files.ts';
import { NativeProvider } from './native.ts';
import { FilterSockets } from './sockets.ts';
import { TopicCounts } from './topic-counts.ts';

/** How often the topics' counts are stored. */
const FLUSH_MS = 60_000;

export async function mailFilterPlugin(app: FastifyInstance, services: Services): Promise<void> {
  const { config, database, journal, accounts, log, now, crashed } = services;
  const refused = (reason: string): void => log.error({ reason }, 'a mail model was not taken into use');
  const files = {
    spam: new ModelFile(config.dataDir, 'spam', refused),
    topics: new ModelFile(config.dataDir, 'topics', refused),
  };
  await Promise.all([files.spam.current(), files.topics.current()]);
  const ledger = new Ledger(database, journal, config.mail.filterRunsPerDay);
  const counts = new TopicCounts(database, journal);
  const downloads = new Downloads();
  const native = new NativeProvider((cause) => log.warn({ cause }, "the mail filter's worker has ended"));
  const runs = new Counter({
    name: 'sotto_mail_filter_runs_total',
    help: 'Runs of the private mail filter that were asked for',
    labelNames: ['kind', 'outcome'],
    registers: [services.metrics],
  });

  const sockets = new FilterSockets({
    now,
    crashed,
    provider: {
      native,
      admit: (ticket) => holderOf(services, ticket, 'mail'),
      model: (kind) => files[kind].current(),
      async spend(account, kind) {
        const secret = await ledger.spend(account, kind, now());
        runs.inc({ kind, outcome: secret ? 'granted' : 'over quota' });
        return secret;
      },
      mayDownload: (account, pieces) => downloads.take(account, pieces, now()),
      learned: (topic) => counts.count(topic),
    },
  });
  accounts.onDisabled((account) => sockets.end(CLOSE.disabled, 'this account has been disabled', account));
  // Its row in the ledger goes in the same change as the account.
  accounts.onRemoved((account) => sockets.end(CLOSE.unauthorized, 'this account has been deleted', account));

  const flush = (): Promise<void> =>
    counts
      .flush()
      .catch((error: unknown) => log.warn({ err: error }, "the topics' counts could not be stored"));
  const flusher = setInterval(flush, FLUSH_MS).unref();
  app.addHook('onClose', async () => {
    clearInterval(flusher);
    await native.close();
    await flush();
  });

  await app.register(websocketRoute, {
    path: FILTER_PATH,
    maxFrameBytes: MAX_FILTER_FRAME_BYTES,
    maxPerAddress: config.maxPerAddress,
    accept: (transport) => sockets.accept(transport),
    shutDown: () => sockets.end(CLOSE.shutdown, 'the server is shutting down'),
  });
}
