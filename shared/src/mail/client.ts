/**
 * The mail API's client, which checks all that the server says. Its caller must fetch every listed mail, in the
 * list's order, and must not let a mail's content or verdict decide whether or when any request is made.
 */
import { Refusal } from '../errors.ts';
import { isDomain, isMailName, parseAddress } from './address.ts';
import {
  DELIVERY_OUTCOMES,
  type Delivery,
  encodeSubmission,
  MAIL_API_VERSION,
  MAIL_ID,
  MAIL_PAGE_ENTRIES,
  MAIL_PATHS,
  MAIL_PROBLEMS,
  MAIL_SOURCES,
  MAX_MAILS,
  MAX_RECIPIENTS,
  type MailAccount,
  type MailEntry,
  type MailPage,
  type MailProblem,
} from './api.ts';
import { MAX_MAIL_BYTES, MAX_STORED_MAIL_BYTES } from './mime/limits.ts';
import { MAX_KEY_BYTES } from './pgp/limits.ts';

export interface MailRequest {
  readonly method: 'GET' | 'POST';
  readonly headers: Record<string, string>;
  readonly body?: string | Uint8Array<ArrayBuffer>;
}

export interface MailResponse {
  readonly status: number;
  json(): Promise<unknown>;
  arrayBuffer(): Promise<ArrayBuffer>;
}

export interface MailPort {
  /** The global `fetch` fits. */
  fetch(path: string, request: MailRequest): Promise<MailResponse>;
  /** A fresh ticket for `mail`. */
  ticket(): string | Promise<string>;
}

/** Its message is Sotto's own sentence for the user. A network failure is `unavailable`. */
export class MailRefusal extends Refusal {
  readonly problem: MailProblem;

  constructor(problem: MailProblem) {
    super(MAIL_PROBLEMS[problem]);
    this.problem = problem;
  }
}

export class MailClient {
  readonly #port: MailPort;

  constructor(port: MailPort) {
    this.#port = port;
  }

  async account(): Promise<MailAccount> {
    return checkAccount(await this.#json(MAIL_PATHS.account));
  }

  /** Takes the address `name@domain` for good, and publishes an armoured key. Call it again to replace the key. */
  async claim(name: string, publicKey: string): Promise<MailAccount> {
    if (!isMailName(name)) throw new MailRefusal('bad-name');
    if (publicKey.length > MAX_KEY_BYTES) throw new MailRefusal('bad-key');
    return checkAccount(await this.#json(MAIL_PATHS.claim, { name, publicKey }));
  }

  /** The armoured key that the server gives for one of its own users, if the address is one. */
  async keyOf(address: string): Promise<string | undefined> {
    if (!parseAddress(address)) throw new MailRefusal('bad-recipient');
    const { publicKey } = await this.#json(MAIL_PATHS.key, { address });
    if (publicKey === null) return undefined;
    expectThat(typeof publicKey === 'string' && publicKey.length <= MAX_KEY_BYTES);
    return publicKey;
  }

  /** All that the account holds, oldest first. No id is listed twice. */
  async list(): Promise<MailEntry[]> {
    const all = new Map<string, MailEntry>();
    let after: string | null = '';
    for (let pages = 0; after !== null && pages < MAX_MAILS / MAIL_PAGE_ENTRIES; pages++) {
      const page: MailPage = checkPage(await this.#json(`${MAIL_PATHS.list}?after=${after}`));
      for (const entry of page.entries) all.set(entry.id, entry);
      after = page.next;
    }
    return [...all.values()];
  }

  /** The stored message. Fetching changes nothing on the server: it has no "read" flag. */
  async fetch(id: string): Promise<Uint8Array> {
    const response = await this.#request(`${MAIL_PATHS.fetch}?id=${encodeURIComponent(id)}`);
    const bytes = new Uint8Array(await response.arrayBuffer().catch(unavailable));
    if (bytes.length > MAX_STORED_MAIL_BYTES) throw new MailRefusal('too-large');
    return bytes;
  }

  /**
   * Says what became of the mail for each recipient, in their order. The message's one From must be the user's
   * address, and it must have no Bcc. It keeps no copy: see `keep`. Users of this server get the same bytes only
   * once, so a send whose answer was lost can be repeated.
   */
  async send(recipients: readonly string[], message: Uint8Array): Promise<Delivery[]> {
    if (recipients.length > MAX_RECIPIENTS) throw new MailRefusal('too-many-recipients');
    if (recipients.length === 0 || !recipients.every(parseAddress)) throw new MailRefusal('bad-recipient');
    const { outcomes } = await this.#submit(MAIL_PATHS.send, recipients, message);
    expectThat(Array.isArray(outcomes));
    return recipients.map((address, index) => {
      const outcome = DELIVERY_OUTCOMES.find((known) => known === outcomes[index]);
      expectThat(outcome !== undefined);
      return { address, outcome };
    });
  }

  /** Stores the user's own copy of a sent mail, which should be encrypted to their key. */
  async keep(message: Uint8Array): Promise<MailEntry> {
    return checkEntry(await this.#submit(MAIL_PATHS.keep, [], message));
  }

  /** Ids that are gone already are ignored. */
  async remove(ids: readonly string[]): Promise<void> {
    for (let at = 0; at < ids.length; at += MAIL_PAGE_ENTRIES)
      await this.#json(MAIL_PATHS.remove, { ids: ids.slice(at, at + MAIL_PAGE_ENTRIES) });
  }

  async #submit(path: string, recipients: readonly string[], message: Uint8Array): Promise<Fields> {
    if (message.length > MAX_MAIL_BYTES) throw new MailRefusal('too-large');
    return fieldsOf(await this.#request(path, encodeSubmission({ recipients, message })));
  }

  async #json(path: string, body?: object): Promise<Fields> {
    return fieldsOf(await this.#request(path, body && JSON.stringify(body)));
  }

  async #request(path: string, body?: MailRequest['body']): Promise<MailResponse> {
    const authorization = `Bearer ${await this.#port.ticket()}`;
    const type = typeof body === 'string' ? 'application/json' : 'application/octet-stream';
    const request: MailRequest =
      body === undefined
        ? { method: 'GET', headers: { authorization } }
        : { method: 'POST', headers: { authorization, 'content-type': type }, body };
    // Not as a method: a browser's `fetch` refuses any `this` but its own.
    const { fetch } = this.#port;
    const response = await fetch(path, request).catch(unavailable);
    if (response.status === 200) return response;
    throw new MailRefusal(await problemOf(response));
  }
}

type Fields = Readonly<Record<string, unknown>>;

function unavailable(): never {
  throw new MailRefusal('unavailable');
}

function expectThat(condition: boolean): asserts condition {
  if (!condition) unavailable();
}

const isFields = (value: unknown): value is Fields => typeof value === 'object' && value !== null;
const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const matches = (value: unknown, pattern: RegExp): value is string =>
  typeof value === 'string' && pattern.test(value);

async function fieldsOf(response: MailResponse): Promise<Fields> {
  const fields = await response.json().catch(unavailable);
  expectThat(isFields(fields));
  return fields;
}

async function problemOf(response: MailResponse): Promise<MailProblem> {
  const { problem } = await fieldsOf(response).catch((): Fields => ({}));
  if (typeof problem === 'string' && Object.hasOwn(MAIL_PROBLEMS, problem)) return problem as MailProblem;
  if (response.status === 413) return 'too-large';
  return response.status === 401 || response.status === 403 ? 'not-allowed' : 'unavailable';
}

function checkAccount(fields: Fields): MailAccount {
  const { version, domain, address, fingerprint, usedBytes, quotaBytes } = fields;
  if (version !== MAIL_API_VERSION) throw new MailRefusal('version');
  expectThat(typeof domain === 'string' && isDomain(domain) && isCount(usedBytes) && isCount(quotaBytes));
  expectThat(address === null || (typeof address === 'string' && parseAddress(address) !== undefined));
  expectThat(fingerprint === null || matches(fingerprint, /^[0-9a-f]{40,64}$/));
  const reach = {
    sendsOutside: fields.sendsOutside === true,
    receivesOutside: fields.receivesOutside === true,
  };
  return { version, domain, ...reach, address, fingerprint, usedBytes, quotaBytes };
}

/** The last moment that a `Date` can hold. */
const MAX_TIME_MS = 8.64e15;

function checkEntry(fields: unknown): MailEntry {
  expectThat(isFields(fields));
  const { id, bytes, receivedMs, encryptedOnArrival } = fields;
  const source = MAIL_SOURCES.find((known) => known === fields.source);
  expectThat(matches(id, MAIL_ID) && source !== undefined && typeof encryptedOnArrival === 'boolean');
  expectThat(isCount(bytes) && isCount(receivedMs) && receivedMs <= MAX_TIME_MS);
  return { id, source, encryptedOnArrival, bytes, receivedMs };
}

function checkPage({ entries, next }: Fields): MailPage {
  expectThat(Array.isArray(entries) && entries.length <= MAIL_PAGE_ENTRIES);
  expectThat(next === null || matches(next, MAIL_ID));
  return { entries: entries.map(checkEntry), next };
}
