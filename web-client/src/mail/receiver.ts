/**
 * Fetches mail and takes it through the filter, so that the server sees the same whatever the mail says.
 *
 * Every listed mail is fetched, once, and is owed one run of each kind. A run starts at a time that follows from the
 * mails' stored sizes alone. The desk decrypts meanwhile, and is never waited for: a mail that it couldn't read,
 * or hasn't finished by then, gets its run with no features.
 */
import type { MailEntry } from '@sotto/shared/mail/api';
import { type MailClient, MailRefusal } from '@sotto/shared/mail/client';
import {
  type FilterObstacle,
  type FilterStatus,
  FilterUnavailable,
  type MailFilter,
} from '@sotto/shared/mail/filter/api';
import { type Features, NO_FEATURES } from '@sotto/shared/mail/filter/model';
import { isAddress } from '@sotto/shared/mail/mime/addresses';
import { MAX_STORED_MAIL_BYTES, MailLimitError, MIB } from '@sotto/shared/mail/mime/limits';
import { parseHead } from '@sotto/shared/mail/mime/parse';
import type { Desk } from './desk.ts';
import type { Folders } from './folders.ts';
import type { Keyring } from './keyring.ts';
import type { MailStore } from './store.ts';
import type { MailRecord, Summary } from './types.ts';

/** The time that the desk is given: once for each check, and then for each mail and each MiB. */
export const DESK_MS = { check: 2000, mail: 150, mib: 2000 } as const;

/** A mail that takes the tab down with it would otherwise do so at every start. */
export const MAX_TRIES = 3;
const GAVE_UP = 'Sotto stopped each time that it tried to open this mail.';

export interface Clock {
  nowMs(): number;
  sleep(ms: number): Promise<void>;
}

export interface ReceiverPorts {
  readonly api: Pick<MailClient, 'list' | 'fetch' | 'keyOf'>;
  readonly filter: MailFilter;
  readonly desk: Desk;
  readonly store: MailStore;
  readonly folders: Folders;
  readonly keyring: Keyring;
  readonly clock: Clock;
  /** Whether to go on. */
  online(): boolean;
}

interface Due {
  readonly bytes: number;
  readonly receivedMs: number;
  readonly spam: boolean;
  readonly topic: boolean;
}

function unreadable(problem: string): Summary {
  return { to: [], subject: '', preview: '', attachments: 0, encryption: 'none', problem };
}

export class Receiver {
  status: FilterStatus | undefined;
  /** What last kept the spam filter from running. */
  obstacle: FilterObstacle | undefined;
  readonly #ports: ReceiverPorts;
  /** Of mail that is owed a run. It is undefined while the desk has the mail. */
  readonly #features = new Map<string, Features | undefined>();
  #deskWork: Promise<void> = Promise.resolve();

  constructor(ports: ReceiverPorts) {
    this.#ports = ports;
  }

  async check(): Promise<void> {
    try {
      await this.#fetchNew();
    } finally {
      await this.#runFilter();
    }
  }

  /** Decrypts stored mail in the background, without a run. */
  describe(wanted: (record: MailRecord) => boolean): void {
    for (const { id, verdict } of this.#ports.folders.records.filter(wanted)) {
      if (verdict === 'due') this.#features.set(id, undefined);
      this.#handToDesk(id);
    }
  }

  async #fetchNew(): Promise<void> {
    const { api, folders, keyring, online } = this.#ports;
    const senders = new Set<string>();
    for (const entry of await api.list()) {
      if (!online()) return;
      if (folders.knows(entry.id)) continue;
      const raw = await this.#take(entry);
      // The outer header, which the server has seen. What is inside must not decide on a request.
      const head = raw && entry.source === 'local' ? await parseHead(raw).catch(() => undefined) : undefined;
      const sender = head?.from?.address;
      if (!sender || !isAddress(sender) || senders.has(sender)) continue;
      senders.add(sender);
      const key = await api.keyOf(sender);
      // Without the key the mail shows as signed by an unknown one, and sending says what is wrong with it.
      if (key) keyring.noteProviders(sender, key).catch(() => undefined);
    }
  }

  async #take(entry: MailEntry): Promise<Uint8Array | undefined> {
    const { api, folders, keyring } = this.#ports;
    const sent = entry.source === 'sent';
    const record: MailRecord = { ...entry, read: sent, verdict: 'unchecked' };
    if (entry.bytes > MAX_STORED_MAIL_BYTES) {
      const summary = unreadable(new MailLimitError('size').message);
      await folders.add({ ...record, summary }, new Uint8Array());
      return undefined;
    }
    const raw = await api.fetch(entry.id).catch((error: unknown) => {
      if (error instanceof MailRefusal && error.problem === 'not-found') return undefined;
      throw error;
    });
    if (!raw || folders.knows(entry.id)) return undefined;
    if (sent) {
      await folders.add(record, raw);
      this.#handToDesk(entry.id);
    } else {
      const due: Due = {
        bytes: raw.length,
        receivedMs: entry.receivedMs,
        spam: true,
        topic: keyring.head.topicsOn,
      };
      await folders.add({ ...record, verdict: 'due' }, raw, [[`due/${entry.id}`, due]]);
    }
    return raw;
  }

  async #runFilter(): Promise<void> {
    const { filter, store, folders, keyring, clock, online } = this.#ports;
    const owed = [...(await store.all<Due>('due/'))].sort(([, a], [, b]) => a.receivedMs - b.receivedMs);
    const stopped = new Set<'spam' | 'topic'>();
    /** The obstacles never depend on the mail, so what is left is tried again at the next check. */
    const attempt = <T>(kind: 'spam' | 'topic', run: Promise<T>): Promise<T | undefined> =>
      run.catch((error: unknown) => {
        if (!(error instanceof FilterUnavailable)) throw error;
        stopped.add(kind);
        if (kind === 'spam') this.obstacle = error.obstacle;
        return undefined;
      });
    for (const [id] of owed) {
      if (this.#features.has(id)) continue;
      this.#features.set(id, undefined);
      this.#handToDesk(id);
    }
    let startMs = clock.nowMs() + DESK_MS.check;
    const status = online() ? await attempt('spam', filter.status()) : undefined;
    if (!status) return;
    this.status = status;

    for (const [id, due] of owed) {
      if (!online()) return;
      startMs += DESK_MS.mail + (DESK_MS.mib * due.bytes) / MIB;
      let spam = due.spam && status.spam;
      let topic = due.topic && status.topics !== undefined && keyring.head.topicsOn;
      const [runSpam, runTopic] = [spam && !stopped.has('spam'), topic && !stopped.has('topic')];
      if ((spam || topic) && !runSpam && !runTopic) continue;
      if (runSpam || runTopic) await clock.sleep(Math.max(0, startMs - clock.nowMs()));
      const features = this.#features.get(id);
      const save = (change: Partial<MailRecord>): Promise<void> =>
        folders.change(id, change, [[`due/${id}`, spam || topic ? { ...due, spam, topic } : undefined]]);

      const verdict = runSpam ? await attempt('spam', filter.spam(features ?? NO_FEATURES)) : undefined;
      if (verdict) spam = false;
      const useful = verdict && features && features.hashes.length > 0;
      await save(due.spam && !spam ? { verdict: useful ? verdict : 'unchecked' } : {});
      const run = runTopic ? await attempt('topic', filter.topic(features ?? NO_FEATURES)) : undefined;
      if (run) {
        topic = false;
        await save({ topic: run });
      }
      if (!spam && !topic) this.#features.delete(id);
    }
    if (!stopped.has('spam')) this.obstacle = undefined;
  }

  /** One at a time, so that only one mail is in memory. A failure leaves the mail for the next start. */
  #handToDesk(id: string): void {
    const { desk, folders, keyring } = this.#ports;
    const work = async (): Promise<void> => {
      const tries = folders.tries(id);
      await folders.change(id, { tries: tries + 1 });
      const digested =
        tries < MAX_TRIES
          ? await desk.digest(await folders.stored(id), keyring.privateKeys)
          : { summary: unreadable(GAVE_UP), words: '', features: NO_FEATURES };
      if (this.#features.has(id)) this.#features.set(id, digested.features);
      await folders.describe(id, digested);
    };
    this.#deskWork = this.#deskWork.then(work).catch(() => undefined);
  }
}
