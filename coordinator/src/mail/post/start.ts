/** Assembles the server's mail: its store, its routes, its SMTP port, and the clearing of what has been removed. */
import type { FastifyInstance } from 'fastify';
import { Counter } from 'prom-client';
import { messageOf, OperatorError } from '../../errors.ts';
import { addGauge } from '../../operations/metrics.ts';
import { Relay } from '../../relay.ts';
import type { Services } from '../../services.ts';
import type { MailConfig } from '../config.ts';
import { MemoryBudget } from './budget.ts';
import { DatabaseStore } from './database-store.ts';
import { Postman } from './postman.ts';
import { mailRoutes } from './routes.ts';
import { Sealer } from './sealer.ts';
import type { MailStore } from './store.ts';
import { type MailUser, MailUsers } from './users.ts';

const CLEARING_MS = 3_600_000;

/** Writes the mails that a new address finds waiting. */
export type Welcome = (address: string, publicKey: string) => Promise<readonly Uint8Array[]>;

export interface MailPost {
  /** Where SMTP is received, if it is. */
  readonly smtpPort: number | undefined;
  welcomeWith(welcome: Welcome): void;
}

/** All that it starts stops with the app. The libraries for SMTP and IMAP are loaded only if they are used. */
export async function startMail(app: FastifyInstance, services: Services): Promise<MailPost> {
  const { config, database, journal, log, now } = services;
  const users = new MailUsers(database, journal);
  // Even beside an IMAP server, since another node's changes must still be applied.
  const builtIn = new DatabaseStore({ ...services, ...config.mail });
  const store = (await openImap(config.mail)) ?? builtIn;
  const sealer = new Sealer();
  const budget = new MemoryBudget();
  let state: 'starting' | 'ready' | 'closed' = 'starting';

  const { deliveries, failures } = addMailMetrics(services, builtIn);
  const failed = (error: unknown): void => {
    if (state === 'closed') return;
    failures.inc();
    log.error({ err: error }, 'mail could not be handled');
  };
  const postman = new Postman({
    config: config.mail,
    users,
    store,
    sealer,
    relay: config.relay && new Relay(config.relay, log),
    now,
    failed,
    counted: (source, outcome) => deliveries.inc({ source, outcome }),
  });

  const sweep = oneAtATime(() => builtIn.sweep(), failed);
  const clear = oneAtATime(async () => {
    for (const user of users.departed()) {
      // A node that is catching up sees removals of long ago. Once its own change has been applied, it knows of any return.
      await builtIn.erase(user);
      if (users.named(user.name)) continue;
      if (store !== builtIn) await store.erase(user);
      await users.retire(user.accountKey);
    }
    sweep();
  }, failed);
  const timer = setInterval(clear, CLEARING_MS).unref();
  services.accounts.onRemoved(clear);
  app.addHook('onReady', async () => {
    state = 'ready';
    // An account may have been removed while the server was stopped.
    clear();
  });
  let closePort: (() => Promise<void>) | undefined;
  app.addHook('onClose', async () => {
    state = 'closed';
    clearInterval(timer);
    await closePort?.();
    for (const part of [sealer, store, builtIn]) part.close();
  });

  let welcome: Welcome | undefined;
  const welcomeWith = (given: Welcome): void => {
    welcome = given;
  };
  const joined = async (user: MailUser): Promise<void> => {
    const mails = (await welcome?.(postman.addressOf(user), user.publicKey)) ?? [];
    for (const mail of mails) await postman.receive([user], mail);
  };

  await app.register(mailRoutes, {
    services,
    users,
    store,
    sealer,
    postman,
    budget,
    joined,
    removed: sweep,
    failed,
  });
  if (!config.mail.smtp) return { smtpPort: undefined, welcomeWith };
  const { listenForMail } = await import('./smtp.ts');
  const ready = (): boolean => state === 'ready' && services.cluster.ready;
  const smtp = await listenForMail(config.mail.smtp, { services, postman, budget, ready, failed });
  closePort = smtp.close;
  return { smtpPort: smtp.port, welcomeWith };
}

async function openImap({ imap, quotaBytes }: MailConfig): Promise<MailStore | undefined> {
  if (!imap) return undefined;
  const { ImapStore } = await import('./imap-store.ts');
  const store = new ImapStore(imap, quotaBytes);
  await store.check().catch((error: unknown) => {
    store.close();
    throw new OperatorError(`can't use --mail-imap: ${messageOf(error)}`);
  });
  return store;
}

function addMailMetrics(
  { metrics }: Services,
  builtIn: DatabaseStore,
): { readonly deliveries: Counter<'source' | 'outcome'>; readonly failures: Counter } {
  const registers = [metrics];
  addGauge(metrics, 'sotto_mail_stored_bytes', 'Mail in the built-in store', () => builtIn.storedBytes);
  return {
    deliveries: new Counter({
      name: 'sotto_mail_deliveries_total',
      help: 'Attempts to deliver a mail to one recipient',
      labelNames: ['source', 'outcome'],
      registers,
    }),
    failures: new Counter({
      name: 'sotto_mail_failures_total',
      help: 'Times that mail could not be stored, read or encrypted',
      registers,
    }),
  };
}

/** A call during a run is served by one more run after it. */
function oneAtATime(work: () => Promise<void>, failed: (error: unknown) => void): () => void {
  let last = Promise.resolve();
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    last = last.then(() => {
      waiting = false;
      return work().catch(failed);
    });
  };
}
