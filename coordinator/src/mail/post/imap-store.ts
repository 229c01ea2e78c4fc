/**
 * An IMAP server as the store. Each user has a folder in one account of it, and a mail's marks are keywords that are
 * set as it is appended, which no sender can do. Mail is never moved, and reading it sets no flag.
 */
import { MAIL_PAGE_ENTRIES, MAX_MAILS, type MailEntry, type MailPage } from '@sotto/shared/mail/api';
import { type FetchMessageObject, ImapFlow, type MailboxObject } from 'imapflow';
import type { MailServer } from '../../relay.ts';
import { TaskQueue } from './queue.ts';
import type { MailStore, Marks, Owner, StoredMail, Usage } from './store.ts';

export const MAX_IMAP_TASKS = 1024;
/** One connection serves everyone, so a long mail is read in turns. */
const PIECE_BYTES = 2 ** 20;
const CONNECT_TIMEOUT_MS = 10_000;
const SILENCE_TIMEOUT_MS = 60_000;
const KEYWORDS = { local: '$SottoLocal', sent: '$SottoSent', sealed: '$SottoEncryptedOnArrival' } as const;
const BY_UID = { uid: true } as const;

/** Many servers part their folders by dots. No name has a `=`. */
export const folderOf = (name: string): string => `Sotto-${name.replaceAll('.', '=')}`;

/** A UID means nothing once its folder has been made anew. */
const idOf = ({ uidValidity }: MailboxObject, uid: number): string => `${uidValidity}.${uid}`;

function uidOf({ uidValidity }: MailboxObject, id: string): number | undefined {
  const [, validity, uid] = /^(\d{1,10})\.([1-9]\d{0,9})$/.exec(id) ?? [];
  return validity === `${uidValidity}` && Number(uid) < 2 ** 32 ? Number(uid) : undefined;
}

function entryOf(
  folder: MailboxObject,
  { uid, flags = new Set(), size = 0, internalDate }: FetchMessageObject,
): MailEntry {
  const has = (keyword: string): boolean =>
    [...flags].some((flag) => flag.toLowerCase() === keyword.toLowerCase());
  return {
    id: idOf(folder, uid),
    source: (['local', 'sent'] as const).find((source) => has(KEYWORDS[source])) ?? 'outside',
    encryptedOnArrival: has(KEYWORDS.sealed),
    bytes: size,
    receivedMs: Math.max(0, new Date(internalDate ?? 0).getTime() || 0),
  };
}

/** Its message is our own. The server's may name a folder, and so a user. */
class ImapError extends Error {
  override readonly name = 'ImapError';
}

interface Failure {
  readonly authenticationFailed?: boolean;
  readonly tlsFailed?: boolean;
  readonly serverResponseCode?: string;
  readonly code?: string;
}

function explain(error: unknown): ImapError {
  if (error instanceof ImapError) return error;
  const { authenticationFailed, tlsFailed, serverResponseCode, code } = error as Failure;
  if (authenticationFailed) return new ImapError('the IMAP server refused the user name or password');
  if (tlsFailed)
    return new ImapError(`the IMAP server offers no TLS that can be trusted${code ? `: ${code}` : ''}`);
  return new ImapError(`the IMAP server failed: ${serverResponseCode ?? code ?? 'it refused a command'}`);
}

/** The library reports some failures by its result. */
function succeeded<Result>(command: string, result: Result | false | undefined): Result {
  if (result === false || result === undefined) throw new ImapError(`the IMAP server refused ${command}`);
  return result;
}

export class ImapStore implements MailStore {
  readonly #server: MailServer;
  readonly #quotaBytes: number;
  readonly #queue = new TaskQueue('the IMAP server', MAX_IMAP_TASKS);
  #client: ImapFlow | undefined;
  #closed = false;

  constructor(server: MailServer, quotaBytes: number) {
    this.#server = server;
    this.#quotaBytes = quotaBytes;
  }

  /** Rejects unless the server can be reached and takes the login. */
  check(): Promise<void> {
    return this.#withClient(async () => undefined);
  }

  add(owner: Owner, message: Uint8Array, marks: Marks): Promise<MailEntry | 'mailbox-full'> {
    return this.#inFolder(owner, async (client, folder) => {
      if (folder.permanentFlags && !folder.permanentFlags.has('\\*'))
        throw new ImapError('the IMAP server keeps no keywords, by which mail is marked');
      const used = await usageOf(client, folder);
      if (used.bytes + message.length > this.#quotaBytes || used.mails >= MAX_MAILS) return 'mailbox-full';
      const keywords = [
        ...(marks.source === 'outside' ? [] : [KEYWORDS[marks.source]]),
        ...(marks.encryptedOnArrival ? [KEYWORDS.sealed] : []),
      ];
      const appended = await client.append(folder.path, message, keywords, new Date(marks.receivedMs));
      const uid = succeeded('APPEND with UIDPLUS', succeeded('APPEND', appended).uid);
      return { id: idOf(folder, uid), bytes: message.length, ...marks };
    });
  }

  list(owner: Owner, after: string): Promise<MailPage> {
    return this.#inFolder(owner, async (client, folder) => {
      const lastUid = uidOf(folder, after) ?? 0;
      const all = succeeded('SEARCH', await client.search({ all: true }, BY_UID));
      const uids = all.filter((uid) => uid > lastUid).sort((a, b) => a - b);
      const page = uids.slice(0, MAIL_PAGE_ENTRIES);
      if (page.length === 0) return { entries: [], next: null };
      const query = { uid: true, flags: true, size: true, internalDate: true };
      const found = await client.fetchAll(`${page[0]}:${page.at(-1)}`, query, BY_UID);
      return {
        entries: found.sort((a, b) => a.uid - b.uid).map((message) => entryOf(folder, message)),
        next: uids.length > page.length ? idOf(folder, page.at(-1) as number) : null,
      };
    });
  }

  async read(owner: Owner, id: string): Promise<StoredMail | undefined> {
    const piece = (start: number): Promise<FetchMessageObject | false> =>
      this.#inFolder(owner, async (client, folder) => {
        const uid = uidOf(folder, id);
        const query = { size: true, source: { start, maxLength: PIECE_BYTES } };
        return uid !== undefined && client.fetchOne(`${uid}`, query, BY_UID);
      });
    const first = await piece(0);
    if (!first) return undefined;
    // Some servers only estimate a mail's size, so it is the first short piece that ends it.
    async function* pieces(): AsyncIterable<Uint8Array> {
      for (let [start, found] = [0, first]; ; found = await piece(start)) {
        const { source = Buffer.alloc(0) } = succeeded('FETCH', found);
        yield source;
        if (source.length < PIECE_BYTES) return;
        start += source.length;
      }
    }
    return { bytes: first.size ?? 0, pieces: pieces() };
  }

  remove(owner: Owner, ids: readonly string[]): Promise<void> {
    return this.#inFolder(owner, async (client, folder) => {
      const uids = ids.flatMap((id) => uidOf(folder, id) ?? []);
      if (uids.length > 0) succeeded('EXPUNGE', await client.messageDelete(uids, BY_UID));
    });
  }

  usage(owner: Owner): Promise<Usage> {
    return this.#inFolder(owner, usageOf);
  }

  erase(owner: Owner): Promise<void> {
    return this.#inFolder(owner, async (client, { path }) => {
      await client.mailboxDelete(path);
    });
  }

  close(): void {
    this.#closed = true;
    this.#client?.close();
  }

  /** The folder is selected afresh each time, so that what other nodes have added is seen. */
  #inFolder<Result>(
    { name }: Owner,
    task: (client: ImapFlow, folder: MailboxObject) => Promise<Result>,
  ): Promise<Result> {
    return this.#withClient(async (client) => {
      const path = folderOf(name);
      const folder = await client.mailboxOpen(path).catch(async () => {
        await client.mailboxCreate(path);
        return client.mailboxOpen(path);
      });
      return task(client, folder);
    });
  }

  #withClient<Result>(task: (client: ImapFlow) => Promise<Result>): Promise<Result> {
    return this.#queue.run(async () => {
      try {
        return await task(this.#client?.usable ? this.#client : await this.#connect());
      } catch (error) {
        throw explain(error);
      }
    });
  }

  async #connect(): Promise<ImapFlow> {
    if (this.#closed) throw new ImapError('the server is stopping');
    const { host, port, tls, auth } = this.#server;
    this.#client?.close();
    const client = new ImapFlow({
      host,
      port,
      auth,
      secure: tls === 'implicit',
      doSTARTTLS: tls === 'starttls',
      logger: false,
      disableAutoIdle: true,
      disableCompression: true,
      connectionTimeout: CONNECT_TIMEOUT_MS,
      greetingTimeout: CONNECT_TIMEOUT_MS,
      socketTimeout: SILENCE_TIMEOUT_MS,
    });
    // The task in hand fails by itself, and the next one connects again.
    client.on('error', () => undefined);
    this.#client = client;
    await client.connect();
    return client;
  }
}

async function usageOf(client: ImapFlow, { path, exists }: MailboxObject): Promise<Usage> {
  if (exists === 0) return { bytes: 0, mails: 0 };
  let bytes = succeeded('STATUS', await client.status(path, { messages: true, size: true })).size;
  if (bytes === undefined) {
    bytes = 0;
    for await (const { size = 0 } of client.fetch('1:*', { size: true })) bytes += size;
  }
  return { bytes, mails: exists };
}
