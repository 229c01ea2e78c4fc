/** One identity's mail, keys and drafts, as named records in an IndexedDB database. It loads none of mail's libraries. */
import { Refusal } from '@sotto/shared/errors';
import { type FilterStorage, SEEN_PREFIX } from '@sotto/shared/mail/filter/api';
import type { OwnMailKey } from '@sotto/shared/mail/pgp/keys';
import { type IDBPDatabase, openDB } from 'idb';
import { featureStorageName } from '../storage/feature-storage.ts';

export const MAIL_STORE_VERSION = 1;

const RECORDS = 'records';
const HEAD = 'head';
const FILTER = 'filter/';

/** What a record is, by the start of its name. An id or an address follows. */
export type Shelf =
  /** A `MailRecord`, the stored bytes, and the words that a search finds. */
  | 'mail/'
  | 'raw/'
  | 'words/'
  /** The filter runs that a mail is still owed. They are owed even once it is deleted. */
  | 'due/'
  /** A deleted mail, which must never be fetched again. */
  | 'gone/'
  | 'draft/'
  | 'file/'
  | 'correspondent/';

export interface Head {
  readonly version: number;
  readonly address?: string;
  /** Of the key in use. */
  readonly fingerprint?: string;
  readonly keys: readonly OwnMailKey[];
  readonly topicsOn: boolean;
}

/** A value that is undefined deletes its record. */
export type Changes = Iterable<readonly [name: string, value: unknown]>;

const NEWER =
  'This mail was saved by a newer version of Sotto. Reload the page to update; nothing was changed.';
const under = (prefix: string): IDBKeyRange => IDBKeyRange.bound(prefix, `${prefix}\uffff`);

/** Of two copies of a key, the one in `first` stays. */
export function joinKeys(first: readonly OwnMailKey[], second: readonly OwnMailKey[]): OwnMailKey[] {
  return [...first, ...second.filter((key) => !first.some((each) => each.fingerprint === key.fingerprint))];
}

export function checkHead(stored: unknown): Head {
  if (stored === undefined) return { version: MAIL_STORE_VERSION, keys: [], topicsOn: false };
  const head = stored as Head | null;
  if (Number(head?.version) > MAIL_STORE_VERSION) throw new Refusal(NEWER);
  if (head?.version !== MAIL_STORE_VERSION || !Array.isArray(head.keys))
    throw new Refusal('The saved mail is damaged. Import an earlier export.');
  return head;
}

export class MailStore {
  readonly #database: IDBPDatabase;

  private constructor(database: IDBPDatabase) {
    this.#database = database;
  }

  static async open(slot: number): Promise<MailStore> {
    const database = await openDB(featureStorageName(slot, 'mail'), 1, {
      blocking: (_version, _newer, { target }) => (target as IDBDatabase).close(),
      upgrade: (empty) => void empty.createObjectStore(RECORDS),
    }).catch((error: Error) => {
      throw new Refusal(error.name === 'VersionError' ? NEWER : 'This browser does not let Sotto save mail.');
    });
    return new MailStore(database);
  }

  /** Opens it for one piece of work. */
  static async using<T>(slot: number, work: (store: MailStore) => Promise<T>): Promise<T> {
    const store = await MailStore.open(slot);
    return work(store).finally(() => store.#database.close());
  }

  async head(): Promise<Head> {
    return checkHead(await this.#database.get(RECORDS, HEAD));
  }

  saveHead(head: Head): Promise<void> {
    return this.write([[HEAD, head]]);
  }

  get<T>(shelf: Shelf, id: string): Promise<T | undefined> {
    return this.#database.get(RECORDS, shelf + id);
  }

  async all<T>(shelf: Shelf): Promise<Map<string, T>> {
    const records = await this.#read([under(shelf)]);
    return new Map(records.map(([name, value]) => [name.slice(shelf.length), value as T]));
  }

  /** Wholly or not at all, and in the order of the calls. */
  async write(changes: Changes): Promise<void> {
    try {
      const { store, done } = this.#database.transaction(RECORDS, 'readwrite', { durability: 'strict' });
      const requests = Array.from(changes, ([name, value]) =>
        value === undefined ? store.delete(name) : store.put(value, name),
      );
      await Promise.all([...requests, done]);
    } catch (error) {
      const full = (error as Error).name === 'QuotaExceededError';
      throw new Refusal(
        `Sotto could not save mail in this browser. ${full ? 'Free some disk space' : 'Reload the page'}.`,
      );
    }
  }

  get filterStorage(): FilterStorage {
    return {
      get: (name) => this.#database.get(RECORDS, FILTER + name),
      put: (name, value) => this.write([[FILTER + name, value]]),
      delete: (name) => this.write([[FILTER + name, undefined]]),
    };
  }

  /** What goes into an export: all but the filter's models, which the server gives again. */
  async portable(): Promise<Map<string, unknown>> {
    const ranges = [
      IDBKeyRange.upperBound(FILTER, true),
      under(FILTER + SEEN_PREFIX),
      IDBKeyRange.lowerBound(`${FILTER}\uffff`, true),
    ];
    return new Map(await this.#read(ranges));
  }

  /**
   * An export of this same identity, with what going back to it must not undo: keys that were added since, without
   * which later mail is lost, and the record of what the filter has seen.
   */
  async keptWith(exported: ReadonlyMap<string, unknown> = new Map()): Promise<Map<string, unknown>> {
    const records = new Map([...exported, ...(await this.#read([under(FILTER + SEEN_PREFIX)]))]);
    // An import is the way out of a damaged store.
    const here = await this.head().catch(() => undefined);
    if (!here?.keys.length) return records;
    const there = checkHead(exported.get(HEAD));
    const exportIsAhead =
      there.fingerprint && !here.keys.some((key) => key.fingerprint === there.fingerprint);
    const [ahead, behind] = exportIsAhead || !here.address ? [there, here] : [here, there];
    return records.set(HEAD, { ...ahead, keys: joinKeys(ahead.keys, behind.keys) });
  }

  async #read(ranges: readonly IDBKeyRange[]): Promise<[string, unknown][]> {
    const { store } = this.#database.transaction(RECORDS);
    const parts = await Promise.all(
      ranges.map((range) => Promise.all([store.getAllKeys(range), store.getAll(range)])),
    );
    return parts.flatMap(([names, values]) =>
      names.map((name, at): [string, unknown] => [String(name), values[at]]),
    );
  }
}

/** Refuses an export's mail that this version couldn't start with. */
export function checkPortableMail(records: ReadonlyMap<string, unknown>): void {
  checkHead(records.get(HEAD));
}
